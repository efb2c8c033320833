"""The figures of simulations over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathmc_core.present import theme
from pathmc_core.present.escape import escape_plotly
from pathmc_core.present.figures import Estimates, band_figure, bands
from pathmc_core.present.words import number
from pathmc_core.stats.arrays import Floats

MOST_TICKS = 12


def _axis(periods: pd.Index) -> tuple[list[Any], dict[str, Any]]:
    """Where the periods lie, and the axis that labels them. Text is drawn at its position, so that lines join it."""
    if pd.api.types.is_numeric_dtype(periods) or pd.api.types.is_datetime64_any_dtype(periods):
        return list(periods), {}
    ticks = range(0, len(periods), -(-len(periods) // MOST_TICKS))
    return list(range(len(periods))), {
        "tickvals": list(ticks),
        "ticktext": [escape_plotly(periods[at]) for at in ticks],
    }


def time_figure(
    periods: pd.Index | pd.Series, series: Mapping[str, Estimates], y_title: str, reference: float | None = None
) -> go.Figure:
    """A curve with bands for each series."""
    x, axis = _axis(pd.Index(periods))
    figure = band_figure(
        x * len(series),
        pd.concat(map(bands, series.values())),
        x_title=str(periods.name),
        y_title=y_title,
        colour=[name for name in series for _ in x],
        reference=reference,
    )
    return (
        figure.update_xaxes(**axis).update_traces(showlegend=True, selector={"mode": "lines"}).update_layout(height=320)
    )


def lines_figure(periods: pd.Index, paths: Floats, y_title: str, steps: bool = False) -> go.Figure:
    """A thin line for each single simulation."""
    figure = theme.new_figure(str(periods.name), y_title, height=260)
    (x, axis) = _axis(periods)
    for index, path in enumerate(paths):
        line = theme.line_style(index) | {"width": 1.5, "shape": "hvh" if steps else "linear"}
        figure.add_scatter(x=x, y=path, mode="lines", line=line, name=f"Simulation {index + 1}")
    return figure.update_xaxes(**axis)


def trade_off_figure(
    labels: Sequence[str], totals: Floats, outcome_title: str, treatment_title: str, joined: bool = False
) -> go.Figure:
    """Outcome against treatment used, with the interval of each. `totals` is (draws, entries, outcome or treatment)."""
    figure = theme.new_figure(treatment_title, outcome_title, height=theme.HEIGHT if joined else 320)
    y, x = bands(totals[..., 0]), bands(totals[..., 1])
    groups = [list(range(len(labels)))] if joined else [[entry] for entry in range(len(labels))]
    for index, rows in enumerate(groups):
        across = x.iloc[rows]
        up = y.iloc[rows]
        names = [escape_plotly(labels[row]) for row in rows]
        values = zip(names, across["mean"], up["mean"], strict=True)
        figure.add_scatter(
            x=across["mean"].to_numpy(),
            y=up["mean"].to_numpy(),
            error_x=_whiskers(across, index),
            error_y=_whiskers(up, index),
            mode="lines+markers+text" if joined else "markers",
            text=[f"{name} " for name in names],
            textposition="top left",
            cliponaxis=False,
            name=names[0],
            showlegend=not joined,
            marker=theme.marker_style(index),
            line=theme.line_style(index),
            hovertext=[f"{name}: {number(outcome)} for {number(used)}" for name, used, outcome in values],
            hoverinfo="text",
        )
    return figure


def _whiskers(found: pd.DataFrame, index: int) -> dict[str, Any]:
    above, below = (
        np.maximum(gap.to_numpy(), 0) for gap in (found["upper"] - found["mean"], found["mean"] - found["lower"])
    )
    return {"array": above, "arrayminus": below, "color": theme.colour(index), "thickness": 1.5, "width": 0}
