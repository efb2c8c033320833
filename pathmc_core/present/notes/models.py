"""How a model was built, and how far its draws can be trusted."""

from collections.abc import Sequence

from pathmc_core.errors import listed
from pathmc_core.model.notice import Note
from pathmc_core.present.notes import say, wording


@wording
def taken_as_code(name: str) -> str:
    return f"'{name}' is taken as a code, so it is treated as categories, not as an amount."


@wording
def dates_in_years(name: str) -> str:
    return f"The dates in '{name}' are counted in years."


@wording
def unfitted_covariance(left: str, right: str) -> str:
    return f"{left} ~~ {right} counts for the badges but is not fitted: that needs two Gaussian variables."


@wording
def few_clusters(cluster: str, count: int) -> str:
    return f"There are only {count} different values of '{cluster}', so intervals are wide and rough."


@wording
def fixed_effects_replaced(equation: str, unit: str) -> str:
    return (
        f"Fixed effects would bias the equation of {equation}, so each {unit} gets a partially pooled level that "
        "follows its own averages. It is still compared with itself."
    )


@wording
def unit_averages(unit: str) -> str:
    return f"Each {unit} is compared with itself, in what changes within it."


@wording
def period_levels(time: str) -> str:
    return f"Each {time} has a level of its own, so what moves all units at once cannot pass for an effect."


@wording
def period_averages(equation: str, time: str) -> str:
    return (
        f"In the equation of {equation}, each {time} cannot have a level of its own. Units are compared within a "
        f"{time} through its averages of the predictors instead."
    )


@wording
def units_in_step(terms: Sequence[str], time: str) -> str:
    return (
        f"All units move in step in {listed(terms, 4)}, so that effect cannot be told from a trend, or from anything "
        f"else that changed with the {time}."
    )


@wording
def priors_not_carried(names: Sequence[str]) -> str:
    return (
        f"The regression has no parameter that means the same as {listed(names)}, so it does without your "
        f"prior{'s' * (len(names) > 1)} there. The structural model uses every prior."
    )


@wording
def intervals(cluster: str | None, autocorrelated: bool, robust: bool, weights: str | None, counts: str | None) -> str:
    if cluster:
        rows = f"allow for rows of one {cluster} being alike"
    elif autocorrelated:
        rows = "allow for uneven scatter and for neighbouring periods being alike"
    elif robust or weights:
        rows = "treat the rows as independent, but allow for uneven scatter"
    else:
        rows = "treat the rows as independent, with the scatter that the family expects"
    rows += f", and for the weights in {weights}" if weights else ""
    rows += f". Each person counted in {counts} is a row" if counts else ""
    return f"Intervals {rows}."


@wording
def unsound_fit(problem: Note) -> str:
    return f"Do not rely on this yet. {say(problem)}"


@wording
def chains_disagree(block: str, rhat: float) -> str:
    return (
        f"The chains for {block} disagree (R-hat {rhat:.3f}). Fit again with more draws; if that does not help, "
        "simplify the equation."
    )


@wording
def few_effective_draws(block: str, ess: float) -> str:
    return f"The draws for {block} are worth only {ess:.0f} independent ones. Fit with more draws."


@wording
def divergences(block: str, count: int) -> str:
    return (
        f"The sampler lost its way {count} times for {block} (divergences), so it may have missed part of the answer. "
        "Simplify the equation, or set tighter priors."
    )


# Why the quick sampler handed a block to NUTS. Saved fits hold these kinds and facts, so they cannot be renamed.


@wording
def nonlinear_block() -> str:
    return "it has a latent variable, an estimated transform or a coefficient whose prior is not normal"


@wording
def correlated_not_gaussian() -> str:
    return "it ties correlated residuals to an outcome that is not Gaussian"


@wording
def no_single_mode() -> str:
    return "its posterior has no single clear peak"


@wording
def hopeless_pilot() -> str:
    return "its posterior is far from bell-shaped"


@wording
def low_acceptance(acceptance: float) -> str:
    return f"its posterior is not bell-shaped enough ({int(100 * acceptance)}% of proposals were accepted)"


@wording
def long_tailed_weights(pareto_k: float | None) -> str:
    return "its posterior has long tails" + ("" if pareto_k is None else f" (Pareto k {pareto_k:.2f})")


@wording
def poor_mixing() -> str:
    return "its quick draws did not mix well"
