"""The badges of a simulation over time, and what its reader must know."""

from collections.abc import Sequence
from dataclasses import replace

from pathmc_core.decisions.policy.labels import coding_sentence, has_two_labels
from pathmc_core.decisions.policy.periods import PERIOD
from pathmc_core.decisions.policy.scenario import Scenario
from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError, listed
from pathmc_core.model.notice import Notice
from pathmc_core.trust.evidence import contradictions_over_time
from pathmc_core.trust.judge import descriptive, judge
from pathmc_core.trust.verdict import Flag, PendingFlag, Verdict, earned

ASSUMPTIONS = (
    "Sequential exchangeability: in every period, the model holds all that drives both treatment and later outcomes.",
    "Consistency: a treatment given by a policy acts just as the same treatment did in the data.",
    (
        "Treatment support: the data holds each decision on the histories that the policy leads to, not only inside "
        "each variable's range."
    ),
    "Model adequacy: the equations and their lags have the right shape, also where the policy takes them.",
    "No interference: one unit's treatment does not affect another unit's outcome.",
)
_ONLY_IF = (
    "This is what would happen only if, in every period, the model holds all that drives both the treatment and what "
    "follows, and the other assumptions hold too. The diagram alone cannot show that."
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
        interventional=Flag(True, f"The model was run through time with {listed(treatments)} decided as stated."),
        identifiable=Flag(
            None,
            "That nothing hidden distorts one period does not show the same over time. That takes more assumptions.",
        ),
        causal=Flag(None, _ONLY_IF),
        assumptions=ASSUMPTIONS,
    )
    outcomes = [name for name in dag.endogenous if name not in {*treatments, *dag.latent}]
    static = [judge(subject, [name], treatments).causal for name in outcomes]
    if refused := next((flag for flag in static if dag.covariances and flag.is_settled and flag.holds is False), None):
        return replace(verdict, causal=refused)

    def settle() -> Flag:
        found = [*contradictions_over_time(subject.model, treatments), *(c for flag in static for c in flag.concerns)]
        doubts = [each for each in found if each.decisive][:1]
        return earned(_ONLY_IF, doubts) if doubts else verdict.causal

    return replace(verdict, causal=PendingFlag(settle))


def scenario_notices(scenario: Scenario) -> list[Notice]:
    timeline = scenario.timeline
    notices = []
    if len(timeline.codes) < (fitted := len(timeline_of(timeline.model).codes)):
        text = f"Only {len(timeline.codes):,} of the {fitted:,} units are simulated: those with complete inputs."
        notices.append(Notice(text, "warning"))
    if replayed := [name for name in scenario.inputs if name not in (PERIOD, timeline.time, timeline.unit)]:
        notices.append(Notice(f"The observed values of {listed(replayed)} are replayed."))
    variables = timeline.model.sample.variables
    coded = [variables[name] for name in scenario.variables if name in variables and has_two_labels(variables[name])]
    notices += [Notice(coding_sentence(variable)) for variable in coded]
    if PERIOD in scenario.inputs:
        notices.append(Notice("A period with no fitted effect, such as the first, takes that of the nearest period."))
    return notices
