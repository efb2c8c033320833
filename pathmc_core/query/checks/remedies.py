"""Changes to a model that answer a failed check. Each is a function from a Recipe to a Recipe."""

from dataclasses import dataclass

from msgspec import structs

from pathmc_core.model.build import Model
from pathmc_core.model.catalog import quantities
from pathmc_core.model.recipe import Recipe
from pathmc_core.spec.edit import make_curve
from pathmc_core.spec.inspect import labels
from pathmc_core.spec.parser import parse_spec

FAMILY_WORDS = {
    "bernoulli": "yes-or-no",
    "gamma": "gamma",
    "hurdle_gamma": "hurdle-gamma",
    "lognormal": "lognormal",
    "negbinomial": "negative binomial",
    "ordinal": "ordinal",
    "studentt": "Student-t",
}


@dataclass(frozen=True)
class Remedy:
    # What the button says, and what the new variant is called.
    action: str
    name: str
    outcome: str
    family: str | None = None
    curve: str | None = None
    # Priors that would mean something else, or nothing, after the change.
    dropped_priors: tuple[str, ...] = ()

    def __call__(self, recipe: Recipe) -> Recipe:
        return structs.replace(
            recipe,
            spec=make_curve(recipe.spec, self.outcome, self.curve) if self.curve else recipe.spec,
            families=recipe.families | ({self.outcome: self.family} if self.family else {}),
            priors={name: prior for name, prior in recipe.priors.items() if name not in self.dropped_priors},
        )


def other_family(model: Model, outcome: str, family: str) -> Remedy:
    words = FAMILY_WORDS[family]
    only_adds = (model.plan.families[outcome], family) in {("gaussian", "studentt"), ("poisson", "negbinomial")}
    dropped = set() if only_adds else {*model.outcomes[outcome].extras.values(), *_prior_names(model, outcome)}
    return Remedy(
        f"Use the {words} family", f"{outcome}: {words}", outcome, family, dropped_priors=_among_priors(model, dropped)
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
        f"Let {name} have a curve",
        f"{outcome}: curve in {name}",
        outcome,
        curve=name,
        dropped_priors=_among_priors(model, lost),
    )


def _has_gate(model: Model, outcome: str) -> bool:
    return any(each.outcome == outcome and each.part == "gate" for each in model.spec.equations)


def _prior_names(model: Model, outcome: str) -> set[str]:
    """Every name under which a prior on the scale of the outcome's predictor can be set."""
    predictor = model.outcomes[outcome].predictors["eta"]
    own = [each for each in quantities(model) if each.predictor == predictor.text]
    scales = [p for term in predictor.terms for basis in term.bases for p in basis.scale_parameters[:1]]
    names = {name for each in own for name in (each.name, each.label) if name}
    names |= {f"{predictor.text} ~ {term.text}" for term in predictor.terms} | {p.name for p in scales}
    return names | {effect.scale.name for effect in predictor.units if not isinstance(effect.scale, float)}


def _among_priors(model: Model, names: set[str]) -> tuple[str, ...]:
    return tuple(name for name in model.recipe.priors if name in names)
