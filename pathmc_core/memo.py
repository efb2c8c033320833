"""Results that are worked out once for a model or a fit."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate


def memoised[Owner, **P, T](compute: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Like `cached_property`, for a function with arguments: results are kept on the first, and go when it does."""

    @wraps(compute)
    def cached(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        known: dict[Hashable, Any] = vars(owner).setdefault("_memoised", {})
        if (key := (compute, args, *kwargs.items())) not in known:
            known[key] = compute(owner, *args, **kwargs)
        return known[key]

    return cached
