"""What a simulation over time assumes, how it was run, and whether the data has seen its decisions."""

from collections.abc import Sequence

from pathmc_core.errors import listed
from pathmc_core.model.notice import Note
from pathmc_core.model.variables import level_text
from pathmc_core.present.notes import say, wording


@wording
def run_through_time(treatments: Sequence[str]) -> str:
    return f"The model was run through time with {listed(treatments)} decided as stated."


@wording
def unproved_over_time() -> str:
    return "That nothing hidden distorts one period does not show the same over time. That takes more assumptions."


@wording
def causal_only_if() -> str:
    return (
        "This is what would happen only if, in every period, the model holds all that drives both the treatment and "
        "what follows, and the other assumptions hold too. The diagram alone cannot show that."
    )


@wording
def sequential_exchangeability() -> str:
    return (
        "Sequential exchangeability: in every period, the model holds all that drives both treatment and later "
        "outcomes."
    )


@wording
def consistency() -> str:
    return "Consistency: a treatment given by a policy acts just as the same treatment did in the data."


@wording
def treatment_support() -> str:
    return (
        "Treatment support: the data holds each decision on the histories that the policy leads to, not only inside "
        "each variable's range."
    )


@wording
def model_adequacy() -> str:
    return "Model adequacy: the equations and their lags have the right shape, also where the policy takes them."


@wording
def no_interference_over_time() -> str:
    return "No interference: one unit's treatment does not affect another unit's outcome."


@wording
def complete_units_only(simulated: int, fitted: int) -> str:
    return f"Only {simulated:,} of the {fitted:,} units are simulated: those with complete inputs."


@wording
def inputs_replayed(names: Sequence[str]) -> str:
    return f"The observed values of {listed(names)} are replayed."


@wording
def label_codes(name: str, levels: Sequence[float | str]) -> str:
    off, on = map(level_text, levels)
    return f"{name} counts as 0 for “{off}” and 1 for “{on}”."


@wording
def nearest_period() -> str:
    return "A period with no fitted effect, such as the first, takes that of the nearest period."


@wording
def starts_as_measured(name: str) -> str:
    return f"Before the first period, each unit's {name} is taken to be its first measurement."


@wording
def some_draws(used: int, fitted: int) -> str:
    return f"This answer uses {used:,} of the {fitted:,} draws."


@wording
def simulation_noise() -> str:
    return "The simulations' own noise widens these intervals. More simulations would narrow them."


@wording
def decisions_seen(whose: Note) -> str:
    return f"The data has seen nearly all decisions of {say(whose)} in similar situations."


@wording
def decisions_hardly_seen(whose: Note, share: float, where: Note, serious: bool) -> str:
    warning = " There the answer rests on the model's shape alone." if serious else ""
    return f"The data has hardly seen {share:.0%} of the decisions of {say(whose)}, {say(where)}.{warning}"


@wording
def thresholds_hardly_seen(thresholds: Sequence[float]) -> str:
    weak = listed((f"{value:g}" for value in thresholds), len(thresholds))
    return f"At threshold {weak}, the data has hardly seen some of the decisions: see the table."


@wording
def named_policy(name: str, in_quotes: bool) -> str:
    return f"“{name}”" if in_quotes else name


@wording
def fixed_setting(name: str) -> str:
    return f"setting {name}"


@wording
def mostly_where(spans: Sequence[Note]) -> str:
    return "mostly where " + " and ".join(map(say, spans))


@wording
def at_label(name: str, label: str) -> str:
    return f"{name} is “{label}”"


@wording
def in_range(name: str, low: float, high: float) -> str:
    start, end = (f"{float(f'{each:.3g}'):,.15g}" for each in (low, high))
    return f"{name} is {start}" if start == end else f"{name} is from {start} to {end}"
