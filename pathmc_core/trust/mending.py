"""What lifts a doubt that rests on the shapes of a model's equations."""

from msgspec import structs

from pathmc_core.model.build import Model
from pathmc_core.model.recipe import Recipe
from pathmc_core.model.shaping import shaped
from pathmc_core.trust.roles import design_study


def mended(model: Model, treatment: str, outcome: str) -> Recipe:
    """The model with the shapes that the data call for, on the way from the treatment to the outcome.

    Where no term would help, the model stays as it is, and that effect is left to its design.
    """
    on_the_way = model.dag.descendants([treatment]) & model.dag.ancestors([outcome]) - {treatment} - model.dag.latent
    equations = [name for name in model.dag.order if name in on_the_way]
    recipe = shaped(model.recipe, model.sample.source, equations, treatment)
    if recipe != model.recipe or model.dag.lagged:
        return recipe
    return structs.replace(recipe, study=design_study(model, treatment, outcome))
