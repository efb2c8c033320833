"""Why a model's answer has or lacks each badge, what it assumes, and how it was estimated."""

from collections.abc import Sequence

from pathmc_core.errors import listed
from pathmc_core.graph.identify import IF_RIGHT
from pathmc_core.model.notice import Note
from pathmc_core.present.notes import leads_to, say, wording


@wording
def together(notes: Sequence[Note]) -> str:
    return " ".join(map(say, notes))


@wording
def quoted(text: str) -> str:
    """graph/ words its own reasons."""
    return text


@wording
def describes_data() -> str:
    return "Nothing is set: this describes the data as they are."


@wording
def checks_fit() -> str:
    return "Nothing is set: this is a check of the fit."


@wording
def checks_model() -> str:
    return "Nothing is set: this is a check of the model."


@wording
def is_a_parameter() -> str:
    return "Nothing is set: this is a parameter of the model."


@wording
def are_coefficients() -> str:
    return "Nothing is set: these are the model's own numbers. For an effect, ask about a path or a contrast."


@wording
def nothing_to_identify() -> str:
    return "With nothing set, there is no effect to identify."


@wording
def only_association() -> str:
    return "It shows what goes together, not what would happen if something were changed."


@wording
def set_in_model(treatments: Sequence[str]) -> str:
    return f"The model was asked what happens when {listed(treatments)} is set, whatever usually decides it."


@wording
def identified_effect() -> str:
    return f"{IF_RIGHT}, this is what would happen: it is identified, and this estimator gives it."


@wording
def zero_by_assumption() -> str:
    return f"{IF_RIGHT}, nothing would happen: no chain of arrows leads there. That is assumed, not found."


@wording
def being_checked() -> str:
    return "Checking whether this is causal"


@wording
def not_identified(to_measure: str) -> str:
    return f"The data cannot tell this effect from what else links the two. {to_measure}".strip()


@wording
def only_read(names: Sequence[str]) -> str:
    return f"{listed(names)} is not set, only read by the outcome's equation, so the curve shows what goes with it."


@leads_to("design")
@wording
def only_a_control(name: str, treatment: str) -> str:
    return (
        f"{name} is in the model only to be held equal, for the effect of {treatment}. Nothing was said of what "
        f"influences {name}, or of what it changes. For its effect, ask a new question in which it is what changes."
    )


@wording
def instrument_unused(bias: str, curved: Sequence[str]) -> str:
    return f"{bias} To use the instrument, give {listed(curved)} the family gaussian, even if it is 0 or 1."


@wording
def built_for_another(treatment: str, others: Sequence[str]) -> str:
    return (
        f"This regression was built for the effect of {treatment} alone. Changing {listed(others)} in it is a what-if "
        "on the fitted surface, not an effect."
    )


@wording
def diagram_is_right() -> str:
    return "The diagram is right: no common cause and no arrow is missing from it."


@wording
def shapes_are_right() -> str:
    return "Each equation has the right shape, with the curves and interactions that matter."


@wording
def no_interference() -> str:
    return "One row's treatment does not affect another row's outcome."


@wording
def held_still(treatment: str, others: Sequence[str]) -> str:
    return f"{treatment} does not change {listed(others)}. If it does, this is only a part of its effect."


@wording
def through_equations() -> str:
    return "Worked out through every equation of the model, from the causes to the outcome."


@wording
def one_regression(outcome: str, treatment: str, held: Sequence[str]) -> str:
    adjusted = f"adjusted for {listed(held, 20)}" if held else "with nothing to hold equal"
    return f"One regression of {outcome} on {treatment}, {adjusted}."


@wording
def two_estimators(names: Sequence[str], reasons: Sequence[Note]) -> str:
    return " ".join(f"{name}: {say(reason)}" for name, reason in zip(names, reasons, strict=True))


@wording
def one_estimator_is_causal(name: str) -> str:
    return f"Only the {name.lower()} gives the causal effect here."
