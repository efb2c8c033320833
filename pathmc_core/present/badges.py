"""A verdict as the four badges that pages and the report show."""

from dataclasses import dataclass
from typing import Literal

from pathmc_core.present.glossary import explain
from pathmc_core.present.notes import say
from pathmc_core.trust.verdict import Estimator, Flag, Verdict

type Tone = Literal["yes", "no", "neutral"]

ESTIMATORS: dict[Estimator, str] = {
    "structural": "Structural model",
    "regression_adjustment": "Regression adjustment",
    "shape_free": "Shape-free estimate",
    "difference_in_differences": "Difference-in-differences",
    "synthetic_control": "Synthetic control",
    "time_series": "Time series",
    "group_by_period": "Group by period",
    "regression_discontinuity": "Regression discontinuity",
    "instrumental_variable": "Instrumental variable",
}


@dataclass(frozen=True)
class Badge:
    label: str
    tone: Tone
    # What the word means, and why this answer has or lacks it.
    meaning: str
    reason: str


def badges(verdict: Verdict) -> list[Badge]:
    label = "Two estimators" if verdict.joint else ESTIMATORS[verdict.estimator]
    return [
        _badge("interventional", verdict.interventional, "Descriptive", verdict),
        _badge("identifiable", verdict.identifiable, "Not identifiable", verdict),
        causal_badge(verdict),
        Badge(label, "neutral", explain("estimator"), say(verdict.method)),
    ]


def causal_badge(verdict: Verdict) -> Badge:
    return _badge("causal", verdict.causal, "Not causal", verdict)


def _badge(word: str, flag: Flag, otherwise: str, verdict: Verdict) -> Badge:
    # An answer that sets nothing claims nothing, so its lack of a badge is no warning.
    lacking: Tone = "no" if verdict.interventional.holds else "neutral"
    label = _undecided(word, verdict) if flag.holds is None else word.capitalize() if flag.holds else otherwise
    return Badge(label, "yes" if flag.holds else lacking, f"{word.capitalize()}: {explain(word)}", say(flag.note))


def _undecided(word: str, verdict: Verdict) -> str:
    if not verdict.interventional.holds:
        return "Nothing to identify"
    if verdict.identifiable.holds is not None or (word == "causal" and verdict.causal.concerns):
        return "In doubt"
    # Over time the diagram alone cannot settle it, as for a policy.
    return "Causal? Depends on assumptions" if word == "causal" else "Identification not proved"
