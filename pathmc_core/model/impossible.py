"""Priors that a log or logit link makes absurd, as when one is stated in the outcome's own units."""

import numpy as np

from pathmc_core.errors import ModelError
from pathmc_core.model.coefficients import Coefficients
from pathmc_core.model.families.base import Link
from pathmc_core.model.terms.base import Setting
from pathmc_core.stats.arrays import Floats

# How far a prior's typical value may put a row's predictor from the data. Samplers start there, and from further
# out they do not find their way back.
FARTHEST = {"log": 45.0, "logit": 300.0}
_READINGS = {
    "log": "a coefficient is the logarithm of a ratio: 0.1 is about 10% more for each unit",
    "logit": "a coefficient is the logarithm of an odds ratio: 0.7 doubles the odds for each unit",
}


def refuse_impossible_priors(coefficients: Coefficients, design: Floats, link: Link, setting: Setting) -> None:
    stated = [parameter.prior in setting.register.chosen.values() for _, parameter in coefficients.pinned]
    if link == "identity" or setting.register.is_fitted or not any(stated):
        return
    typical = np.array([parameter.value(np.zeros(1))[0] for _, parameter in coefficients.pinned])
    shifts = design @ coefficients.follow * typical
    distance = np.abs(design @ coefficients.constant + shifts.sum(axis=1) - setting.scale.centre).max()
    sizes = np.abs(shifts).max(axis=0)
    # A term with parameters inside has no column in the design.
    terms = [term for term in coefficients.predictor.terms for _ in range(term.width)]
    for i, (j, _) in enumerate(coefficients.pinned):
        if terms[j].parameters:
            sizes[i] = abs(typical[i]) * np.ptp(setting.typical(terms[j])) / 2
            distance += sizes[i]
    if not distance <= FARTHEST[link]:
        worst = int(np.argmax(np.where(stated, sizes, -1)))
        raise ModelError(
            f"The prior of '{coefficients.pinned[worst][1].name}' expects {coefficients.predictor.text} to be "
            f"impossibly far from the data in some rows. Under a {link} link {_READINGS[link]}. This prior's is "
            f"about {typical[worst]:.4g}. Make it smaller."
        )
