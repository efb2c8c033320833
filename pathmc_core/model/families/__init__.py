"""The outcome families. A new one is a file here and an entry in FAMILIES."""

from pathmc_core.model.families.base import Family
from pathmc_core.model.families.bernoulli import Bernoulli
from pathmc_core.model.families.binomial import Binomial
from pathmc_core.model.families.gamma import Gamma
from pathmc_core.model.families.gaussian import Gaussian
from pathmc_core.model.families.hurdle_gamma import HurdleGamma
from pathmc_core.model.families.lognormal import LogNormal
from pathmc_core.model.families.negbinomial import NegativeBinomial
from pathmc_core.model.families.ordinal import Ordinal
from pathmc_core.model.families.poisson import Poisson
from pathmc_core.model.families.studentt import StudentT

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        StudentT(),
        Bernoulli(),
        Poisson(),
        NegativeBinomial(),
        Gamma(),
        LogNormal(),
        HurdleGamma(),
        Ordinal(),
        Binomial(),
    )
}
