"""The badges of an answer, and the notices that go with every number of a fit."""

from collections.abc import Sequence

from pathmc_core.errors import listed
from pathmc_core.graph.consistency import structural_bias
from pathmc_core.graph.identify import Identification, identify
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Notice
from pathmc_core.query.question import Estimator, Flag, Verdict
from pathmc_core.query.subject import Subject

STANDING_ASSUMPTIONS = (
    "The diagram is right: no common cause and no arrow is missing from it.",
    "Each equation has the right shape, with the curves and interactions that matter.",
    "One row's treatment does not affect another row's outcome.",
)


def not_gaussian(model: Model) -> list[str]:
    """The outcomes that are no straight line with additive noise."""
    return [name for name, family in model.plan.families.items() if family not in (None, "gaussian")]


def descriptive(subject: Subject, reason: str = "Nothing is set: this describes the data as they are.") -> Verdict:
    return Verdict(
        Flag(False, reason),
        Flag(None, "With nothing set, there is no effect to identify."),
        Flag(False, "It shows what goes together, not what would happen if something were changed."),
        *_estimator(subject),
    )


def judge(subject: Subject, outcomes: Sequence[str], treatments: Sequence[str], given: Sequence[str] = ()) -> Verdict:
    """For setting the treatments, within subgroups of `given`. A formula of several outcomes needs them all."""
    model = subject.adjustment.parent if subject.adjustment else subject.model
    # Naming a unit or a period that has effects of its own picks rows; it is no intervention in the diagram.
    given = [*given, *(name for name in treatments if name not in model.dag.graph)]
    treatments = [name for name in treatments if name in model.dag.graph]
    if not treatments:
        return descriptive(subject)
    asked = [name for name in outcomes if name not in treatments] or list(outcomes)
    found = [identify(model.dag, treatments, name, given=given, nonlinear=not_gaussian(model)) for name in asked]
    worst = next((each for each in found if each.method is None), found[-1])
    biases = (_bias(subject, treatments, name, given) for name in asked)
    return verdict_from(subject, treatments, worst, next(filter(None, biases), None))


def verdict_from(subject: Subject, treatments: Sequence[str], found: Identification, bias: str | None) -> Verdict:
    """`bias` is the reason, if there is one, why this estimator does not give what the diagram identifies."""
    identified = found.method is not None
    if not identified:
        causal = Flag(False, f"The diagram does not identify this effect. {found.to_measure}".strip())
    elif bias:
        causal = Flag(False, bias)
    else:
        causal = Flag(
            True,
            "If this diagram is right, this is what would happen: it is identified, and this estimator gives it.",
        )
    return Verdict(
        Flag(True, f"The model was asked what happens when {listed(treatments)} is set, whatever usually decides it."),
        Flag(identified, found.reason),
        causal,
        *_estimator(subject),
        assumptions=(*STANDING_ASSUMPTIONS, *found.assumptions),
    )


def _bias(subject: Subject, treatments: Sequence[str], outcome: str, given: Sequence[str]) -> str | None:
    adjustment = subject.adjustment
    if adjustment is None:
        return structural_bias(
            subject.dag,
            treatments,
            outcome,
            subject.model.plan.unfitted,
            given=given,
            nonlinear=not_gaussian(subject.model),
        )
    if list(treatments) != [adjustment.treatment]:
        others = listed(name for name in treatments if name != adjustment.treatment)
        return (
            f"This regression was built for the effect of {adjustment.treatment} alone. Changing {others} in it is a "
            "what-if on the fitted surface, not an effect."
        )
    return None


def _estimator(subject: Subject) -> tuple[Estimator, str]:
    if subject.adjustment is None:
        return "structural", "Worked out through every equation of the model, from the causes to the outcome."
    names = subject.adjustment.adjusted_for
    adjusted = f"adjusted for {listed(names, 20)}" if names else "which needs no adjustment"
    return (
        "regression_adjustment",
        f"One regression of {subject.adjustment.outcome} on {subject.adjustment.treatment}, {adjusted}.",
    )


def standing_notices(subject: Subject) -> tuple[Notice, ...]:
    """What holds for every number from this fit: failed diagnostics first, then how the intervals were made."""
    model = subject.model
    failed = [Notice(f"Do not rely on this yet. {problem}", "warning") for problem in subject.fit.problems]
    cluster, weights = model.plan.needs.cluster, model.recipe.weights
    rows = f"allow for rows of one {cluster} being alike" if cluster else "treat the rows as independent"
    rows += f", and for the weights in {weights}" if weights else ""
    return (*failed, *model.notices, Notice(f"Intervals {rows}."))
