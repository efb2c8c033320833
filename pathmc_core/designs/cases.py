"""A study's rows as arrays."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.data.kinds import column_kind, is_code
from pathmc_core.data.panel import number_periods
from pathmc_core.errors import DataError, ModelError, listed, unknown
from pathmc_core.model.derived import arithmetic_columns
from pathmc_core.model.notice import Note, Notice
from pathmc_core.model.recipe import Study
from pathmc_core.model.sample import Needs, Sample, take_sample
from pathmc_core.model.suggest import beyond_the_model
from pathmc_core.model.variables import Variable, as_numbers, kind_of, label_codes, level_text
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.derived import derived_columns, following
from pathmc_core.stats.groups import changes_within

MOST_ARMS = 60
# A confounder with more categories gets a level for each, in place of a column for each.
MOST_INDICATORS = 30
# Rows times the columns that are added to the table's own, to bound the memory.
MOST_CELLS = 20_000_000
# Searches for shapes read the first rows only. Those are whole groups if that leaves enough of them.
SAMPLE_ROWS, LEAST_SAMPLED_GROUPS = 20_000, 50


@dataclass(frozen=True, eq=False)
class Calendar:
    """Each row's unit and period in the whole table, or -1. Rows that are not used still tell when treatment began."""

    units: Ints
    periods: Ints
    treatment: Floats
    unit_labels: list[Any]
    period_labels: pd.Index


@dataclass(frozen=True, eq=False)
class Cases:
    """The complete rows, in a random order that does not depend on the table's."""

    study: Study
    treatment: Variable
    outcome: Variable
    table: pd.DataFrame
    calendar: Calendar
    # The confounder behind each column of `covariates`.
    sources: tuple[str, ...]
    # By row, from here on. `rows` are positions in the table, and `t` is an amount or the number of an arm.
    rows: Ints
    t: Floats
    y: Floats
    weights: Floats
    covariates: Floats
    # Further columns that a design holds equal, as they are.
    held: Floats
    instruments: Floats
    score: Floats | None
    clusters: Ints | None
    # Confounders with too many categories for a column each.
    categories: dict[str, Ints]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def units(self) -> Ints:
        return self.calendar.units[self.rows]

    @property
    def periods(self) -> Ints:
        return self.calendar.periods[self.rows]

    @property
    def cluster(self) -> str | None:
        return None if self.clusters is None else self.study.cluster or self.study.unit

    @property
    def treatment_columns(self) -> Floats:
        """The amount, or an indicator for each arm but the first."""
        arms = len(self.treatment.levels)
        return (self.t[:, None] == np.arange(1, arms)).astype(float) if arms else self.t[:, None]

    def all_columns(self) -> Floats:
        """Every confounder as columns, for designs that cannot give categories levels of their own."""
        if len(self) * sum(int(groups.max()) for groups in self.categories.values()) > MOST_CELLS:
            raise DataError(f"{listed(self.categories)} has too many categories for this design. Merge some of them.")
        indicators = (groups[:, None] == np.arange(1, groups.max() + 1) for groups in self.categories.values())
        return np.hstack([self.covariates, self.held, *indicators])

    def changing_columns(self) -> Floats:
        """Those of them that change within a unit."""
        moving = {name: each for name, each in self.categories.items() if changes_within(self.units, each).any()}
        columns = replace(self, categories=moving).all_columns()
        return columns[:, [bool(changes_within(self.units, column).any()) for column in columns.T]]

    def holding(self, columns: Floats) -> "Cases":
        return replace(self, held=np.hstack([self.held, columns]))

    def take(self, at: Any) -> "Cases":
        arrays = {f.name: value[at] for f in fields(self) if isinstance(value := getattr(self, f.name), np.ndarray)}
        if self.clusters is not None:
            arrays["clusters"] = codes(arrays["clusters"])
        return replace(self, **arrays, categories={name: codes(each[at]) for name, each in self.categories.items()})

    def notices(self) -> list[Notice]:
        lost = len(self.table) - len(self)
        total = len(self.table)
        note = Note("rows_left_out", lost=lost, total=total, weighted=bool(self.study.weights))
        return [Notice(note, "warning" if lost > 0.1 * total else "info")] if lost else []


def codes(values: np.ndarray) -> Ints:
    return pd.factorize(values)[0]


def is_two_valued(column: pd.Series) -> bool:
    return column.iloc[:1000].nunique() <= 2 and column.nunique() == 2


def has_arms(study: Study, column: pd.Series) -> bool:
    if kind_of(column) == "labels" or is_two_valued(column):
        return True
    return column_kind(column) in ("few values", "code") if study.is_amount is None else not study.is_amount


def check_roles(study: Study, frame: pd.DataFrame) -> None:
    own = [study.treatment, study.outcome, *study.confounders, *study.mediators, *study.instruments]
    about_rows = [name for name in (study.unit, study.time, study.weights, study.cluster) if name]
    for name in (*own, *about_rows, *filter(None, [study.score, study.post])):
        if name not in frame.columns:
            raise ModelError(unknown("column", name, frame.columns))
    own += [name for name in (study.score, study.post) if name in (study.outcome, *study.mediators)]
    if twice := [name for name in own if own.count(name) > 1]:
        raise ModelError(f"{twice[0]} is chosen twice. Give each column one role.")
    if reason := beyond_the_model(frame, study.outcome):
        raise DataError(reason)
    acting = {study.outcome, *study.mediators, *study.instruments} | (
        set() if study.post or study.decided == "date" else {study.treatment}
    )
    if clashing := acting & {study.unit, study.time}:
        raise ModelError(f"{listed(sorted(clashing))} says whose row it is or when, so it can have no other role.")
    if study.unit and study.unit == study.time:
        raise ModelError(f"{study.unit} cannot be both the unit and the time. Choose another column for one of them.")


def read_cases(study: Study, frame: pd.DataFrame) -> Cases:
    """The study says all that was left to the data: see `designs.assignment`."""
    confounders = sorted(set(study.confounders) - {study.unit, study.time, study.score, study.post})
    sample = _sample(study, frame, confounders)
    values = {name: column for (name, _), column in sample.values.items()}
    for name in (study.treatment, study.outcome):
        if sample.variables[name].low == sample.variables[name].high:
            raise DataError(f"'{name}' is the same in every row used, so there is nothing to compare.")
    if len(sample.variables[study.treatment].levels) > MOST_ARMS:
        raise DataError(f"'{study.treatment}' has more than {MOST_ARMS} categories. Merge some on the Data page.")
    _check_held_equal(study.treatment, confounders, sample)

    many = [name for name in confounders if len(sample.variables[name].levels) > MOST_INDICATORS]
    blocks = {name: _columns(sample, name) for name in confounders if name not in many}
    empty = np.zeros((len(sample.rows), 0))
    treatment, t, calendar = _treatment(study, sample)
    clusters = sample.clusters if sample.clusters is not None and sample.clusters.any() else None
    cases = Cases(
        study,
        treatment,
        sample.variables[study.outcome],
        frame,
        calendar,
        tuple(name for name, block in blocks.items() for _ in range(block.shape[1])),
        sample.rows,
        t,
        values[study.outcome],
        np.ones(len(t)) if sample.weights is None else sample.weights,
        np.hstack([empty, *blocks.values()]),
        empty,
        np.hstack([empty, *(_columns(sample, name) for name in study.instruments)]),
        values[study.score] if study.score else None,
        clusters,
        {name: values[name].astype(np.intp) for name in many},
    )
    return cases.take(_shuffled(cases))


def _check_held_equal(treatment: str, confounders: list[str], sample: Sample) -> None:
    columns, results = arithmetic_columns(sample, {treatment, *confounders}, {treatment})
    if kind_of(sample.source[treatment]) == "number" and results:
        # Arms are stored by their place, but arithmetic was done on their own numbers.
        columns[treatment] = as_numbers(sample.source[treatment])[sample.rows]
    derived = derived_columns(columns, results)
    if moved := list(following(derived, [treatment])):
        raise ModelError(
            f"{moved[0]} is worked out from {treatment}, so it cannot be held equal while {treatment} changes. Leave "
            "it out: curves and interactions are found without it."
        )


def _sample(study: Study, frame: pd.DataFrame, confounders: list[str]) -> Sample:
    t, y = study.treatment, study.outcome
    names = [t, y, *confounders, *study.instruments, *filter(None, [study.score, study.post, study.unit, study.time])]
    labels = {name: 0 for name in (*confounders, *study.instruments) if is_code(frame[name])}
    if t not in (study.score, study.post) and has_arms(study, frame[t]):
        labels[t] = 0
    ratings = {y} if kind_of(frame[y]) == "labels" and frame[y].nunique() > 2 else set()
    if study.score and kind_of(frame[study.score]) == "labels":
        raise DataError(f"A cut-off needs a score that is a number, and '{study.score}' holds text.")
    keys = tuple((name, 0) for name in dict.fromkeys(names))
    needs = Needs(
        keys=keys,
        labels=labels | dict.fromkeys(ratings, 1),
        categories=(),
        ratings=ratings,
        panel=None,
        cluster=study.cluster or study.unit,
        weights=study.weights,
        memory=0,
        spare_time=None,
        amounts=(),
        counts=study.counts,
    )
    return take_sample(frame, needs)


def _columns(sample: Sample, name: str) -> Floats:
    variable = sample.variables[name]
    column = sample.values[name, 0][:, None]
    if not variable.is_category or len(variable.levels) < 2:
        return column
    return (column == np.array([number for number in variable.numbers if number != variable.typical])).astype(float)


def _treatment(study: Study, sample: Sample) -> tuple[Variable, Floats, Calendar]:
    """The treatment's record, its value in the rows used, and the calendar."""
    frame = sample.source
    variable = sample.variables[study.treatment]
    whole = sample.whole(study.treatment)
    if study.treatment in (study.score, study.post):
        labels = ("below", "at or above") if study.score else ("before", "after")
        variable = Variable(study.treatment, "labels", labels, (0.0, 1.0), is_category=True, high=1.0)
        whole = np.where(np.isnan(whole), np.nan, whole >= (study.cutoff or 0.0) if study.score else 1.0)
    if study.post:
        if len(variable.levels) != 2:
            raise DataError(f"'{study.treatment}' must have two values: the group that is treated, and the other.")
        begun = _has_begun(frame[study.post], study.start)
        whole = np.where(begun == 1, whole, 0 * begun + (_control_arm(study, variable) or 0))
    units, unit_labels = label_codes(frame[study.unit]) if study.unit else (np.zeros(len(frame), np.intp), [""])
    periods, period_labels = periods_of(frame[study.time]) if study.time else (np.zeros_like(units), pd.Index([""]))
    return variable, whole[sample.rows], Calendar(units, periods, whole, unit_labels, period_labels)


def _control_arm(study: Study, variable: Variable) -> float | None:
    return None if study.control is None else float(variable.encode([study.control])[0])


def _has_begun(when: pd.Series, start: float | str | None) -> Floats:
    periods, labels = periods_of(when)
    if kind_of(when) != "labels":
        first = Variable(str(when.name), kind_of(when)).encode([start])[0]
        begun = as_numbers(when) >= first
    elif (text := level_text(start)) in (texts := list(map(level_text, labels))):
        begun = periods >= texts.index(text)
    else:
        raise DataError(unknown(f"value of {when.name} called", text, texts))
    if begun[periods >= 0].all() or not begun.any():
        raise DataError(f"'{when.name}' needs rows both before {level_text(start)} and from then on.")
    return np.where(periods < 0, np.nan, begun)


def periods_of(times: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row's period, or -1. Numbers and dates with no regular step are taken in their order."""
    known = times.notna().to_numpy()
    periods = np.full(len(times), -1, np.intp)
    try:
        periods[known], labels = number_periods(times[known], str(times.name))
    except DataError:
        if kind_of(times) == "labels":
            raise
        periods[known], labels = pd.factorize(times[known], sort=True)
    return periods, labels


def _shuffled(cases: Cases) -> Ints:
    """Sorted by their contents first, so that sorting the table or changing its units changes no answer."""
    rng = np.random.default_rng(0)
    columns = [cases.t, cases.y, *cases.covariates.T]
    contents = sum((c - c.mean()) * (rng.normal() / (c.std() or 1.0)) for c in columns) + np.zeros(len(cases))
    order = np.argsort(contents, kind="stable")[rng.permutation(len(cases))]
    groups = cases.clusters if cases.clusters is not None else next(iter(cases.categories.values()), None)
    if groups is None or len(cases) * LEAST_SAMPLED_GROUPS > SAMPLE_ROWS * (groups.max() + 1):
        return order
    return order[np.argsort(rng.permutation(groups.max() + 1)[codes(groups[order])], kind="stable")]
