"""Columns that were worked out from others, such as a square, a product or a logarithm, found by their values.

Each form is a small regression that must leave nothing but rounding: z on 1, x and x² finds any scaled or centred
square, and z on 1, x, w and xw any such product. A few hundred rows rule out nearly every candidate at once, by partial
correlations, and the few that are left are fitted on all rows.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.least_squares import EXACTLY_COLLINEAR

type Form = Literal["square", "cube", "product", "log", "log1p", "root", "reciprocal"]

# Each form's columns beside the constant. The last is the one that makes it no straight line.
_BASES: dict[Form, Callable[..., list[Any]]] = {
    "square": lambda x: [x, x * x],
    "log": lambda x: [np.log(x)],
    "log1p": lambda x: [np.log1p(x)],
    "root": lambda x: [np.sqrt(x)],
    "reciprocal": lambda x: [1 / x],
    "cube": lambda x: [x, x * x, x * x * x],
    "product": lambda x, w: [x, w, x * w],
}
_POLYNOMIALS = ("square", "cube", "product")
SCREENED_ROWS = 400
# Rounding may leave this much of what a straight line leaves, in standard deviations.
MOST_LEFT = 0.05
# With fewer distinct points than this to spare, a form would fit unrelated columns too.
SPARE_POINTS = 3
FEWEST_VALUES = 8
# Stata and many exports keep about seven digits.
SINGLE_PRECISION = 1e-6
# A share of a variance that is only the arithmetic's own error.
NOTHING = 1e-11


@dataclass(frozen=True)
class Derived:
    """How one column follows from its sources."""

    form: Form
    sources: tuple[str, ...]
    # Taken from each source first, which keeps the powers of a year apart.
    centres: tuple[float, ...]
    # The constant, then one for each of the form's columns.
    coefficients: tuple[float, ...]

    def __call__(self, *sources: Any) -> Any:
        """The column for these values of its sources, which may be arrays of any shape or PyTensor variables."""
        with np.errstate(all="ignore"):
            basis = _BASES[self.form](*(each - centre for each, centre in zip(sources, self.centres, strict=True)))
        return sum((c * each for c, each in zip(self.coefficients[1:], basis, strict=True)), self.coefficients[0])


def derived_columns(columns: Mapping[str, Floats], among: Collection[str] | None = None) -> dict[str, Derived]:
    """The columns that follow from others, each after those that it follows from. Blanks are NaN.

    Only those in `among` can be found to be derived. Where either of two could be, as with a square and a root, it is
    the one whose name contains the other's, or else the later one.
    """
    names = [name for name, column in columns.items() if np.isfinite(column).any()]
    if len(names) < 2:
        return {}

    def preference(candidate: tuple[str, Form, tuple[str, ...]]) -> tuple[Any, ...]:
        name, form, sources = candidate
        named = sum(source.casefold() in name.casefold() for source in sources)
        places = sorted(map(names.index, sources), reverse=True)
        return -named / len(sources), places[0] > names.index(name), len(sources), places, list(_BASES).index(form)

    found: dict[str, Derived] = {}
    for name, form, sources in sorted(_candidates(columns, names), key=preference):
        is_open = name not in found and (among is None or name in among) and name not in origins(found, sources)
        if is_open and (derived := _fitted(columns, name, form, sources)):
            found[name] = derived
    return dict(sorted(found.items(), key=lambda item: len(origins(found, [item[0]]))))


def following(derived: Mapping[str, Derived], moved: Collection[str]) -> list[str]:
    """The derived columns that change when these do, in the order in which to work them out."""
    found: list[str] = []
    for name, each in derived.items():
        if name not in moved and any(source in moved or source in found for source in each.sources):
            found.append(name)
    return found


def origins(found: Mapping[str, Derived], names: Collection[str]) -> set[str]:
    """The names, and all that they are worked out from."""
    return set(names).union(*(origins(found, found[name].sources) for name in names if name in found))


def _candidates(columns: Mapping[str, Floats], names: list[str]) -> Iterator[tuple[str, Form, tuple[str, ...]]]:
    table = _screened_rows([columns[name] for name in names])
    if len(table) < 6:
        return
    scaled = _unit(table)
    close = 1 - 4 * MOST_LEFT**2
    correlations = scaled.T @ scaled
    # By source x and column z: the share of z that a straight line in x leaves.
    left = 1 - correlations**2
    for form in list(_BASES)[:-1]:
        with np.errstate(all="ignore"):
            basis = _BASES[form](scaled if form in _POLYNOMIALS else table)
        # Gram-Schmidt, for every source at once.
        axes = [scaled]
        for columns_of_form in basis:
            rest = _unit(np.where(np.isfinite(columns_of_form).all(axis=0), columns_of_form, 0))
            axes.append(_unit(rest - sum(axis * (axis * rest).sum(axis=0) for axis in axes)))
        explained = sum((axis.T @ scaled) ** 2 for axis in axes[1:])
        yield from (
            (names[z], form, (names[x],)) for x, z in np.argwhere((left > NOTHING) & (explained > close * left))
        )
    sizes = (scaled**2).T @ scaled**2 - correlations**2 / len(scaled)
    for x in range(len(names) - 1):
        # Covariances given x, by partner w and column z: of w with z, and of xw with z.
        w = np.arange(x + 1, len(names))
        own = np.arange(len(names) - x - 1)
        with_x = correlations[x]
        raw = (scaled[:, w] * scaled[:, [x]]).T @ scaled
        partner = correlations[w] - np.outer(with_x[w], with_x)
        product = raw - np.outer(raw[:, x], with_x)
        # The same given w too.
        spread = np.maximum(left[x, w], NOTHING)
        shared = product[own, w]
        product -= (shared / spread)[:, None] * partner
        size = sizes[x, w] - raw[:, x] ** 2 - shared**2 / spread
        rest = left[x] - partner**2 / spread[:, None]
        fits = (rest > NOTHING) & (size > NOTHING * sizes[x, w])[:, None] & (product**2 > close * size[:, None] * rest)
        yield from ((names[z], "product", (names[x], names[w[i]])) for i, z in np.argwhere(fits))


def _screened_rows(columns: list[Floats]) -> Floats:
    """Complete rows from all over the table, with each column's extremes so that a rare 1 is among them."""
    complete = np.flatnonzero(np.logical_and.reduce([np.isfinite(column) for column in columns]))
    if len(complete) > SCREENED_ROWS:
        ends = [pick(column[complete]) for column in columns for pick in (np.argmin, np.argmax)]
        complete = complete[np.union1d(np.random.default_rng(0).integers(len(complete), size=SCREENED_ROWS), ends)]
    return np.column_stack([column[complete] for column in columns]).astype(float)


def _unit(table: Floats) -> Floats:
    """Centred columns of length 1, or of zeros where next to nothing is left."""
    centred = table - table.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-10, lengths, np.inf)


def _fitted(columns: Mapping[str, Floats], name: str, form: Form, sources: tuple[str, ...]) -> Derived | None:
    complete = np.logical_and.reduce([np.isfinite(columns[each]) for each in (name, *sources)])
    z, *xs = (np.asarray(columns[each][complete], float) for each in (name, *sources))
    centres = tuple(float(x.mean()) if form in _POLYNOMIALS else 0.0 for x in xs)
    with np.errstate(all="ignore"):
        basis = _BASES[form](*(x - centre for x, centre in zip(xs, centres, strict=True)))
    if not np.isfinite(basis).all() or (coefficients := _regression(basis, z)) is None:
        return None
    derived = Derived(form, sources, centres, tuple(coefficients.tolist()))
    line = _regression(xs, z)
    fitted = derived(*xs)
    if line is None or np.std(z - fitted) >= MOST_LEFT * np.std(z - line[1:] @ xs):
        return None
    slack = _rounding(z) + sum(
        np.abs(derived(*(x + _rounding(x) * (i == j) for j, x in enumerate(xs))) - fitted) for i in range(len(xs))
    )
    # The fitted coefficients carry a little of every row's rounding.
    if (np.abs(z - fitted) > 2 * (slack + slack.mean())).any():
        return None
    points = len(np.unique(xs[0] + 1j * xs[-1]))
    # A curve can pass near a few steps, such as two years, and what it misses then looks like rounding.
    if len(np.unique(z)) < min(points / 4, FEWEST_VALUES):
        return None
    return derived if points >= len(coefficients) + SPARE_POINTS or _is_plain(form, xs, z) else None


def _regression(basis: list[Floats], z: Floats) -> Floats | None:
    """The constant and the coefficients, unless the columns cannot be told apart."""
    design = np.column_stack([np.ones(len(z)), *basis])
    sizes = np.maximum(np.abs(design).max(axis=0), np.finfo(float).tiny)
    coefficients, _, rank, _ = np.linalg.lstsq(design / sizes, z, rcond=EXACTLY_COLLINEAR)
    return coefficients / sizes if rank == design.shape[1] else None


def _rounding(column: Floats) -> Floats:
    """How far each value may be from what it was, before it was cut to so many decimals or significant digits."""

    def step(values: Floats, fewest: int) -> float:
        some = values[:: max(1, len(values) // SCREENED_ROWS)]
        decimals = (d for d in range(fewest, 7) if np.allclose(some, some.round(d), rtol=1e-7, atol=0))
        return 10.0 ** -next(decimals, 7)

    sizes = 10.0 ** np.floor(np.log10(np.where(column == 0, 1, np.abs(column))))
    return 0.5 * np.maximum(step(column, 0), sizes * step(column / sizes, 3)) + SINGLE_PRECISION * np.abs(column)


def _is_plain(form: Form, xs: list[Floats], z: Floats) -> bool:
    """Whether z is the form itself, of the raw or the centred sources, with no coefficient chosen to fit."""
    with np.errstate(all="ignore"):
        plain = [_BASES[form](*each)[-1] for each in (xs, [x - x.mean() for x in xs])]
    return any(np.allclose(each, z, rtol=0, atol=0.01 * z.std()) for each in plain)
