"""How an answer's rows and its change were taken, and which coefficients must not be read as they stand."""

from collections.abc import Sequence

from pathmc_core.errors import listed
from pathmc_core.model.notice import Note
from pathmc_core.model.variables import short_text
from pathmc_core.present.notes import say, wording
from pathmc_core.stats.derived import Form

_FORMS: dict[Form, str] = {
    "square": "a square",
    "cube": "a cube",
    "product": "a product",
    "log": "a logarithm",
    "log1p": "a logarithm",
    "root": "a square root",
    "reciprocal": "a reciprocal",
}


@wording
def set_outside(name: str, low: float, high: float) -> str:
    seen = f"{short_text(low)} to {short_text(high)}"
    return f"This sets {name} outside the data ({seen}), so it rests on the model's shape."


@wording
def derived_column(name: str, form: Form, sources: Sequence[str]) -> str:
    return f"In every row, {name} is {_FORMS[form]} of {listed(sources)}"


@wording
def worked_out_again(derivation: Note, moved: Sequence[str]) -> str:
    return f"{say(derivation)}, so it is worked out again as {listed(moved)} changes."


@wording
def set_on_its_own(derivation: Note, source: str) -> str:
    return f"{say(derivation)}. Here it is set on its own. For the whole effect of {source}, change {source} alone."


@wording
def total_covers(rows: int, weights: str | None, stand_for: float) -> str:
    weighted = f", which stand for {stand_for:,.0f} by the weights in {weights}" if weights else ""
    return f"The total covers {rows:,} row{'s' * (rows != 1)}{weighted}."


@wording
def total_leaves_out(covered: Note, table_rows: int, incomplete: int, starting: int, weighted: bool) -> str:
    reasons = {f"a blank{' or a weight of zero' * weighted}": incomplete, "no earlier period to start from": starting}
    left = listed(f"{count:,} with {reason}" for reason, count in reasons.items() if count)
    return f"{say(covered)} Of the table's {table_rows:,} rows, it leaves out {left}."


@wording
def carry_over_included() -> str:
    return (
        "The change is made in every period, and what lags and adstock pass on is included up to the last row. What "
        "would come after that is not."
    )


@wording
def carry_over_left_out() -> str:
    return "This is the effect within one period. What carries over to later periods is not in it."


@wording
def controlled_direct(mediators: Sequence[str]) -> str:
    held = listed(mediators)
    return f"This is a controlled direct effect: {held} is held still, so what passes through it is left out."


@wording
def mediator_interacts(treatment: str) -> str:
    return f"The mediator and {treatment} interact. What they do only together is counted as indirect."


@wording
def fewer_draws(draws: int, is_curve: bool) -> str:
    return f"To be quick on this many rows, the {'curve' if is_curve else 'answer'} uses {draws:,} of the draws."


@wording
def undetermined_parameter(name: str) -> str:
    return f"The data cannot separate {name} from other parameters, so its prior decides it."


@wording
def undetermined_coefficients(names: Sequence[str]) -> str:
    return f"The data cannot separate {listed(names)} from other parameters, so the priors decide these numbers."


@wording
def undefined_values(names: Sequence[str]) -> str:
    return f"{listed(names)} has no value in some draws. Look for the log or the root of a negative number."


@wording
def not_standardised(names: Sequence[str]) -> str:
    return f"{listed(names)} mixes different units, so it has no standardised value."


@wording
def curves_not_shown(terms: Sequence[str]) -> str:
    return f"{listed(terms)} has no single coefficient. To see it, ask for predictions or contrasts."


@wording
def product_alone(name: str, fault: Note) -> str:
    return f"{name} is not an effect: {say(fault)}. Ask for the mediation instead."


@wording
def product_in_table(name: str, fault: Note) -> str:
    return f"{name} is not an effect: {say(fault)}. Mediation gives the effect itself."


@wording
def link_on_path(outcome: str, link: str) -> str:
    return f"{outcome} has a {link} link, so its coefficients are not in its own units"


@wording
def interaction_on_path(term: str) -> str:
    return f"the interaction {term} lies on its path, so it holds only at particular values"


@wording
def transform_on_path(term: str) -> str:
    return f"the transform {term} lies on its path, so no one slope describes that arrow"


@wording
def is_undetermined() -> str:
    return "not determined by the data"


@wording
def is_no_effect() -> str:
    return "not an effect"


@wording
def is_fixed() -> str:
    return "fixed"
