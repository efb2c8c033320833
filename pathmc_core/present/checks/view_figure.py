"""The real data, in orange, over the range of the simulated data, in blue."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathmc_core.checks.views import View
from pathmc_core.present import theme
from pathmc_core.present.dates import shown
from pathmc_core.present.figures import band_figure
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB

HEIGHT = 320
REAL, SIMULATED = "Real data", "Simulated by the model"
_SHARE_TITLES = {
    "density": "Share of rows",
    "rootogram": "Share of rows (square-root scale)",
    "shares": "Share of rows",
    "cumulative": "Share of rows below this value",
}


def central_bands(simulated: Floats) -> pd.DataFrame:
    """The median and the central intervals, which suit shares that pile up at 0 and priors with no mean."""
    levels = {"mean": 0.5, "lower": (1 - HDI_PROB) / 2, "upper": (1 + HDI_PROB) / 2, "lower50": 0.25, "upper50": 0.75}
    return pd.DataFrame(np.quantile(simulated, list(levels.values()), axis=0).T, columns=list(levels))


def view_figure(view: View, quantity: str, is_probability: bool = False) -> go.Figure:
    """`quantity` names the outcome's average."""
    average = quantity[0].upper() + quantity[1:] if is_probability else f"Average {quantity}"
    x_title = "What the model predicts, in groups of rows" if view.kind == "calibration" else view.along
    percent = is_probability or view.kind in _SHARE_TITLES
    y_title = _SHARE_TITLES.get(view.kind, average)
    x = [shown(view.cause, at) for at in view.x]
    figure = band_figure(x, central_bands(view.simulated), x_title=x_title, y_title=y_title, percent=percent)
    figure.data[-1].update(name=SIMULATED, showlegend=True)
    _add_real(figure, np.arange(len(view.x)) + 0.12 if view.kind == "shares" else x, view.observed, view.kind)
    if view.zeros is not None:
        _add_zeros(figure, view.zeros)
    if view.kind == "rootogram":
        _take_roots(figure)
    if view.kind == "calibration" and is_probability:
        figure.update_xaxes(tickformat=theme.PERCENT_FORMAT)
    if view.kind in _SHARE_TITLES:
        figure.update_yaxes(rangemode="tozero")
    return figure.update_layout(height=HEIGHT, margin_t=45)


def _add_real(figure: go.Figure, x: np.ndarray | list[Any], y: Floats, kind: str) -> None:
    figure.add_scatter(
        x=x,
        y=y,
        name=REAL,
        mode="lines+markers" if kind in ("density", "cumulative") else "markers",
        line={"color": theme.ORANGE, "width": 1.5},
        marker={"color": theme.ORANGE, "symbol": "diamond", "size": 7 if len(y) > 12 else 11},
        hovertemplate="%{y}",
    )


def _add_zeros(figure: go.Figure, zeros: Floats) -> None:
    """A spike at zero, which the curves leave out."""
    seen, made = float(zeros[0]), float(zeros[1:].mean())
    figure.add_scatter(
        x=[0, 0, 0],
        y=[0, made, seen],
        mode="lines+markers+text",
        text=["", "", f"  Exactly zero: {seen:.0%} of the real data, {made:.0%} of the simulated"],
        textposition="top right",
        line={"color": theme.GREY, "width": 1.5, "dash": "dot"},
        marker={
            "color": [theme.GREY, theme.BLUE, theme.ORANGE],
            "symbol": ["circle", "circle", "diamond"],
            "size": [0, 14, 11],
            "opacity": 1,
        },
        cliponaxis=False,
        hoverinfo="skip",
        showlegend=False,
    )


def _take_roots(figure: go.Figure) -> None:
    """On this scale, chance moves rare and common counts by about as much."""
    figure.data[-1].update(text=[f"{share:.1%}" for share in figure.data[-1].y], hovertemplate="%{text}")
    for trace in figure.data:
        trace.y = np.sqrt(trace.y)
    shares = np.array([0, 0.002, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1])
    figure.update_yaxes(tickvals=np.sqrt(shares), ticktext=[f"{100 * share:g}%" for share in shares])
