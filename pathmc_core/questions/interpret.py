"""What predictions, contrasts and slopes share: from a question's rows and worlds to its answer."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import ceil
from typing import ClassVar

import numpy as np
from scipy import sparse

from pathmc_core.checks.prior_sensitivity import prior_notices
from pathmc_core.engine.carry_over import Walk, carried, carried_keys
from pathmc_core.engine.cells import Cells, cells_for, rows_for
from pathmc_core.engine.jobs import Job
from pathmc_core.engine.population import Population, key_text, variable_of
from pathmc_core.engine.subject import Subject, adjusted_subject
from pathmc_core.engine.values import Formula, Over, Value
from pathmc_core.engine.workload import thinning
from pathmc_core.engine.worlds import Target, target_of
from pathmc_core.errors import QueryError, listed
from pathmc_core.fit.settings import Progress, share_of
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.notice import Note, Notice
from pathmc_core.model.ops import HISTORY
from pathmc_core.questions.question import Answer, QuantityKind, Question
from pathmc_core.questions.registry import answers
from pathmc_core.questions.remarks import carry_over_notice, derived_notices, outside_notices, total_notices
from pathmc_core.spec.expression import references
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import membership
from pathmc_core.trust.judge import Reach, judge, standing_notices
from pathmc_core.trust.verdict import Verdict
from pathmc_core.trust.yardsticks import Plausible, Units

# Past this many numbers, a curve is drawn from fewer draws, though never from fewer than LEAST_DRAWS.
CURVE_WORK = 300_000_000
LEAST_DRAWS = 400
# The same for a walk through the periods.
WALK_WORK = 60_000_000


class Interpretation(Question, frozen=True, kw_only=True):
    # A modelled variable, or a formula of several such as "fare * passengers".
    outcome: str
    # One of the family's parts, such as a hurdle's "positive" or a rating's ">=4"; None is the mean.
    part: str | None = None
    # Variables that are set for everyone.
    set: dict[str, Value] = {}
    over: Over = Over()
    # To answer by regression adjustment: the treatment that the regression is built for.
    adjusted_for: str | None = None

    # Whether its worlds can be kept up from one period to the next.
    follows_periods: ClassVar[bool] = False

    @property
    def treatments(self) -> list[str]:
        """All that the question sets."""
        return list(dict.fromkeys([*self.set, *self.over.grid]))

    @abstractmethod
    def job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        """`grid` has each grid variable's stored value in each row."""

    def carried_job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        """The same, with the change made in every period."""
        return carried(self.job(subject, target, rows, grid))

    def unit(self, model: Model) -> Value | None:
        """The one unit that it is about, if it names one."""
        value = self.set.get(model.unit or "")
        return None if isinstance(value, Formula) or (model.unit, 0) not in model.sample.values else value

    def fixed(self, rows: Population, grid: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: rows.stored(name, value) for name, value in self.set.items()} | dict(grid)

    @property
    def given(self) -> list[str]:
        """The variables that pick its subgroups."""
        among = references(parse_expression(self.over.among.text)) if self.over.among else ()
        return [*filter(None, [self.over.by]), *(reference.name for reference in among if not reference.lag)]

    def verdict(self, subject: Subject, target: Target) -> Verdict:
        reach = replace(self.reach(subject.model), carried=bool(carries_over(subject, self)))
        return judge(subject, target.outcomes(subject.model), self.treatments, self.given, reach=reach)

    def reach(self, model: Model) -> Reach:
        values = {**{name: [value] for name, value in self.set.items()}, **self.over.grid}
        read = [name for name in self.over.grid if name not in self.treatments]
        return Reach(values, self.spanned(model), read)

    def spanned(self, model: Model) -> list[tuple[Value, Value]]:
        """For a number that is set: pairs of its values between which the answer leans on the model's shape."""
        name = next(iter(self.treatments), "")
        if (name, 0) not in model.sample.values or model.sample.variables[name].levels:
            return []
        low, middle, high = map(float, np.quantile(model.sample.values[name, 0][:20_000], [0.1, 0.5, 0.9]))
        if name in self.set:
            return [(middle, self.set[name])]
        return [(middle, low), (middle, high)] if name in self.over.grid else []

    def notices(self, subject: Subject, target: Target) -> list[Notice]:
        return []

    def units(self, model: Model) -> Units:
        return Units()

    def plausible(self, job: Job, count: float = 1.0) -> Plausible:
        """The check of this question's draws, each of which adds up as many as `count` rows."""
        model = job.fit.model
        rows = job.population
        units = self.units(model)
        grid = self.over.grid
        asked = [(name, variable_of(model, name).encode(values)) for name, values in grid.items()]
        asked += [(name, values) for world in job.worlds for name, values in world.set.items()]
        read = {slot for each in job.integrations for slot in each.route.inputs}
        asked += [(key[0], rows.values[key]) for key in model.sample.values if key in read and key[1] != HISTORY]
        return Plausible(model, job.target, asked, Units(units.typical and units.typical * count, units.most * count))


def subject_for(subject: Subject, question: Interpretation, progress: Progress | None = None) -> Subject:
    if question.adjusted_for is None or subject.adjustment:
        return subject
    return replace(
        adjusted_subject(subject.fit, question.adjusted_for, question.outcome, progress), newdata=subject.newdata
    )


def rows_of(subject: Subject, question: Interpretation) -> tuple[Target, Population, Ints]:
    """The target and the rows, spread over the units if none is named, with each one's origin."""
    model = subject.model
    target = target_of(model, question.outcome, question.part)
    rows = rows_for(model, question.over, subject.newdata, question.unit(model))
    if adjustment := subject.adjustment:
        moved = subject.dag.descendants([adjustment.treatment]) - {adjustment.treatment, adjustment.outcome}
        if stale := [each.name for each in references(target.expression) if each.name in moved and not each.lag]:
            raise QueryError(f"{stale[0]} changes with {adjustment.treatment}, so only the full model can answer.")
        whole, own = (flow_of(each).after([adjustment.treatment]) for each in (adjustment.parent, model))
        if through := (whole - own) & {*adjustment.adjusted_for}:
            raise QueryError(
                f"{listed(sorted(through))} is worked out from something that {adjustment.treatment} changes, so only "
                "the full model can answer."
            )
    upstream = model.dag.ancestors(target.outcomes(model)) & model.nodes.keys()
    read = {
        key for name in upstream for key in model.nodes[name].keys if key[0] not in {*question.set, *question.over.grid}
    }
    return target, *rows.by_trials(question.outcome, question.part).with_units(read)


def carries_over(subject: Subject, question: Interpretation) -> bool | None:
    """Whether the answer includes what lags and adstock pass on to later rows; None if they pass nothing on."""
    model = subject.adjustment.parent if subject.adjustment else subject.model
    over = question.over
    kept = over.grid.keys() - set(question.treatments)
    if not carried_keys(model, target_of(model, question.outcome), question.treatments, kept):
        return None
    if subject.adjustment and (over.total or over.in_all):
        raise QueryError("Part of this effect carries over to later periods. Only the structural model can add it up.")
    if over.in_all and not can_carry(subject, question):
        raise QueryError("What carries over can only be followed for a whole effect, through the model's own rows.")
    return (over.total or over.in_all) and can_carry(subject, question)


def can_carry(subject: Subject, question: Interpretation) -> bool:
    own_rows = subject.newdata is None and question.over.others == "rows"
    return question.follows_periods and own_rows and not subject.adjustment


def _batches(
    subject: Subject, question: Interpretation, target: Target, cells: Cells, carry: bool
) -> Iterator[tuple[Job, sparse.csr_array]]:
    if not carry:
        yield from cells.batches(lambda some, grid: question.job(subject, target, some, grid))
        return
    # The change is made in rows outside the cells too, since they pass it on.
    every = rows_for(subject.model, Over(), None, question.unit(subject.model))
    placing = membership(np.searchsorted(every.places, cells.rows.places), len(every)).T

    def make(_: Population, grid: Mapping[str, Floats]) -> Job:
        point = {name: np.broadcast_to(values[0], len(every)) for name, values in grid.items()}
        return question.carried_job(subject, target, every, point)

    yield from ((job, weights @ placing) for job, weights in cells.batches(make, most_rows=1))


@answers(Interpretation)
def answer_interpretation(subject: Subject, question: Interpretation, progress: Progress | None = None) -> Answer:
    subject = subject_for(subject, question, progress)
    target, rows, _ = rows_of(subject, question)
    cells = cells_for(rows, question.over)
    asked = subject
    carry = carries_over(subject, question)
    first = next(_batches(subject, question, target, cells, bool(carry)))
    batches = ceil(len(cells.table) / first[1].shape[0])
    notices = _notices(subject, question, first[0], cells, carry)
    most_work = WALK_WORK if isinstance(first[0], Walk) else CURVE_WORK if question.over.grid else None
    step = thinning(subject.fit, first[0].work * batches, most_work, LEAST_DRAWS) if most_work else 1
    if step > 1:
        asked = replace(subject, fit=subject.fit.thinned(step))
        notices.append(Notice(Note("fewer_draws", draws=asked.fit.n_draws, is_curve=bool(question.over.grid))))
    jobs = [first] if batches == 1 and step <= 1 else _batches(asked, question, target, cells, bool(carry))
    parts = [job.sums(weights, share_of(progress, done, batches)) for done, (job, weights) in enumerate(jobs)]
    plausible = replace(question.plausible(first[0], cells.count), over_time=bool(carry))
    draws = asked.fit.by_chain(plausible(np.hstack(parts)))
    per_row = None
    if question.over.each_row and not question.over.grid:
        job = question.job(subject, target, rows, {}) if carry else first[0]
        plausible = question.plausible(job)
        per_row = job.by_row(lambda draws: plausible(draws).mean(axis=0))
    quantity, kind = describe_target(subject.model, target)
    return Answer(
        question=question,
        cells=cells.table,
        draws=draws,
        verdict=question.verdict(subject, target),
        quantity=quantity,
        quantity_kind=kind,
        is_probability=kind in ("event", "rate") and not question.over.total,
        held=_held(first[0], cells),
        extrapolated=cells.outside() if question.over.grid else None,
        per_row=per_row,
        notices=(*notices, *prior_notices(asked.fit, draws), *standing_notices(subject)),
    )


def describe_target(model: Model, target: Target) -> tuple[str, QuantityKind]:
    """What the target measures: its name and its kind."""
    if target.name is None:
        return str(target.expression), "amount"
    if target.part and (aspect := target.aspect(model)):
        return aspect.describe(target.name), "rate" if aspect.per_trial else "event" if aspect.is_chance else "amount"
    if event := model.event(target.name):
        return f"chance that {target.name} is {event}", "event"
    variable = variable_of(model, target.name)
    if variable.kind == "labels" and variable.levels != variable.numbers:
        return variable.score_text, "score"
    return target.name, "amount"


def _held(job: Job, cells: Cells) -> dict[str, float | str]:
    """The typical values that the answer really reads."""
    held: dict[str, float | str] = {}
    for key in (slot for each in job.integrations for slot in each.route.inputs if slot in job.population.held):
        name, lag = key
        value = "as on average" if lag == HISTORY else job.population.column(name, lag)[0]
        held[key_text((name, lag))] = value if isinstance(value, str) else float(value)
    return held


def _notices(subject: Subject, question: Interpretation, job: Job, cells: Cells, carry: bool | None) -> list[Notice]:
    model = subject.model
    over = question.over
    return [
        *question.notices(subject, job.target),
        *outside_notices(model, [name for name in question.treatments if name not in over.grid], job.worlds),
        *derived_notices(model, job.target, [*question.treatments, *over.grid]),
        *(total_notices(cells) if over.total else ()),
        *([] if carry is None else [carry_over_notice(carry, over.total)]),
    ]
