"""How an answer differs from row to row."""

import numpy as np
import plotly.graph_objects as go

from pathmc_core.present.figures import histogram_figure
from pathmc_core.present.scales import Scale
from pathmc_core.questions.described import Described

# Estimates closer than this, relative to their size, differ by rounding alone.
ALIKE = 1e-6


def spread_over_rows(answer: Described, scale: Scale, title: str) -> tuple[tuple[str, ...], tuple[go.Figure, ...]]:
    """A sentence and a histogram of each row's own estimate, if those were asked for."""
    if answer.per_row is None:
        return (), ()
    values = scale.factor * answer.per_row
    weights = answer.row_weights
    low, high = np.quantile(values, [0.05, 0.95], weights=weights, method="inverted_cdf")
    if np.ptp(values) <= ALIKE * np.abs(values).max():
        sentence = "The model gives every row the same estimate. An interaction or a curve would let it differ."
    else:
        unit = "" if scale.unit == "%" else f" {scale.unit}".rstrip()
        ends = f"{scale.write(low, high - low)} to {scale.write(high, high - low)}{unit}"
        sentence = f"The middle 90% of the rows have estimates from {ends}. Each of those is itself uncertain."
    figure = histogram_figure(
        values,
        x_title=scale.titled(f"{title}, row by row"),
        y_title="Share of rows",
        weights=weights,
        reference=scale.null,
    )
    return (sentence,), (figure,)
