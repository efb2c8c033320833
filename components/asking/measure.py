"""What a question is about: an outcome, a part of it, a rating's answers, or a formula of two variables."""

from dataclasses import dataclass

import streamlit as st

from components import forms
from components.offered_values import combined, numeric_variables
from pathmc_core.model.build import Model
from pathmc_core.present.phrases import capitalised
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.question import Question
from pathmc_core.questions.ratings import Ratings, rating_parts
from pathmc_core.questions.slope import Slope

ITSELF, COMBINED = "The outcome itself", "Combined with another variable"
RATINGS = {"The share of each answer": False, "Each answer or higher": True}
OPERATORS = {"*": "times", "/": "divided by", "+": "plus", "-": "minus"}


@dataclass(frozen=True)
class Measure:
    # As a question takes it: a name, or a formula.
    outcome: str
    names: tuple[str, ...]
    part: str | None = None
    # None unless every answer of a rating is asked about.
    or_higher: bool | None = None

    @property
    def is_formula(self) -> bool:
        return len(self.names) > 1

    def causes(self, model: Model, *, direct: bool = False) -> list[str]:
        modelled = [name for name in self.names if name in model.dag.endogenous]
        return list(dict.fromkeys([*model.causes(modelled, direct=direct), *self.names[1:]]))

    def question(self, asked: Prediction | Contrast | Slope) -> Question:
        return asked if self.or_higher is None else Ratings(of=asked, or_higher=self.or_higher)


def pick_measure(model: Model, key: str) -> Measure:
    outcome = forms.pick_outcome(model, f"{key}-outcome")
    numbers = numeric_variables(model)
    parts = model.parts_of(outcome)
    others = [name for name in numbers if name != outcome and outcome in numbers]
    options = [ITSELF, *(RATINGS if rating_parts(model, outcome) else ()), *parts, *[COMBINED] * bool(others)]
    if len(options) == 1:
        return Measure(outcome, (outcome,))
    chosen = forms.choose(
        "What to measure",
        options,
        f"{key}-measure-{outcome}",
        words=lambda option: _part_words(parts[option], outcome) if option in parts else option,
        help="Combine two variables for an outcome such as revenue, which is price times quantity.",
    )
    if chosen != COMBINED:
        return Measure(outcome, (outcome,), chosen if chosen in parts else None, RATINGS.get(chosen))
    left, right = st.columns(2)
    with left:
        operator = forms.choose("Combined as", list(OPERATORS), f"{key}-operator", words=OPERATORS.__getitem__)
    with right:
        other = forms.choose("With", others, f"{key}-other")
    return Measure(combined(outcome, operator, other), (outcome, other))


def _part_words(words: str, outcome: str) -> str:
    return words if words.startswith(outcome) else capitalised(words)
