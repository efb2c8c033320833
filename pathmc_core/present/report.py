"""The report: one HTML file that loads nothing, with the findings first and the methods last."""

import json
from base64 import b64encode
from dataclasses import dataclass
from datetime import date
from functools import cache
from hashlib import sha256
from importlib.resources import files

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from pathmc_core.data.kinds import kind_lines
from pathmc_core.data.table import Receipt
from pathmc_core.fit.result import Fit
from pathmc_core.graph.draw import dag_dot, dag_svg
from pathmc_core.present import methods
from pathmc_core.present.badges import badges, causal_badge
from pathmc_core.present.escape import isolated
from pathmc_core.present.glossary import explain
from pathmc_core.present.notes import say
from pathmc_core.present.presentation import Presentation, Remark
from pathmc_core.present.tables import cell_text, readable
from pathmc_core.present.theme import PLOT_CONFIG


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """A pinned answer. One that cannot be given has `answered` false, and the reason as its only sentence."""

    presentation: Presentation
    variant: str
    note: str = ""
    answered: bool = True
    # That of its threshold; None if a threshold would make no difference.
    unit: str | None = None
    # A few words for each reason not to rely on it, such as "Failed diagnostics".
    marks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel:
    name: str
    fit: Fit
    # None if the file can no longer be read as it was.
    receipt: Receipt | None
    notices: tuple[Remark, ...] = ()
    # What the predictive check found, for each outcome.
    misfits: dict[str, list[str]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Contents:
    title: str
    notes: str
    made_on: date
    findings: tuple[Finding, ...]
    # Those that the findings come from.
    models: tuple[FittedModel, ...]
    variants: pd.DataFrame
    # How well the fitted variants predict, for each outcome that they model differently.
    rankings: tuple[Presentation, ...]
    versions: dict[str, str]

    def assumptions(self, variant: str) -> list[str]:
        verdicts = (finding.presentation.verdict for finding in self.findings if finding.variant == variant)
        return list(dict.fromkeys(say(each) for verdict in verdicts if verdict for each in verdict.assumed))


def render_report(contents: Contents) -> str:
    has_figures = any(finding.presentation.figures for finding in contents.findings)
    scripts = _scripts() if has_figures else {}
    return _environment().get_template("report.html").render(report=contents, scripts=scripts)


def template_text(name: str) -> str:
    return (files("pathmc_core.present") / "templates" / name).read_text(encoding="utf-8")


@cache
def _scripts() -> dict[str, Markup]:
    """By their hashes, which is how the page's security policy admits these and nothing else."""
    texts = [get_plotlyjs(), template_text("save_figure.js") + template_text("report.js")]
    return {b64encode(sha256(text.encode()).digest()).decode(): Markup(text) for text in texts}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pathmc_core.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: isolated(value) if type(value) is str else value,
    )
    environment.globals |= {
        "badges": badges,
        "causal_badge": causal_badge,
        "explain": explain,
        "methods": methods,
        "kind_lines": kind_lines,
        "dag_dot": dag_dot,
    }
    environment.filters |= {
        "say": say,
        "cell": cell_text,
        "readable": readable,
        "plot": lambda figure: json.loads(figure.to_json()) | {"config": PLOT_CONFIG},
        # Graphviz escapes the text that it draws.
        "svg": lambda dot: Markup(dag_svg(dot)),
    }
    return environment
