"""What the checks of a model found, their remedies, and how models were compared."""

from collections.abc import Hashable, Sequence

from pathmc_core.errors import listed
from pathmc_core.model.notice import Note
from pathmc_core.model.variables import rows_text
from pathmc_core.present.notes import leads_to, say, wording


@wording
def negatives(outcome: str, share: float) -> str:
    return f"The model makes {outcome} negative in {share:.0%} of rows, but in the data it never is."


@wording
def zeros(outcome: str, seen: float, expected: float) -> str:
    made = f"{expected:.0%}" if expected >= 0.005 else "next to none"
    return f"The model misses the zeros: {outcome} is zero in {seen:.0%} of rows, and it expects {made}."


@wording
def overdispersion(outcome: str, ratio: float, has_wider_family: bool) -> str:
    advice = "" if has_wider_family else " Tell the model which column groups the rows."
    return (
        f"{outcome} varies {ratio:.1f} times as much as this family allows (overdispersion), so the intervals may be "
        f"too narrow.{advice}"
    )


@wording
def skew(outcome: str, upwards: bool, suits_gamma: bool) -> str:
    which = "high" if upwards else "low"
    comfort = "" if suits_gamma else " Averages usually survive that; statements about single rows do not."
    return f"{outcome} has a long tail of {which} values, but the model's noise is the same on both sides.{comfort}"


@wording
def tails(outcome: str) -> str:
    return f"{outcome} has more extreme values than the model expects (heavy tails), and they pull on the fit."


@wording
def shape(outcome: str, value: float, seen: float, expected: float) -> str:
    return (
        f"The spread of {outcome} has another shape than the model's: {seen:.0%} of rows lie below {value:,.4g}, and "
        f"it expects {expected:.0%}. Look for a missing cause, or try another family."
    )


@wording
def curve(outcome: str, cause: str, lagged: bool, has_curve: bool) -> str:
    advice = " Wrap that term in hsgp() in the model's equation." * lagged
    advice += " It has a curve already, so look for a jump, an interaction or a missing cause." * has_curve
    return (
        f"{outcome} follows a curve in {cause} that the model misses: it predicts too much at some values and too "
        f"little at others.{advice}"
    )


@wording
def calibration(outcome: str) -> str:
    return (
        f"The predictions of {outcome} are too high in some ranges and too low in others. An interaction may be "
        "missing from its equation."
    )


@wording
def use_family(title: str, logged: Sequence[str]) -> str:
    return f"Use the {title} family" + (f", with the log of {listed(logged)}" if logged else "")


@wording
def add_curve(cause: str) -> str:
    return f"Let {cause} have a curve"


@wording
def fewer_rows(rows: int) -> str:
    return f"To be quick, this check uses {rows:,} rows picked at random."


@wording
def one_period_ahead() -> str:
    return "This check looks one period ahead: each period is simulated from the real earlier ones."


_CHECK_PRIORS = "Check that they say what you believe, or use more data."


@leads_to("priors")
@wording
def priors_decide() -> str:
    return f"This answer leans heavily on the priors, which pull against the data. {_CHECK_PRIORS}"


@wording
def priors_matter() -> str:
    return f"This answer leans on the priors: firmer or looser ones would change it. {_CHECK_PRIORS}"


@wording
def unsound_rival(name: str, problem: Note) -> str:
    return f"Do not rely on '{name}' yet. {say(problem)}"


@wording
def unreliable_score(name: str, rows: Sequence[Hashable], largest_k: float) -> str:
    return (
        f"The score of '{name}' may be too kind: the fit hangs so much on {rows_text(rows)} that leaving out cannot be "
        f"imitated (Pareto k above {largest_k:.2g}). Look there for outliers, or simplify the model."
    )


@wording
def refitted_on_common_rows(names: Sequence[str], rows: int) -> str:
    refitted = listed(f"'{name}'" for name in names)
    return f"For this comparison, {refitted} had to be refitted on the {rows:,} common rows."


@wording
def few_rows_to_compare(least: int) -> str:
    return f"With under {least} rows the standard errors are themselves rough."


@wording
def scored_in_bins(outcome: str, width: float) -> str:
    return (
        f"Some models give exact values of {outcome} a chance and others do not, so all are scored on the chance of "
        f"the recorded value, to the nearest {width:.3g}."
    )


@wording
def scored_within_units() -> str:
    return (
        "Each row is predicted from all the others, those of its own unit too. That is no test of new units or of "
        "forecasts."
    )


@wording
def clustered_scores() -> str:
    return "Standard errors allow for rows of one cluster being alike."
