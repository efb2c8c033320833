"""Results that are worked out once for a model or a fit."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate
from weakref import WeakKeyDictionary


def memoised[Owner, **P, T](compute: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Keep results until the first argument is dropped. Neither they nor the other arguments may refer to it."""
    results: WeakKeyDictionary[Owner, dict[Hashable, Any]] = WeakKeyDictionary()

    @wraps(compute)
    def cached(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        known, key = results.setdefault(owner, {}), (args, *kwargs.items())
        if key not in known:
            known[key] = compute(owner, *args, **kwargs)
        return known[key]

    return cached
