"""Changes to a model that answer a failed check. Each is a function from a Recipe to a Recipe."""

from dataclasses import dataclass

from msgspec import structs

from pathmc_core.model.build import Model
from pathmc_core.model.catalog import priors_on_scale
from pathmc_core.model.families import FAMILIES
from pathmc_core.model.notice import Note
from pathmc_core.model.recipe import Recipe
from pathmc_core.model.sketch import Sketch
from pathmc_core.model.straight_line import ROWS, rivals_a_line
from pathmc_core.model.tails import tamed_by_a_log
from pathmc_core.spec.edit import make_curve, wrap_cause
from pathmc_core.spec.inspect import factor_text, labels
from pathmc_core.spec.nodes import Factor
from pathmc_core.spec.parser import parse_spec


@dataclass(frozen=True)
class Remedy:
    # What it does, and what the new variant is called.
    note: Note
    name: str
    outcome: str
    family: str | None = None
    curve: str | None = None
    logged: tuple[Factor, ...] = ()
    # Priors that would mean something else, or nothing, after the change.
    dropped_priors: tuple[str, ...] = ()

    def __call__(self, recipe: Recipe) -> Recipe:
        text = make_curve(recipe.spec, self.outcome, self.curve) if self.curve else recipe.spec
        for cause in self.logged:
            text = wrap_cause(text, self.outcome, cause, "log")
        return structs.replace(
            recipe,
            spec=text,
            families=recipe.families | ({self.outcome: self.family} if self.family else {}),
            priors={name: prior for name, prior in recipe.priors.items() if name not in self.dropped_priors},
        )


def other_family(model: Model, outcome: str, family: str) -> Remedy | None:
    """Under a log link, with the logarithms of long-tailed causes. None if a straight line predicts the mean better."""
    sketch = Sketch(model.plan, model.sample, outcome, ROWS)
    tamed = tamed_by_a_log(model.spec, outcome, sketch.sample, model.plan.families)
    for logged in dict.fromkeys([tuple(tamed) if FAMILIES[family].link == "log" else (), ()]):
        remedy = _family_remedy(model, outcome, family, logged)
        if rivals_a_line(sketch, FAMILIES[family], parse_spec(remedy(model.recipe).spec), [model.spec]):
            return remedy
    return None


def _family_remedy(model: Model, outcome: str, family: str, logged: tuple[Factor, ...]) -> Remedy:
    title = FAMILIES[family].title
    only_adds = FAMILIES[family].extends == model.plan.families[outcome].name
    dropped = set() if only_adds and not logged else priors_on_scale(model, outcome)
    if logged and not _has_gate(model, outcome):
        dropped |= {name for name in model.recipe.priors if name.startswith(f"gate({outcome}) ~")}
    return Remedy(
        Note("use_family", title=title, logged=[factor_text(each) for each in logged]),
        f"{outcome}: {title}",
        outcome,
        family,
        logged=logged,
        dropped_priors=_among_priors(model, dropped),
    )


def smooth_curve(model: Model, outcome: str, name: str) -> Remedy | None:
    """None if the variable has its curve already."""
    text = make_curve(model.recipe.spec, outcome, name)
    if text == model.recipe.spec:
        return None
    spec = parse_spec(text)
    lost = set(labels(model.spec)) - set(labels(spec))
    sides = (outcome, f"gate({outcome})") if not _has_gate(model, outcome) else (outcome,)
    lost |= {f"{side} ~ {shape.format(name)}" for side in sides for shape in ("{}", "log({})", "square({})")}
    return Remedy(
        Note("add_curve", cause=name),
        f"{outcome}: curve in {name}",
        outcome,
        curve=name,
        dropped_priors=_among_priors(model, lost),
    )


def _has_gate(model: Model, outcome: str) -> bool:
    return any(each.outcome == outcome and each.part == "gate" for each in model.spec.equations)


def _among_priors(model: Model, names: set[str]) -> tuple[str, ...]:
    return tuple(name for name in model.recipe.priors if name in names)
