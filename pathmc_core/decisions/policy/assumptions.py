"""The badges of a simulation over time, and what its reader must know."""

from collections.abc import Sequence
from dataclasses import replace

from pathmc_core.decisions.policy.labels import has_two_labels
from pathmc_core.decisions.policy.periods import PERIOD
from pathmc_core.decisions.policy.scenario import Scenario
from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError
from pathmc_core.model.notice import Note, Notice
from pathmc_core.trust.evidence import contradictions_over_time
from pathmc_core.trust.judge import descriptive, judge
from pathmc_core.trust.verdict import Flag, PendingFlag, Verdict, earned

ASSUMPTIONS = (
    Note("sequential_exchangeability"),
    Note("consistency"),
    Note("treatment_support"),
    Note("model_adequacy"),
    Note("no_interference_over_time"),
)


def require_structural(subject: Subject) -> None:
    if subject.adjustment:
        raise QueryError(
            "An adjustment model has one equation, so it cannot carry an effect through time. Use the full model."
        )


def verdict_over_time(subject: Subject, treatments: Sequence[str]) -> Verdict:
    """Never a plain "causal". The evidence on the diagram and on each period's effects can only count against it."""
    dag = subject.dag
    verdict = replace(
        descriptive(subject),
        interventional=Flag(True, Note("run_through_time", treatments=list(treatments))),
        identifiable=Flag(None, Note("unproved_over_time")),
        causal=Flag(None, Note("causal_only_if")),
        assumed=ASSUMPTIONS,
    )
    outcomes = [name for name in dag.endogenous if name not in {*treatments, *dag.latent}]
    static = [judge(subject, [name], treatments).causal for name in outcomes]
    if refused := next((flag for flag in static if dag.covariances and flag.is_settled and flag.holds is False), None):
        return replace(verdict, causal=refused)

    def settle() -> Flag:
        found = [*contradictions_over_time(subject.model, treatments), *(c for flag in static for c in flag.concerns)]
        doubts = [each for each in found if each.decisive][:1]
        return earned(verdict.causal.note, doubts) if doubts else verdict.causal

    return replace(verdict, causal=PendingFlag(settle))


def scenario_notices(scenario: Scenario) -> list[Notice]:
    timeline = scenario.timeline
    notices = []
    if len(timeline.codes) < (fitted := len(timeline_of(timeline.model).codes)):
        notices.append(Notice(Note("complete_units_only", simulated=len(timeline.codes), fitted=fitted), "warning"))
    if replayed := [name for name in scenario.inputs if name not in (PERIOD, timeline.time, timeline.unit)]:
        notices.append(Notice(Note("inputs_replayed", names=replayed)))
    variables = timeline.model.sample.variables
    coded = [variables[name] for name in scenario.variables if name in variables and has_two_labels(variables[name])]
    notices += [Notice(Note("label_codes", name=variable.name, levels=variable.levels)) for variable in coded]
    if PERIOD in scenario.inputs:
        notices.append(Notice(Note("nearest_period")))
    return notices
