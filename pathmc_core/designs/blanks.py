"""Which of a study's blanks can be filled in, and tables in which they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathmc_core.data.kinds import is_code
from pathmc_core.designs.cases import MOST_INDICATORS, has_arms
from pathmc_core.model.recipe import Study
from pathmc_core.model.variables import as_numbers, kind_of, label_codes
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.chained import TAUGHT_ROWS, Column, impute
from pathmc_core.stats.conditionals import Category
from pathmc_core.thresholds import LACKING_SHARE, LEAST_TO_FILL, NO_COUNTERPART, ROWS_PER_FILLING_COLUMN

# One filling for so large a share of incomplete rows. With few, the interval's degrees of freedom pay for their luck.
SHARE_A_FILLING = 0.04
LEAST_FILLINGS, MOST_FILLINGS = 3, 10
MOST_FILLED_ROWS = 300_000


@dataclass(frozen=True, eq=False)
class Blanks:
    study: Study
    table: pd.DataFrame
    # The rows that are kept, in a random order that does not depend on the table's.
    rows: Ints
    weights: Floats
    # In causal order: confounders, the treatment, mediators and the outcome.
    columns: dict[str, Column]

    @property
    def by_column(self) -> dict[str, Mask]:
        """Where the columns that the design itself reads are blank."""
        return {name: each.codes < 0 for name, each in self.columns.items() if name not in self.study.mediators}

    @property
    def count(self) -> int:
        """How many fillings are made."""
        share = np.logical_or.reduce(list(self.by_column.values())).mean()
        wanted = min(int(np.ceil(share / SHARE_A_FILLING)), MOST_FILLINGS, MOST_FILLED_ROWS // len(self.rows))
        return max(wanted, LEAST_FILLINGS)

    def fillings(self) -> Iterator[pd.DataFrame]:
        """Each blank takes the cell of a row that has the value drawn, so columns keep their kinds."""
        roots = list(self.columns).index(self.study.treatment)
        for drawn in impute(list(self.columns.values()), roots, self.weights, self.count):
            table = self.table.copy(deep=False)
            for (name, column), codes in zip(self.columns.items(), drawn, strict=True):
                if (blank := column.codes < 0).any():
                    holders = np.empty(len(column.values), np.intp)
                    holders[column.codes[~blank]] = self.rows[~blank]
                    taken = np.arange(len(self.table))
                    taken[self.rows[blank]] = holders[codes[blank]]
                    table[name] = self.table[name].iloc[taken].set_axis(table.index)
            yield table

    def only(self, at: Ints | Mask) -> "Blanks":
        """Some of the rows, without the values that none of them has."""
        columns = {name: _renumbered(each, each.codes[at]) for name, each in self.columns.items()}
        return replace(self, rows=self.rows[at], weights=self.weights[at], columns=columns)


def compares_independent_rows(study: Study) -> bool:
    return study.decided in (None, "choice", "random") and not (study.unit or study.time or study.cluster)


def fillable(study: Study, table: pd.DataFrame) -> Blanks | None:
    """None unless independent rows are compared, some have blanks, and enough have none to learn from."""
    t, y = study.treatment, study.outcome
    has_blanks = any(table[name].hasnans for name in (t, y, *study.confounders))
    if not (study.missing == "keep" and compares_independent_rows(study) and has_blanks):
        return None
    names = [*sorted(study.confounders), t, *study.mediators, y]
    weights = as_numbers(table[study.weights]) if study.weights else np.ones(len(table))
    counted = table[study.counts].notna().to_numpy() if study.counts else True
    blanks = Blanks(study, table, np.arange(len(table)), weights, {name: _column(study, table[name]) for name in names})
    blanks = blanks.only((weights > 0) & counted & (table[t].notna() | table[y].notna()).to_numpy())
    if not _is_learnable(blanks := _without_idle_columns(blanks)):
        return None
    order = np.lexsort([blanks.weights, *(column.codes for column in blanks.columns.values())])
    blanks = _where_they_apply(blanks.only(order[np.random.default_rng(0).permutation(len(order))]))
    return blanks if _is_learnable(blanks) and any(map(np.any, blanks.by_column.values())) else None


def _column(study: Study, cells: pd.Series) -> Column:
    name = str(cells.name)
    if kind_of(cells) == "labels":
        places = label_codes(cells)[0]
        numbers = np.where(places < 0, np.nan, places)
        is_category = name != study.outcome
    else:
        numbers = as_numbers(cells)
        is_category = has_arms(study, cells) if name == study.treatment else name != study.outcome and is_code(cells)
    codes, values = pd.factorize(numbers, sort=True)
    return Column(codes, values, is_category or len(values) == 2)


def _renumbered(column: Column, codes: Ints) -> Column:
    present = np.bincount(codes + 1, minlength=len(column.values) + 1)[1:] > 0
    return Column(np.r_[present.cumsum() - 1, -1][codes], column.values[present], column.is_category)


def _is_usable(column: Column) -> bool:
    fits = not column.is_category or len(column.values) <= MOST_INDICATORS
    return fits and len(column.values) > 1 and bool(np.isfinite(column.values).all())


def _without_idle_columns(blanks: Blanks) -> Blanks:
    """Without mediators that cannot serve, and confounders that are the same in every row."""

    def is_idle(name: str, column: Column) -> bool:
        is_constant = name in blanks.study.confounders and not column.codes.any()
        return is_constant or (name in blanks.study.mediators and not _is_usable(column))

    return replace(blanks, columns={name: each for name, each in blanks.columns.items() if not is_idle(name, each)})


def _is_learnable(blanks: Blanks) -> bool:
    columns = blanks.columns.values()
    least = max(LEAST_TO_FILL, ROWS_PER_FILLING_COLUMN * sum(column.width for column in columns))
    return all(_is_usable(column) and np.sum(column.codes >= 0) >= least for column in columns)


def _where_they_apply(blanks: Blanks) -> Blanks:
    """A blank that nearly all like rows share, as a spouse's age among the single, may stand for no value at all.

    Its row is left out. Where it is a mediator's, that column is, since the design does not need it.
    """
    study = blanks.study
    rng = np.random.default_rng(0)
    settled = {
        name: column.encoded(column.filled_at_random(rng))
        for name, column in blanks.columns.items()
        if name not in (study.outcome, *study.mediators)
    }
    kept = np.ones(len(blanks.rows), bool)
    columns = dict(blanks.columns)
    for name, column in blanks.columns.items():
        alone = _has_no_counterpart(column.codes >= 0, [each for other, each in settled.items() if other != name])
        if name not in study.mediators:
            kept &= ~alone
        elif alone.mean() > LACKING_SHARE.caution:
            del columns[name]
    return _without_idle_columns(replace(blanks, columns=columns).only(kept))


def _has_no_counterpart(seen: Mask, traits: Sequence[Floats]) -> Mask:
    if seen.all() or not traits:
        return np.zeros(len(seen), bool)
    columns = np.hstack(traits)
    taught = seen[:TAUGHT_ROWS].astype(np.intp)
    chances = Category.fit(columns[:TAUGHT_ROWS], taught, 2, np.ones(len(taught))).chances(columns)[:, 1]
    return ~seen & (chances < NO_COUNTERPART * seen.mean())
