"""A before-and-after study as a choice of columns, and the model that stands for it."""

from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from pathmc_core.data.structure import suggest_panel
from pathmc_core.errors import ModelError, SpecError
from pathmc_core.model.recipe import Panel, Pooling, Recipe
from pathmc_core.model.variables import kind_of
from pathmc_core.spec.inspect import quote_name
from pathmc_core.spec.nodes import Name
from pathmc_core.spec.parser import parse_spec


@dataclass(frozen=True)
class Study:
    outcome: str
    treatment: str
    unit: str
    time: str
    controls: tuple[str, ...] = ()

    def recipe(self, weights: str | None = None, cluster: str | None = None) -> Recipe:
        names = [self.outcome, self.treatment, self.unit, self.time, *self.controls]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ModelError(f"{twice[0]} is chosen twice. Give each column one role.")
        causes = " + ".join(map(quote_name, (self.treatment, *self.controls)))
        return Recipe(
            spec=f"# Each unit and each period also has a level of its own.\n{quote_name(self.outcome)} ~ {causes}\n",
            panel=Panel(unit=self.unit, time=self.time),
            pooling=Pooling(intercept="fixed", periods=True),
            weights=weights,
            cluster=cluster,
        )


def study_in(recipe: Recipe) -> Study | None:
    """The study that a recipe stands for, if it is one equation of plain columns on a panel."""
    if not (recipe.panel and recipe.panel.unit and recipe.panel.time):
        return None
    with suppress(SpecError):
        spec = parse_spec(recipe.spec)
        terms = [term.factors for equation in spec.equations for term in equation.terms]
        names = [factors[0].name for factors in terms if len(factors) == 1 and isinstance(factors[0], Name)]
        if len(spec.equations) == 1 and 0 < len(names) == len(terms):
            return Study(spec.equations[0].outcome, names[0], recipe.panel.unit, recipe.panel.time, tuple(names[1:]))
    return None


@dataclass(frozen=True)
class Candidates:
    """The columns that could fill each role, and the likeliest unit and period."""

    outcomes: list[str]
    treatments: list[str]
    unit: str | None
    time: str | None


def candidates(frame: pd.DataFrame) -> Candidates:
    """Treatments that change within a unit come first; columns of many values come first among the outcomes."""
    guess = suggest_panel(frame)
    unit, time = (guess.unit, guess.time) if guess else (None, None)
    counts = frame.nunique()
    two_valued = [name for name in frame.columns if counts[name] == 2]
    if unit and two_valued:
        changing = (frame.groupby(unit, observed=True)[two_valued].nunique() > 1).any()
        two_valued.sort(key=lambda name: (name in (unit, time), not changing[name]))
    numbers = [name for name in frame.columns if counts[name] > 1 and kind_of(frame[name]) == "number"]
    numbers.sort(key=lambda name: (name in (unit, time), counts[name] == 2))
    return Candidates(numbers, two_valued, unit, time)
