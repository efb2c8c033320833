"""Each design's own figure."""

from collections.abc import Callable

import pandas as pd
import plotly.graph_objects as go

from pathmc_core.designs.findings import Plot, PlotKind
from pathmc_core.model.variables import level_text
from pathmc_core.present import theme
from pathmc_core.present.dates import shown
from pathmc_core.present.escape import escape_plotly
from pathmc_core.present.figures import add_reference
from pathmc_core.present.scales import POINTS, Scale, level_scale
from pathmc_core.present.words import interval, number
from pathmc_core.questions.find_effect import EffectAnswer

HEIGHT = 320


def design_figure(answer: EffectAnswer, plot: Plot) -> go.Figure:
    points = plot.points.reset_index(drop=True)
    if plot.kind not in ("overlap", "balance"):
        heights = points.columns.intersection(["y", "lower", "upper"])
        points[heights] = points[heights] * level_scale(answer).factor
    return _FIGURES[plot.kind](answer, points, plot.start)


def _level_title(answer: EffectAnswer) -> str:
    return level_scale(answer).titled(answer.quantity)


def _change_title(answer: EffectAnswer, words: str) -> str:
    return Scale(POINTS if answer.is_probability else level_scale(answer).unit).titled(f"{words} {answer.quantity}")


def _with_bars(figure: go.Figure, points: pd.DataFrame, name: str, index: int, axis: str = "y") -> None:
    """Estimates along `axis`, with their intervals."""
    middle, lower, upper = (points[column].to_numpy(float) for column in ("y", "lower", "upper"))
    texts = [
        f"{number(at, high - low)} ({interval(low, high)})" for at, low, high in zip(middle, lower, upper, strict=True)
    ]
    bars = {"array": upper - middle, "arrayminus": middle - lower, "width": 0, "color": theme.colour(index)}
    places = {axis: middle, "x" if axis == "y" else "y": points["x"].to_numpy(), f"error_{axis}": bars}
    figure.add_scatter(
        **places, mode="markers", name=name, marker=theme.marker_style(index), hovertext=texts, hoverinfo="text"
    )


def _overlap(answer: EffectAnswer, points: pd.DataFrame, _: object) -> go.Figure:
    name = answer.study.treatment
    levels = answer.variables[answer.study.treatment].levels
    which = f"{name} being {level_text(levels[1])}" if len(levels) == 2 else f"the {name} that it got"
    figure = theme.new_figure(f"A row's chance of {which}, given the confounders", "Share of the group", height=HEIGHT)
    for index, (level, part) in enumerate(points.groupby("series", sort=False)):
        style = theme.line_style(index) | {"shape": "hvh"}
        fill = {"fill": "tozeroy", "fillcolor": theme.translucent(theme.colour(index), 0.15)}
        figure.add_scatter(
            x=part["x"], y=part["y"], name=escape_plotly(f"{name} is {level}"), mode="lines", line=style, **fill
        )
    return figure.update_layout(xaxis_tickformat=theme.PERCENT_FORMAT, yaxis_tickformat=theme.PERCENT_FORMAT)


def _balance(answer: EffectAnswer, points: pd.DataFrame, _: object) -> go.Figure:
    title = "Difference between the groups, in standard deviations: should be near zero"
    figure = theme.new_figure(title, height=120 + 30 * len(points))
    _with_bars(figure, points.assign(x=range(len(points))), "", 0, "x")
    add_reference(figure, "x", 0)
    ticks = {"tickvals": list(range(len(points))), "ticktext": [theme.wrapped(name, 30) for name in points["x"]]}
    return figure.update_yaxes(**ticks, range=[len(points) - 0.5, -0.5])


def _curve(answer: EffectAnswer, points: pd.DataFrame, middle: object) -> go.Figure:
    variable = answer.variables[answer.study.treatment]
    figure = theme.new_figure(variable.name, _change_title(answer, "Change in"), height=HEIGHT)
    x = [shown(variable, float(at)) for at in points["x"]]
    band = {"fill": "toself", "fillcolor": theme.translucent(theme.BLUE, 0.2), "line_width": 0, "hoverinfo": "skip"}
    figure.add_scatter(x=[*x, *x[::-1]], y=[*points["lower"], *points["upper"][::-1]], mode="lines", **band)
    figure.add_scatter(x=x, y=points["y"], mode="lines", line=theme.line_style(0), name="")
    add_reference(figure, "y", 0)
    add_reference(figure, "x", shown(variable, middle), "median")
    return figure.update_layout(showlegend=False)


def _events(answer: EffectAnswer, points: pd.DataFrame, start: object) -> go.Figure:
    figure = theme.new_figure(f"Periods since {answer.study.treatment} began", _change_title(answer, "Difference in"))
    for index, series, name in ((1, "before", "Before: should be near zero"), (0, "after", "After")):
        _with_bars(figure, points[points["series"] == series], name, index)
    add_reference(figure, "y", 0)
    add_reference(figure, "x", start)
    return figure.update_xaxes(tickvals=points["x"].to_numpy())


def _course(answer: EffectAnswer, points: pd.DataFrame, start: object) -> go.Figure:
    study = answer.study
    starts = answer.found.untreated is not None
    names = {
        "seen": "As seen" if answer.found.design == "series" else "Treated",
        "expected": "Expected without the treatment" if starts else f"Expected had {study.treatment} not varied",
        "untreated": "Untreated group",
    }
    figure = theme.new_figure(str(study.time), _level_title(answer))
    few = points["x"].nunique() <= 12
    is_text = isinstance(points["x"].iloc[0], str)
    for index, (series, name) in enumerate(names.items()):
        if len(part := points[points["series"] == series]):
            x = part["x"].map(escape_plotly) if is_text else part["x"]
            mode = "lines+markers" if few else "lines"
            style = theme.line_style(index) | {"width": 2}
            figure.add_scatter(x=x, y=part["y"], name=escape_plotly(name), mode=mode, line=style)
    if start is not None:
        add_reference(figure, "x", escape_plotly(start) if is_text else start, "start")
    if few and not is_text and pd.api.types.is_numeric_dtype(points["x"]):
        figure.update_xaxes(tickvals=points["x"].unique(), tickformat="~g")
    return figure.update_xaxes(type="category") if is_text else figure


def _scatter(figure: go.Figure, rows: pd.DataFrame) -> None:
    marker = {"color": theme.GREY, "symbol": "circle-open", "size": 9, "line_width": 2}
    figure.add_scatter(x=rows["x"], y=rows["y"], mode="markers", marker=marker, name="Averages of the rows")


def _cutoff(answer: EffectAnswer, points: pd.DataFrame, cutoff: object) -> go.Figure:
    score = answer.score
    points = points.assign(x=[shown(score, float(at)) for at in points["x"]])
    figure = theme.new_figure(str(answer.study.score), _level_title(answer))
    _scatter(figure, points[points["series"] == "rows"])
    for index, side in enumerate(("below", "above")):
        line = points[points["series"] == side]
        figure.add_scatter(
            x=line["x"],
            y=line["y"],
            mode="lines",
            line=theme.line_style(index) | {"dash": "solid"},
            name=f"Line just {side}",
        )
    add_reference(figure, "x", shown(score, cutoff), "cut-off")
    return figure


def _instrument(answer: EffectAnswer, points: pd.DataFrame, _: object) -> go.Figure:
    variable = answer.variables[answer.study.treatment]
    name = f"Share with {variable.name} {level_text(variable.levels[1])}" if variable.levels else variable.name
    figure = theme.new_figure(f"{name}, as far as the nudge decides it", _level_title(answer), height=HEIGHT)
    _scatter(figure, points)
    ends = points["x"].iloc[[0, -1]]
    slope = answer.found.response.coefficients.values[0] * level_scale(answer).factor
    line = points["y"].mean() + slope * (ends - points["x"].mean())
    return figure.add_scatter(x=ends, y=line, mode="lines", line=theme.line_style(0), name="The effect")


_FIGURES: dict[PlotKind, Callable[[EffectAnswer, pd.DataFrame, object], go.Figure]] = {
    "overlap": _overlap,
    "balance": _balance,
    "curve": _curve,
    "events": _events,
    "course": _course,
    "cutoff": _cutoff,
    "instrument": _instrument,
}
