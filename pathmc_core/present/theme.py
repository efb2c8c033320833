"""One look for every figure, on the pages and in the report, in light and in dark."""

import textwrap
from typing import Any

import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from pathmc_core.present.escape import escape_plotly

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"
GREY = "#7F8A96"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY)
# Each series also gets a dash and a symbol of its own, so that colour never carries meaning alone.
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star", "cross")
HEIGHT = 380
PERCENT_FORMAT = ",.2~%"

PLOT_CONFIG: dict[str, Any] = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "modeBarButtonsToRemove": ["toImage", "select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def line_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "dash": DASHES[index % len(DASHES)], "width": 2.5}


def marker_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "symbol": SYMBOLS[index % len(SYMBOLS)], "size": 11}


def translucent(hex_colour: str, opacity: float) -> str:
    red, green, blue = hex_to_rgb(hex_colour)
    return f"rgba({red},{green},{blue},{opacity})"


def new_figure(x_title: str = "", y_title: str = "", *, height: int = HEIGHT) -> go.Figure:
    """An empty figure. The titles are plain text. The page's theme gives the text its colour."""
    axis = {
        "automargin": True,
        "gridcolor": translucent(GREY, 0.2),
        "zeroline": False,
        "exponentformat": "none",
        "ticklabelstandoff": 5,
        "title": {"standoff": 10, "font": {"size": 13}},
    }
    font = {"family": "system-ui, sans-serif", "size": 13, "color": "#1D2733"}
    return go.Figure(
        layout={
            "template": {"layout": {"font": font, "colorway": COLOURS, "xaxis": axis, "yaxis": axis}},
            "height": height,
            "margin": {"l": 10, "r": 16, "t": 30, "b": 10},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "top", "yref": "container"},
            "xaxis": {"title": {"text": wrapped(x_title, 70)}},
            "yaxis": {"title": {"text": wrapped(y_title, height // 9)}},
        }
    )


def wrapped(text: object, width: int) -> str:
    """Plain text, escaped and broken into lines so that it is not clipped."""
    return "<br>".join(map(escape_plotly, textwrap.wrap(str(text), width, max_lines=3, placeholder="…")))
