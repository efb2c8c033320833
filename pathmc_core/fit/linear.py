"""A linear block's predictors as matrices over its dense entries, and sums of rows by unit."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pathmc_core.model.block import Block
from pathmc_core.model.likelihood import Likelihood, Part
from pathmc_core.stats.arrays import Floats


def linear_form(block: Block, part: Part) -> tuple[Floats, Floats]:
    """The predictor as (rows, dense entries) times the scaled position, plus an offset."""
    slopes, constant = linear_map(block, part)
    return part.bound.design @ slopes, part.bound.design @ constant


def linear_map(block: Block, part: Part) -> tuple[Floats, Floats]:
    """The same for the predictor's coefficients."""
    each, at = next(pair for pair in block.places() if pair[0].predictor is part.predictor)
    slopes = np.zeros((part.predictor.width, block.dense_size))
    constant = each.constant.copy()
    slopes[:, at] = each.root
    for follow, (_, parameter) in zip(each.follow.T, each.pinned, strict=True):
        slopes[:, block.scalars.index(parameter)] += follow * parameter.prior.arguments["sigma"]
        constant += follow * parameter.prior.arguments["mu"]
    return slopes, constant


def unit_designs(block: Block, likelihood: Likelihood, part: Part) -> dict[int, sparse.csr_array]:
    """The (units, rows) design of each of the part's unit effects, by its place among the block's."""
    rows = len(likelihood.rows)
    return {
        block.units.index(effect): effect.design(likelihood.values, rows).T.tocsr() for effect in part.predictor.units
    }


def unit_products(left: sparse.csr_array, right: sparse.csr_array, weights: Floats) -> Floats:
    """For each unit, the weighted sum over its rows of the product of two effects' multipliers."""
    return left.multiply(right) @ weights


def empty_unit_sums(block: Block, equations: int, width: int) -> Sequence[Floats]:
    count = block.units[0].count if block.units else 0
    effects = len(block.units)
    return np.zeros((count, effects, equations, width)), np.zeros((count, effects, effects))
