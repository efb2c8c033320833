"""Widen a block's draws to what the rows support when they scatter unevenly, or are weighted, clustered or in a series.

The sandwich covariance is compared with the model's own, and in each direction where it is larger, the difference is
added to the draws as noise. So they are never narrower than the model's, and they keep their shape. All of it is
worked out in whitened directions, where the model's own covariance is the identity.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from pathmc_core.fit.scores import RowScores, all_scales, linearise
from pathmc_core.fit.serial import serial_noise
from pathmc_core.model.block import Block
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import group_sums, membership
from pathmc_core.stats.sandwich import MOST_CLUSTERS_FOR_CR2, carrying_df, cluster_leverages, cr1_factor, leverage_gains
from pathmc_core.stats.tiles import in_parallel
from pathmc_core.stats.widening import excess_noise, winsorised

MANY_LEVELS = 10
# The directions that are widened lean towards the largest clusters, so seem to rest on fewer than a coefficient
# does. With this factor, `benchmarks.defaults` covers at about the stated rate.
DF_FACTOR = 1.5
# A prior takes a little of even a lone row's fit, so a leverage from here up counts as full.
FULL_LEVERAGE = 0.95


@dataclass(frozen=True, eq=False)
class Meat:
    """The middle of the sandwich, with its degrees of freedom along any directions."""

    covariance: Floats
    df: Callable[[Floats], Floats | int]

    def excess(self, basis: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Noise that makes up what the model's own covariance lacks, within an orthonormal basis."""
        noise = excess_noise(basis.T @ self.covariance @ basis, lambda within: self.df(basis @ within), count, rng)
        return noise @ basis.T


def widen(block: Block, positions: Floats, rng: np.random.Generator) -> Floats:
    assert block.dependence is not None
    scales = all_scales(block, positions)
    centre = (positions * scales).mean(axis=0)
    typical = all_scales(block, centre[None])[0]
    found = linearise(block, centre / typical)
    free = [
        i for i in range(block.dense_size) if i >= len(block.hypers) or block.hypers[i].name not in block.scale_names
    ]
    values, vectors = np.linalg.eigh(found.information[np.ix_(free, free)])
    whiten = np.zeros((block.dense_size, len(free)))
    whiten[free] = vectors / np.sqrt(np.maximum(values, 0) + 1)

    rows = [each for tile in found.tiles for each in tile]
    count = len(positions)
    clusters, periods, series = block.dependence.clusters, block.dependence.periods, block.dependence.series
    meat = _row_meat(found.tiles, whiten) if clusters is None else _cluster_meat(rows, whiten, clusters)
    noise = np.zeros((count, len(free)))
    for basis in _subspaces(block, whiten):
        noise += meat.excess(basis, count, rng)
    if periods is not None:
        # The two ways of clustering are added. A two-way sandwich would take off what they share, so this errs wide.
        noise += _cluster_meat(rows, whiten, periods).excess(_between(rows, whiten, periods), count, rng)
    if series is not None:
        for part in block.parts:
            noise += serial_noise(part, [each for each in rows if each.part is part], whiten, series, count, rng)
    noise = winsorised(noise) @ whiten.T
    return positions + np.hstack([noise, -noise @ found.following.T]) * typical / scales


def _subspaces(block: Block, whiten: Floats) -> Iterator[Floats]:
    """Orthonormal bases: of the directions that only tell apart many levels, such as periods, and of the others.

    Each is widened by itself. The levels' share of the sandwich is mostly noise, which would spill onto the slopes.
    """
    # No mean depends on the size or the correlations of Gaussian noise, so those go with the levels.
    noise = {each.name for each in block.extras} if block.gaussian else set()
    noise |= {each.name for found in block.likelihoods if found.residuals for each in found.residuals.parameters}
    readings = [np.eye(len(block.scalars), block.dense_size)[[each.name not in noise for each in block.scalars]]]
    has_levels = False
    designs = {part.predictor: part.bound.design for part in block.parts}
    for each, at in block.places():
        terms = [term for term in each.predictor.terms for _ in range(term.width)]
        levels = [term.indicator and (term.added or term.width >= MANY_LEVELS) for term in terms]
        rows = each.root
        if any(levels) and each.predictor in designs:
            # The average of the predictor stands for the intercept, which belongs to one of the levels.
            others = [bool(term.factors) and not is_level for term, is_level in zip(terms, levels, strict=True)]
            rows = np.vstack([rows[others], designs[each.predictor].mean(axis=0) @ rows])
            has_levels = True
        readings.append(np.zeros((len(rows), block.dense_size)))
        readings[-1][:, at] = rows
    if not (has_levels or any(each.residuals for each in block.likelihoods)):
        yield np.eye(whiten.shape[1])
        return
    read = np.vstack(readings) @ whiten
    main = linalg.orth(read.T / (np.linalg.norm(read, axis=1) + 1e-300))
    yield from (main, linalg.null_space(main.T))


def _between(rows: list[RowScores], whiten: Floats, codes: Ints) -> Floats:
    """An orthonormal basis of the directions that are mostly learnt by comparing one group with another."""
    groups, weights = (
        np.concatenate([codes[each.places] for each in rows]),
        np.concatenate([each.curvature for each in rows]),
    )
    sums = membership(groups, int(codes.max()) + 1, weights) @ np.vstack([each.slopes for each in rows]) @ whiten
    shares, directions = np.linalg.eigh((sums.T / (np.bincount(groups, weights, len(sums)) + 1e-300)) @ sums)
    return directions[:, shares > 0.5]


def _row_meat(tiles: list[list[RowScores]], whiten: Floats) -> Meat:
    """The HC2 estimator."""

    def on_tile(tile: list[RowScores]) -> Floats:
        scores = []
        for each in tile:
            slopes = each.along(whiten)
            leverage = np.einsum("ij,ij->i", slopes, slopes) * each.curvature + each.unit_leverage
            scores.append(each.scores(whiten, slopes, leverage_gains(leverage, FULL_LEVERAGE)))
        if len(tile) == 1:
            return scores[0].T @ scores[0]
        # The equations of one row may scatter together.
        first = min(each.places.min() for each in tile)
        sums = np.zeros((max(each.places.max() for each in tile) + 1 - first, whiten.shape[1]))
        priors = [own for each, own in zip(tile, scores, strict=True) if each.part is None]
        for each, own in zip(tile, scores, strict=True):
            if each.part:
                sums[each.places - first] += own
        return sum((own.T @ own for own in priors), sums.T @ sums)

    count = sum(max(len(each.places) for each in tile) for tile in tiles)
    return Meat(sum(in_parallel(on_tile, tiles), np.zeros((whiten.shape[1],) * 2)), lambda _: count - 1)


def _cluster_meat(rows: list[RowScores], whiten: Floats, codes: Ints) -> Meat:
    clusters = np.concatenate([codes[each.places] for each in rows])
    count = int(codes.max()) + 1
    scores = np.zeros((count, whiten.shape[1]))
    for each in rows:
        groups, present = pd.factorize(codes[each.places])
        scores[present] += group_sums(each.scores(whiten, each.along(whiten)), groups)
    if count > MOST_CLUSTERS_FOR_CR2:
        return Meat(scores.T @ scores * cr1_factor(count, len(clusters), whiten.shape[1]), lambda _: count - 1)
    roots = np.vstack([each.along(whiten) * np.sqrt(each.curvature)[:, None] for each in rows])
    for cluster, (_, leverages, directions) in enumerate(cluster_leverages(roots, clusters)):
        scores[cluster] += (leverage_gains(leverages, FULL_LEVERAGE) - 1) * (directions @ scores[cluster]) @ directions
    return Meat(
        scores.T @ scores, lambda along: np.minimum(DF_FACTOR * carrying_df(roots @ along, clusters), count - 1)
    )
