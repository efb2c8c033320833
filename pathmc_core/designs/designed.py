"""A design's finding, with as much of its rows as later questions need."""

from dataclasses import dataclass, replace

import numpy as np

from pathmc_core.designs.cases import Cases
from pathmc_core.designs.findings import Found
from pathmc_core.designs.redundancy import set_aside_notices
from pathmc_core.designs.routes import cases_of, estimate
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.recipe import Study


@dataclass(frozen=True, eq=False)
class Designed:
    cases: Cases
    found: Found

    @classmethod
    def of(cls, cases: Cases, found: Found | None = None) -> "Designed":
        """By default, from the design that suits the cases. It may be kept, so their covariates are dropped."""
        found = found or estimate(cases)
        notices = (*found.notices, *cases.notices(), *set_aside_notices(cases, found))
        return cls(replace(cases, covariates=np.zeros((len(cases), 0))), replace(found, notices=notices))


@memoised
def designed_on(model: Model, study: Study) -> Designed:
    """On the model's table. Other values and comparisons of one study then cost nothing."""
    return Designed.of(cases_of(study, model.sample.source))
