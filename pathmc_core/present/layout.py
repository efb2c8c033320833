"""The figure and the table of an answer with any number of cells."""

import pandas as pd
import plotly.graph_objects as go

from pathmc_core.errors import QueryError
from pathmc_core.present import theme
from pathmc_core.present.dates import shown
from pathmc_core.present.figures import add_reference, band_figure, draws_figure, forest_figure
from pathmc_core.present.scales import Scale
from pathmc_core.present.words import value_text
from pathmc_core.questions.described import Described

MOST_PANELS = 24


def is_curve(answer: Described) -> bool:
    """Whether the first column of the cells runs along a number."""
    name, values = next(iter(answer.asked.over.grid.items()), ("", ()))
    variable = answer.variables.get(name)
    return len(values) > 1 and not isinstance(values[0], str) and not (variable and variable.levels)


def answer_figure(answer: Described, scale: Scale, title: str, threshold: float | None) -> go.Figure:
    """The draws of a lone number, a forest of a few, or curves by colour and panel."""
    cells = answer.cells
    draws = scale.draws(answer)
    title = scale.titled(title)
    if cells.columns.empty:
        figure = draws_figure(draws[:, 0], x_title=title, reference=scale.null)
    elif cells.shape[1] == 1 and not answer.asked.over.grid:
        name = cells.columns[0]
        figure = forest_figure(cells[name], draws, x_title=title, y_title=name, reference=scale.null)
    else:
        return _marked(_curves(answer, scale, title), "y", scale, threshold)
    return _marked(figure, "x", scale, threshold)


def answer_table(answer: Described, scale: Scale, threshold: float | None) -> pd.DataFrame:
    table = scale.table(answer.cells, scale.draws(answer), threshold)
    outside = answer.extrapolated
    return table.assign(**{"Outside the data": outside}) if outside is not None and outside.any() else table


def _curves(answer: Described, scale: Scale, title: str) -> go.Figure:
    roles = _roles(answer, answer.cells)
    if "panel" in roles and roles["panel"].nunique() > MOST_PANELS:
        raise QueryError(f"That is more than {MOST_PANELS} panels. Choose a variable with fewer values for them.")
    x = roles.pop("x")
    dots = None
    if seen := answer.observed:
        dots = pd.DataFrame(_roles(answer, seen.cells) | {"y": scale.factor * seen.means, "rows": seen.counts})
    variable = answer.variables.get(str(x.name))
    return band_figure(
        x,
        scale.draws(answer),
        x_title=str(x.name),
        y_title=title,
        colour=roles.get("colour"),
        panel=roles.get("panel"),
        reference=scale.null,
        inside=(shown(variable, variable.low), shown(variable, variable.high)) if variable else None,
        dots=dots,
    )


def _roles(answer: Described, cells: pd.DataFrame) -> dict[str, pd.Series]:
    """The first column is the x axis, the second the colour, and the rest make the panels."""
    texts = cells.map(value_text)
    roles = {"x": (cells if is_curve(answer) else texts).iloc[:, 0]}
    if cells.shape[1] > 1:
        roles["colour"] = texts.iloc[:, 1]
    if cells.shape[1] > 2:
        roles["panel"] = texts.iloc[:, 2:].agg(", ".join, axis=1).rename(", ".join(cells.columns[2:]))
    return roles


def _marked(figure: go.Figure, axis: str, scale: Scale, threshold: float | None) -> go.Figure:
    if scale.unit == "%":
        (figure.update_xaxes if axis == "x" else figure.update_yaxes)(ticksuffix="%")
    if threshold is not None:
        for panel in range(len({trace.xaxis for trace in figure.data})):
            add_reference(figure, axis, threshold, "threshold", panel)
        figure.update_shapes({"line": {"color": theme.RED, "dash": "dot"}}, {"name": "threshold"})
    return figure
