"""What one prior implies, as a curve and a sentence."""

import numpy as np
import plotly.graph_objects as go

from pathmc_core.model.build import Model
from pathmc_core.model.catalog import Quantity
from pathmc_core.model.priors import DISTRIBUTIONS, frozen, prior
from pathmc_core.model.recipe import Prior
from pathmc_core.present.prior_scale import PriorScale, link_remark, prior_scale
from pathmc_core.present.theme import colour, line_style, new_figure, translucent
from pathmc_core.present.words import LEVEL, interval
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB


def prior_range(chosen: Prior) -> str:
    """Where the middle 94% lies."""
    low, high = frozen(chosen).interval(HDI_PROB)
    return interval(low, high)


def prior_sentence(model: Model, quantity: Quantity, chosen: Prior) -> str:
    if scale := prior_scale(model, quantity):
        return scale.sentence(chosen)
    words = f"Before seeing the data, this gives a {LEVEL} chance that {quantity.name} is from {prior_range(chosen)}."
    return " ".join(filter(None, [words, link_remark(model, quantity)]))


def prior_figure(quantity: Quantity, chosen: Prior, scale: PriorScale | None = None) -> go.Figure:
    distribution = frozen(chosen)
    values, middle = (np.linspace(low, high, 200) for low, high in map(distribution.interval, (0.996, HDI_PROB)))

    def curve(at: Floats) -> dict[str, Floats]:
        shown = scale.shown(at) if scale else at
        with np.errstate(divide="ignore"):
            return {"x": shown, "y": distribution.pdf(at) / np.gradient(shown, at)}

    figure = new_figure(scale.unit if scale else quantity.meaning, "Plausibility", height=240)
    figure.add_scatter(**curve(values), line=line_style(0), hoverinfo="x")
    shade = {"fill": "tozeroy", "fillcolor": translucent(colour(0), 0.2), "mode": "none", "hoverinfo": "skip"}
    figure.add_scatter(**curve(middle), **shade)
    return figure.update_layout(showlegend=False, yaxis={"showticklabels": False, "rangemode": "tozero"})


def similar_prior(old: Prior, distribution: str) -> Prior:
    """A prior of another shape and about the same size, to start from."""
    if distribution == old.distribution:
        return old
    low, left, centre, right, high = map(float, frozen(old).ppf([0.03, 0.16, 0.5, 0.84, 0.97]))
    spread = (right - left) / 2
    size = max(abs(left), abs(right))
    starts = {
        "normal": (centre, spread),
        "studentt": (4, centre, spread),
        "halfnormal": (size,),
        "exponential": (1 / size,),
        "gamma": (2, 2 / size),
        "lognormal": (np.log(size / 2), 1),
        "beta": (2, 2),
        "uniform": (low, high),
    }
    arguments = zip(DISTRIBUTIONS[distribution].arguments, starts[distribution], strict=True)
    return rounded_prior(prior(distribution, **dict(arguments)))


def rounded_prior(chosen: Prior) -> Prior:
    """With four digits, and a centre that is zero but for rounding errors as zero."""
    least = 1e-9 * max(map(abs, chosen.arguments.values()))
    numbers = {name: float(f"{value:.4g}") for name, value in chosen.arguments.items()}
    return Prior(chosen.distribution, numbers | ({"mu": 0.0} if abs(numbers.get("mu", least)) < least else {}))
