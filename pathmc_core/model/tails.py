"""Causes with a long tail, which a log link would raise to an exponential."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pathmc_core.model.families.base import Family
from pathmc_core.model.sample import Sample
from pathmc_core.spec.inspect import bare_uses, variables
from pathmc_core.spec.nodes import Factor, Spec, Term
from pathmc_core.stats.arrays import Floats
from pathmc_core.thresholds import LONG_REACH, LONG_SKEW

LEAST_VALUES = 8


def skewness(values: Floats) -> float:
    centred = values - values.mean()
    return float(np.mean(centred * centred * centred) / (values.std() ** 3 + 1e-300))


def is_long_tailed(values: Floats) -> bool:
    far = np.abs(values - values.mean()).max() > LONG_REACH * values.std()
    return bool(far or abs(skewness(values)) > LONG_SKEW) and len(pd.unique(values)) >= LEAST_VALUES


def values_of(sample: Sample, factor: Factor) -> Floats:
    """Of a variable as it is, or lagged."""
    return sample.values[variables(factor)[0]]


def own_terms(spec: Spec, outcome: str) -> list[Term]:
    return [term for each in spec.equations if (each.outcome, each.part) == (outcome, "mean") for term in each.terms]


def raw_amounts(spec: Spec, outcome: str, sample: Sample) -> list[Factor]:
    """The measured numbers that enter the equation as they are, with an estimated coefficient."""
    found = (factor for term in own_terms(spec, outcome) if term.fixed is None for factor in bare_uses(term))
    measured = (factor for factor in dict.fromkeys(found) if variables(factor)[0] in sample.values)
    return [factor for factor in measured if sample.variables[variables(factor)[0][0]].kind == "number"]


def long_tailed(spec: Spec, outcome: str, sample: Sample) -> list[Factor]:
    return [factor for factor in raw_amounts(spec, outcome, sample) if is_long_tailed(values_of(sample, factor))]


def has_a_log(factor: Factor, sample: Sample, families: Mapping[str, Family]) -> bool:
    """Whether it is above zero in the data and, if it is modelled, in whatever its family can simulate."""
    name = variables(factor)[0][0]
    return bool(values_of(sample, factor).min() > 0) and (name not in families or families[name].is_positive)


def tamed_by_a_log(spec: Spec, outcome: str, sample: Sample, families: Mapping[str, Family]) -> list[Factor]:
    """The long-tailed causes whose logarithm has no long tail, and can stand wherever they do."""
    uses = Counter(term.label for each in spec.equations for term in each.terms if term.label)
    held = (term for term in own_terms(spec, outcome) if term.fixed is not None or uses[term.label or ""] > 1)
    tied = {factor for term in held for factor in bare_uses(term)}
    return [
        factor
        for factor in long_tailed(spec, outcome, sample)
        if factor not in tied
        and has_a_log(factor, sample, families)
        and not is_long_tailed(np.log(values_of(sample, factor)))
    ]
