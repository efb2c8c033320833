"""The figures that answers are drawn with. All text given to them is plain.

Estimates come as draws, shaped (draws, cells), or as the table that `bands` makes of them.
"""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathmc_core.present import theme
from pathmc_core.present.escape import escape_plotly
from pathmc_core.present.words import LEVEL, interval, number, value_text
from pathmc_core.present.words import percent as as_percent
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.posterior import hdi

type Estimates = Floats | pd.DataFrame

PANELS_ACROSS = 3
BINS = 40
# Each interval's columns, its band's opacity and its bar's width.
_INTERVALS = (("lower", "upper", 0.2, 2), ("lower50", "upper50", 0.3, 6))


def bands(estimates: Estimates) -> pd.DataFrame:
    """Each cell's mean, its 94% interval (lower, upper) and its 50% interval (lower50, upper50)."""
    if isinstance(estimates, pd.DataFrame):
        return estimates.reset_index(drop=True)
    columns = np.column_stack([estimates.mean(axis=0), hdi(estimates), hdi(estimates, 0.5)])
    return pd.DataFrame(columns, columns=["mean", "lower", "upper", "lower50", "upper50"])


def band_figure(
    x: Iterable[Any],
    estimates: Estimates,
    *,
    x_title: str,
    y_title: str,
    colour: Iterable[Any] | None = None,
    panel: Iterable[Any] | None = None,
    percent: bool = False,
    reference: float | None = None,
    inside: tuple[Any, Any] | None = None,
    dots: pd.DataFrame | None = None,
) -> go.Figure:
    """Curves with 50% and 94% bands; points with bars where `x` is text.

    `x`, `colour` and `panel` have a value for each cell; a named Series gives the legend or the panels its name.
    `reference` is a level line, and x beyond `inside` is shaded as outside the data. `dots` are averages of the data,
    with the columns x, y and rows, and colour and panel where the curves have them.
    """
    cells = bands(estimates).assign(x=list(x), colour=_labels(colour), panel=_labels(panel))
    colours, panels = list(cells["colour"].unique()), list(cells["panel"].unique())
    is_text = isinstance(cells["x"].iloc[0], str)
    places = {label: place for place, label in enumerate(cells["x"].unique())}
    figure = _panelled(x_title, y_title, panels, getattr(panel, "name", None))
    for (name, where), part in cells.groupby(["colour", "panel"], sort=False):
        index = colours.index(name)
        place = panels.index(where)
        if is_text:
            traces = _bars(part["x"].map(places) + _dodge(index, len(colours)), part, index, percent, part["x"], "x")
        else:
            traces = _curve(part.sort_values("x"), index, percent)
        traces[-1].update(name=escape_plotly(name), showlegend=len(colours) > 1 and place == 0)
        if dots is not None:
            own = dots.assign(colour=_labels(dots.get("colour")), panel=_labels(dots.get("panel")))
            own = own[(own["colour"] == name) & (own["panel"] == where)]
            at = own["x"].map(places) + _dodge(index, len(colours)) + 0.06 if is_text else own["x"]
            traces.append(_dots(at, own, index))
        axes = {"xaxis": f"x{place + 1}", "yaxis": f"y{place + 1}"}
        figure.add_traces([trace.update(legendgroup=str(index), **axes) for trace in traces])
    if is_text:
        ticks = [theme.wrapped(label, 18) for label in places]
        figure.update_xaxes(tickvals=list(places.values()), ticktext=ticks, range=[-0.5, len(places) - 0.5])
    elif inside:
        _shade_outside(figure, cells["x"], inside, len(panels))
    if reference is not None:
        for place in range(len(panels)):
            add_reference(figure, "y", reference, panel=place)
    if percent:
        figure.update_yaxes(tickformat=theme.PERCENT_FORMAT)
    return figure.update_layout(legend_title_text=escape_plotly(getattr(colour, "name", None) or ""))


def forest_figure(
    labels: Iterable[Any],
    estimates: Estimates,
    *,
    x_title: str,
    y_title: str = "",
    colour: Iterable[Any] | None = None,
    percent: bool = False,
    reference: float | None = 0.0,
) -> go.Figure:
    """A row for each label: the mean, a thick 50% bar and a thin 94% one. Cells of one label share its row."""
    cells = bands(estimates).assign(label=_labels(labels), colour=_labels(colour))
    places = {label: place for place, label in enumerate(cells["label"].unique())}
    count = cells["colour"].nunique()
    figure = theme.new_figure(x_title, y_title, height=110 + len(places) * (22 + 14 * count))
    for index, (name, part) in enumerate(cells.groupby("colour", sort=False)):
        traces = _bars(part["label"].map(places) + _dodge(index, count), part, index, percent, part["label"], "y")
        traces[-1].update(name=escape_plotly(name), showlegend=count > 1)
        figure.add_traces([trace.update(legendgroup=str(index)) for trace in traces])
    ticks = [theme.wrapped(label, 44) for label in places]
    figure.update_yaxes(tickvals=list(places.values()), ticktext=ticks, range=[len(places) - 0.5, -0.5])
    figure.update_xaxes(showgrid=True, tickformat=theme.PERCENT_FORMAT if percent else None)
    if reference is not None:
        add_reference(figure, "x", reference)
    return figure.update_layout(legend_title_text=escape_plotly(getattr(colour, "name", None) or ""))


def histogram_figure(
    values: Floats,
    *,
    x_title: str,
    y_title: str = "Share",
    weights: Floats | None = None,
    percent: bool = False,
    reference: float | None = None,
    reference_label: str = "",
    height: int = 280,
) -> go.Figure:
    """The share of the values in each bin. Only the bins go into the figure."""
    finite = np.isfinite(values)
    low, high = (float(end(values[finite])) for end in (np.min, np.max))
    # Values that differ by rounding alone are one bar.
    alike = high - low <= 1e-7 * max(abs(low), abs(high))
    pad = (0.05 * abs(high) or 0.5) * alike
    counts, edges = np.histogram(
        values[finite], BINS + 1, (low - pad, high + pad), weights=None if weights is None else weights[finite]
    )
    figure = theme.new_figure(x_title, y_title, height=height)
    figure.add_bar(
        x=(edges[1:] + edges[:-1]) / 2,
        y=counts / counts.sum(),
        marker_color=theme.translucent(theme.BLUE, 0.75),
        hovertemplate="%{y:.1%} near %{x}<extra></extra>",
    )
    figure.update_layout(bargap=0.05, showlegend=False, yaxis_tickformat=theme.PERCENT_FORMAT)
    figure.update_xaxes(tickformat=theme.PERCENT_FORMAT if percent else None)
    if reference is not None:
        add_reference(figure, "x", reference, reference_label)
    return figure


def draws_figure(draws: Floats, *, x_title: str, reference: float | None = 0.0) -> go.Figure:
    """The plausible values of one number: darkest in its 50% interval, palest outside its 94% one."""
    figure = histogram_figure(draws, x_title=x_title, y_title="Chance", reference=reference, height=240)
    at = figure.data[0].x
    depth = sum((lower <= at) & (at <= upper) for lower, upper in (hdi(draws), hdi(draws, 0.5)))
    return figure.update_traces(marker_color=[theme.translucent(theme.BLUE, 0.25 + 0.33 * d) for d in np.ravel(depth)])


def add_reference(figure: go.Figure, axis: str, at: Any, label: str = "", panel: int = 0) -> None:
    """A dashed line where the axis, "x" or "y", has this value."""
    across = "y" if axis == "x" else "x"
    suffix = _suffix(panel)
    ends = {f"{axis}0": at, f"{axis}1": at, f"{across}0": 0, f"{across}1": 1}
    anchors = {f"{axis}ref": axis + suffix, f"{across}ref": f"{across}{suffix} domain"}
    text = {"text": escape_plotly(label), "textposition": "end", "textangle": 0, "yanchor": "bottom"}
    figure.add_shape(
        type="line",
        name=text["text"],
        line={"color": theme.GREY, "dash": "dash", "width": 1.5},
        label=text,
        **ends,
        **anchors,
    )


def _labels(values: Iterable[Any] | None) -> list[str] | str:
    if values is None:
        return ""
    return [value_text(value) if isinstance(value, float | pd.Timestamp) else str(value) for value in values]


def _dodge(index: int, count: int) -> float:
    return (index - (count - 1) / 2) * min(0.25, 0.7 / count)


def _suffix(panel: int) -> str:
    return str(panel + 1) if panel else ""


def _hover(cells: pd.DataFrame, names: Iterable[str], percent: bool) -> dict[str, Any]:
    write = as_percent if percent else number
    texts = [
        escape_plotly(f"{name}: {write(mean, upper - lower)} ({LEVEL} interval {interval(lower, upper, write)})")
        for name, mean, lower, upper in zip(names, cells["mean"], cells["lower"], cells["upper"], strict=True)
    ]
    return {"hovertext": texts, "hoverinfo": "text+name"}


def _curve(cells: pd.DataFrame, index: int, percent: bool) -> list[go.Scatter]:
    x = cells["x"].tolist()
    areas = [
        go.Scatter(
            x=x + x[::-1],
            y=np.concatenate([cells[upper], cells[lower][::-1]]),
            fill="toself",
            fillcolor=theme.translucent(theme.colour(index), opacity),
            mode="none",
            hoverinfo="skip",
            showlegend=False,
        )
        for lower, upper, opacity, _ in _INTERVALS
    ]
    hover = _hover(cells, _labels(x), percent)
    return [*areas, go.Scatter(x=x, y=cells["mean"].to_numpy(), mode="lines", line=theme.line_style(index), **hover)]


def _bars(
    places: pd.Series, cells: pd.DataFrame, index: int, percent: bool, names: Iterable[str], axis: str
) -> list[go.Scatter]:
    """`axis` is the one that the places lie along."""
    across = "y" if axis == "x" else "x"
    gaps = np.full(len(cells), np.nan)
    bars = [
        go.Scatter(
            {axis: np.repeat(places.to_numpy(), 3), across: np.column_stack([cells[low], cells[high], gaps]).ravel()},
            mode="lines",
            line={"color": theme.colour(index), "width": width},
            hoverinfo="skip",
            showlegend=False,
        )
        for low, high, _, width in _INTERVALS
    ]
    points = {axis: places.to_numpy(), across: cells["mean"].to_numpy()}
    marker = theme.marker_style(index) | {"line": {"color": "white", "width": 1}}
    return [*bars, go.Scatter(points, mode="markers", marker=marker, **_hover(cells, names, percent))]


def _dots(x: pd.Series, dots: pd.DataFrame, index: int) -> go.Scatter:
    marker = theme.marker_style(index)
    return go.Scatter(
        x=x.to_numpy(),
        y=dots["y"].to_numpy(),
        customdata=dots["rows"].tolist(),
        mode="markers",
        marker=marker | {"symbol": f"{marker['symbol']}-open", "size": 7, "line": {"width": 1.5}},
        hovertemplate="Raw average of %{customdata:,} rows: %{y}<extra></extra>",
        showlegend=False,
    )


def _panelled(x_title: str, y_title: str, panels: Sequence[str], name: str | None) -> go.Figure:
    if len(panels) == 1:
        return theme.new_figure(x_title, y_title)
    across = 2 if len(panels) == 4 else min(len(panels), PANELS_ACROSS)
    down = ceil(len(panels) / across)
    figure = theme.new_figure(height=max(theme.HEIGHT, 270 * down))
    figure.set_subplots(down, across, shared_yaxes="all", horizontal_spacing=0.03, vertical_spacing=0.3 / down)
    for place, label in enumerate(panels):
        anchors = {"xref": f"x{_suffix(place)} domain", "yref": f"y{_suffix(place)} domain"}
        text = theme.wrapped(f"{name} = {label}" if name else label, 36)
        figure.add_annotation(text=text, x=0.5, y=1, yanchor="bottom", showarrow=False, **anchors)
    figure.update_xaxes(title_text=theme.wrapped(x_title, 36))
    figure.update_yaxes(title_text=theme.wrapped(y_title, 30), col=1)
    return figure.update_layout(margin_t=60)


def _shade_outside(figure: go.Figure, x: pd.Series, inside: tuple[Any, Any], panels: int) -> None:
    for start, end in ((x.min(), min(inside[0], x.max())), (max(inside[1], x.min()), x.max())):
        for place in range(panels if start < end else 0):
            figure.add_shape(
                {"type": "rect", "x0": start, "x1": end, "y0": 0, "y1": 1, "layer": "below", "line_width": 0},
                xref=f"x{_suffix(place)}",
                yref=f"y{_suffix(place)} domain",
                fillcolor=theme.translucent(theme.GREY, 0.18),
                label={"text": "outside<br>the data", "textposition": "top center", "font_size": 11},
            )
