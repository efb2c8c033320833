"""What the data have to say against one identified query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import networkx as nx

from pathmc_core.engine.subject import Subject
from pathmc_core.graph.dag import Dag
from pathmc_core.graph.identify import Identification
from pathmc_core.graph.independence import Claim, bears_on, bears_on_set
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.notice import Note
from pathmc_core.thresholds import EXPLAINED_SHARE, FIRST_STAGE_F, POOR_OVERLAP, THIN_FOR_A_NUMBER, THIN_OVERLAP
from pathmc_core.trust.diagram import Tested, diagram_tests
from pathmc_core.trust.instruments import first_stage_tests
from pathmc_core.trust.overlap import Positivity, support
from pathmc_core.trust.repeats import repeat_concerns
from pathmc_core.trust.subgroups import subgroup_concerns
from pathmc_core.trust.verdict import Concern

# Judging whether a failure matters takes several passes over the graph.
MOST_FAILURES_JUDGED = 12


@dataclass(frozen=True)
class Effect:
    """A query, as far as the diagram is concerned."""

    treatments: tuple[str, ...]
    outcome: str
    nonlinear: tuple[str, ...]
    # An adjustment model's set; None for the structural estimator.
    adjusted_for: tuple[str, ...] | None


def structural_model(subject: Subject) -> Model:
    return subject.adjustment.parent if subject.adjustment else subject.model


def concerns(subject: Subject, effect: Effect, found: Identification) -> list[Concern]:
    model = structural_model(subject)
    treatments = effect.treatments
    noted = [*failed_tests(model, effect), *_weak_instruments(model, found)]
    if found.method == "adjustment" and not found.zero_by_assumption:
        noted += [each for name in treatments for each in _poor_overlap(model, name, found)]
    noted += [each for name in treatments for each in repeat_concerns(subject.model, name, effect.outcome)]
    return [*noted, *subgroup_concerns(model, treatments, found)]


@memoised
def failures_that_matter(model: Model, effect: Effect) -> dict[Claim, bool]:
    """For the failed tests most likely to, whether the claim's being false would change the answer."""
    return {test.claim: _matters(model, test.claim, effect) for test in _suspects(model, effect)}


@memoised
def _matters(model: Model, claim: Claim, effect: Effect) -> bool:
    if claim.lag:
        # Within one period, an earlier value confounds only if it drives the treatment too.
        drives = any((claim.a, name, 1) in model.dag.lagged for name in effect.treatments)
        return drives and any(claim.b in model.dag.on_paths(name, effect.outcome) for name in effect.treatments)
    if effect.adjusted_for is not None:
        return bears_on_set(model.dag, claim.a, claim.b, effect.treatments[0], effect.outcome, effect.adjusted_for)
    return bears_on(model.dag, claim.a, claim.b, effect.treatments, effect.outcome, nonlinear=effect.nonlinear)


def _is_decisive(dag: Dag, test: Tested, effect: Effect) -> bool:
    # Over time, a treatment with no equation may follow any rule, which can read the period's other variables.
    by_rule = dag.lagged and not test.claim.lag and test.claim.a in effect.treatments and test.claim.a in dag.exogenous
    return test.decisive and not (by_rule and test.claim.b not in dag.descendants(effect.treatments))


def _suspects(model: Model, effect: Effect) -> list[Tested]:
    upstream = model.dag.ancestors([effect.outcome])
    on_paths = upstream & model.dag.descendants(effect.treatments) - {*effect.treatments}

    def priority(test: Tested) -> tuple[bool, ...]:
        pair = {test.claim.a, test.claim.b}
        return not _is_decisive(model.dag, test, effect), pair.isdisjoint(on_paths), not pair <= upstream

    return sorted(diagram_tests(model).failures, key=priority)[:MOST_FAILURES_JUDGED]


def failed_tests(model: Model, effect: Effect) -> Iterator[Concern]:
    if test := next((test for test in _suspects(model, effect) if _matters(model, test.claim, effect)), None):
        yield _contradiction(test, _is_decisive(model.dag, test, effect))


def contradictions_over_time(model: Model, treatments: Sequence[str]) -> Iterator[Concern]:
    """A run passes every variable on to later periods, so any missing link to what the treatments move matters."""
    moved = {
        name for each in treatments if each in model.dag.over_time for name in nx.descendants(model.dag.over_time, each)
    }
    effect = Effect(tuple(treatments), "", (), None)
    given = {*treatments}
    for test in diagram_tests(model, over_time=True).failures:
        a, b, lag = test.claim.a, test.claim.b, test.claim.lag
        # A link from the period before has a known direction, so it counts if it starts at a treatment too.
        is_reached = b not in given and (moved | given) & {a, b} if lag else (moved - given) & {a, b}
        if is_reached and _is_decisive(model.dag, test, effect):
            yield _contradiction(test, decisive=True)


def _contradiction(test: Tested, decisive: bool) -> Concern:
    if test.claim.lag:
        return Concern(Note("missing_lag", claim=test.claim, decisive=decisive), decisive)
    return Concern(Note("missing_arrow", claim=test.claim, decisive=decisive), decisive)


def _weak_instruments(model: Model, found: Identification) -> Iterator[Concern]:
    for stage in first_stage_tests(model, found.first_stages)[:1]:
        if stage.f < FIRST_STAGE_F.caution:
            weak = bool(stage.f < FIRST_STAGE_F.doubt)
            note = Note("weak_instrument", instruments=stage.instruments, moved=stage.confounded, f=stage.f, weak=weak)
            yield Concern(note, weak)


def overlap_is_poor(found: Positivity) -> bool:
    if found.outside:
        return True
    return found.share >= POOR_OVERLAP if found.has_levels else found.explained >= EXPLAINED_SHARE.doubt


def overlap_is_thin(found: Positivity) -> bool:
    return found.share >= (THIN_OVERLAP if found.has_levels else THIN_FOR_A_NUMBER)


def held_equal(model: Model, treatment: str, identified: Identification) -> tuple[str, ...]:
    """The adjustment set, less the columns that are worked out from the treatment and move with it."""
    moved = flow_of(model).after([treatment])
    return tuple(name for name in identified.adjust_for if name not in moved)


def _poor_overlap(model: Model, treatment: str, identified: Identification) -> Iterator[Concern]:
    held = held_equal(model, treatment, identified)
    alike_in = tuple(name for name in held if name in model.dag.graph or name not in identified.given)
    if not alike_in or (treatment, 0) not in model.sample.values:
        return
    if (found := support(model, treatment, alike_in)) is None or not overlap_is_thin(found):
        return
    # A subgroup, or two arms out of several, may be just where the rows can be compared.
    poor = overlap_is_poor(found) and not identified.given and len(found.values) == 2
    note = Note(
        "model_overlap",
        poor=poor,
        share=found.share,
        alike_in=alike_in,
        treatment=treatment,
        n_values=len(found.values),
        has_levels=found.has_levels,
        who=found.who,
    )
    yield Concern(note, poor)
