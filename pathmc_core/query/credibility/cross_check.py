"""A model's effect, held against the design that would have answered the same question without its shapes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from msgspec import structs

from pathmc_core.designs.cases import Cases
from pathmc_core.designs.diagram import asked_study, study_in
from pathmc_core.designs.findings import STEP, Found
from pathmc_core.designs.routes import cases_of, estimate
from pathmc_core.errors import PathError
from pathmc_core.fit.result import Fit
from pathmc_core.graph.causal import past_values
from pathmc_core.model.build import Model
from pathmc_core.model.recipe import Study
from pathmc_core.model.variables import level_text
from pathmc_core.query.credibility.rows import compares_within, per_model
from pathmc_core.query.engine import Job, Measure
from pathmc_core.query.population import fitted_rows
from pathmc_core.query.question import Formula, Value
from pathmc_core.query.subject import Subject
from pathmc_core.query.summary import hdi
from pathmc_core.query.worlds import World, target_of
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import Estimate
from pathmc_core.stats.groups import membership
from pathmc_core.trust import agreement
from pathmc_core.trust.design_tests import graded
from pathmc_core.trust.verdict import Concern

# So many draws leave a mean within a tenth of its own sd.
LEAST_DRAWS, MOST_DRAWS, WORK = 100, 400, 4_000_000
MOST_PAIRS = 8

type Pair = tuple[Value, Value]

_left_over: WeakKeyDictionary[Fit, dict[tuple[str, str], "_Designed | None"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Designed:
    study: Study
    found: Found
    # For each of the design's rows, its place among the model's.
    places: np.ndarray


def design_study(model: Model, treatment: str, outcome: str) -> Study | None:
    return study_in(model.recipe, model.spec, model.dag, model.sample.source, treatment, outcome)


def design_concerns(model: Model, treatment: str, outcome: str) -> Iterator[Concern]:
    """Where the analyst said how the treatment was decided, and an equation cannot stand for that."""
    study = asked_study(model.recipe, treatment, outcome)
    if study and (study.score or study.post):
        how = f"by a cut-off on {study.score}" if study.score else f"by group and by {study.post}"
        yield Concern(
            f"{treatment} was decided {how}, so this model's number need not be its effect. Find the effect by its "
            "design, as the page Ask a question does.",
            decisive=True,
        )


def cross_check(subject: Subject, parent: Model, treatment: str, outcome: str, pairs: Sequence[Pair]) -> list[Concern]:
    """`parent` has the diagram. With no pairs of values, each arm is checked against the first, or else the slope."""
    known = _left_over.setdefault(subject.fit, {})
    if (treatment, outcome) not in known:
        known[treatment, outcome] = _on_residuals(subject.fit, parent, treatment, outcome)
    if (designed := known[treatment, outcome]) is None:
        return []
    tests = (graded(test, designed.study) for test in designed.found.tests if test.kind in agreement.SHARED_TESTS)
    concerns = [each for test in tests if test.grade == "doubt" for each in test.concerns]
    levels = subject.model.sample.variables[treatment].levels
    every: list[Pair | None] = [(levels[0], level) for level in levels[1:]] if levels else [None]
    for pair in (list(pairs) or every)[:MOST_PAIRS]:
        with suppress(PathError):
            if found := _disagreement(subject.fit, parent, designed, pair):
                return [*concerns, found]
    return concerns


def _thinned(fit: Fit) -> Fit:
    return fit.thinned(max(fit.n_draws // int(np.clip(WORK // fit.model.n_used, LEAST_DRAWS, MOST_DRAWS)), 1))


def _cases(model: Model, treatment: str, outcome: str, frame: pd.DataFrame) -> Cases | None:
    """None where no design applies. Earlier values become columns of their own."""
    study, past = design_study(model, treatment, outcome), past_values(model.dag)
    if study is None or model.outcomes[outcome].trials:
        return None
    if model.dag.lagged:
        keys = {name: past[name] for name in study.confounders if name in past}
        if any(key not in model.sample.values for key in keys.values()) or len(frame) != model.n_used:
            return None
        frame = frame.assign(**{name: model.sample.values[key] for name, key in keys.items()})  # type: ignore[index]
        # A unit's past already stands for its level and for the course of time.
        unit = study.unit if compares_within(model, outcome) else None
        study = structs.replace(study, unit=unit, time=None, cluster=study.cluster or study.unit, decided="choice")
    return cases_of(study, frame)


def _on_residuals(fit: Fit, parent: Model, treatment: str, outcome: str) -> _Designed | None:
    model = fit.model
    if model.n_used != parent.n_used or (treatment, 0) not in model.sample.values:
        return None
    with suppress(PathError):
        if (cases := _cases(parent, treatment, outcome, parent.frame)) is None:
            return None
        rows = fitted_rows(model)
        as_treated = World({treatment: rows.values[treatment, 0]})
        fitted = Job(_thinned(fit), target_of(model, outcome), rows, [as_treated]).by_row(lambda d: d.mean(axis=0))
        residuals = model.sample.values[outcome, 0] - fitted
        return _Designed(cases.study, estimate(replace(cases, y=residuals[cases.rows])), cases.rows)
    return None


@per_model
def _on_outcomes(model: Model, treatment: str, outcome: str) -> tuple[Found, Floats]:
    """As Ask a question would find it, with the treatment's value in its rows."""
    cases = _cases(model, treatment, outcome, model.frame if model.dag.lagged else model.sample.source)
    assert cases is not None
    return estimate(cases), cases.t


def _disagreement(fit: Fit, parent: Model, designed: _Designed, pair: Pair | None) -> Concern | None:
    model, study = fit.model, designed.study
    treatment, outcome, rows = study.treatment, study.outcome, fitted_rows(model)
    variable = model.sample.variables[treatment]
    received, step = rows.values[treatment, 0], 1.0 if pair else STEP * variable.sd
    sides = [rows.stored(treatment, value) for value in pair] if pair else [received, received + step]

    def by_design(found: Found, low: Floats, high: Floats) -> Estimate:
        if variable.levels:
            low, high = (np.searchsorted(variable.numbers, side[:1]).astype(float) for side in (low, high))
        return found.response.coefficients.mapped(found.response.change(low, high)[None] / step)[0]

    def by_model(some: Fit) -> Floats:
        job = Job(
            some, target_of(model, outcome), rows, [World({treatment: side}) for side in sides], Measure(np.subtract)
        )
        return -job.sums(membership(np.zeros(len(rows), np.intp), 1, rows.weights / len(rows)))[:, 0] / step

    if variable.levels and not all(np.ptp(side) == 0 and side[0] in variable.numbers for side in sides):
        return None
    gap = by_design(designed.found, *(side[designed.places] for side in sides))
    rests_on_few = agreement.rests_on_few(designed.found)
    if not (agreement.could_disagree(gap) or rests_on_few):
        return None
    model_sd = float(np.ptp(hdi(by_model(_thinned(fit))))) / 3.76
    misshapen = agreement.disagrees(gap, model_sd)
    if not (misshapen or (rests_on_few and agreement.spread(gap) > agreement.TOO_NARROW * model_sd)):
        return None

    found, amounts = _on_outcomes(parent, treatment, outcome)
    if pair is None:
        theirs = by_design(found, amounts, amounts + step)
    elif any(isinstance(value, Formula) for value in pair) and len(amounts) != len(rows):
        theirs = by_design(found, *(np.resize(side, len(amounts)) for side in sides))
    else:
        theirs = by_design(found, *(side[designed.places] if np.ptp(side) else side[:1] for side in sides))
    ours, scale = by_model(fit), 100.0 if model.event(outcome) else 1.0
    what = (
        f"each extra unit of {treatment}"
        if pair is None
        else f"changing {treatment} from {_text(pair[0])} to {_text(pair[1])}"
    )
    numbers = (
        f"For {what}, it finds {_amount(theirs.value, theirs.interval(), scale)}, and this model "
        f"{_amount(ours.mean(), hdi(ours), scale)}{', in percentage points' * (scale > 1)}."
    )
    if misshapen and found.design in ("comparable", "within", "instrument"):
        words = "An estimate that assumes no straight lines and no family clearly disagrees."
        return Concern(f"{words} {numbers}", decisive=True, misshapen=(treatment, outcome))
    words = "clearly disagrees" if misshapen else "is far less sure, since the effect rests on few units or periods"
    return Concern(f"The design that suits these data, on the page Ask a question, {words}. {numbers}", decisive=True)


def _text(value: Value) -> str:
    return value.text if isinstance(value, Formula) else value if isinstance(value, str) else _rounded(value, 4)


def _rounded(value: float, digits: int = 3) -> str:
    return level_text(float(f"{value:.{digits}g}"))


def _amount(value: float, interval: Floats, scale: float) -> str:
    return f"{_rounded(scale * value)} ({_rounded(scale * interval[0])} to {_rounded(scale * interval[1])})"
