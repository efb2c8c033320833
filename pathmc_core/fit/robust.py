"""Widen a block's draws to what the rows support when they are clustered or weighted.

The sandwich covariance is compared with the model's own, and in each direction where it is larger, the difference is
added to the draws as noise. So they are never narrower than the model's, and they keep their shape.
"""

from dataclasses import dataclass

import numpy as np

from pathmc_core.fit.derivatives import RowDerivatives, row_derivatives
from pathmc_core.fit.linear import linear_form, unit_designs, unit_products
from pathmc_core.model.block import Block
from pathmc_core.model.likelihood import Likelihood, Part
from pathmc_core.model.ops import Params
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import membership

# Up to this many clusters, each one's score is corrected for its pull on the fit (the CR2 estimator).
FEW_CLUSTERS = 200
STEP = 1e-6


@dataclass(frozen=True)
class Rows:
    """Rows' scores, and roots of their information, over the dense entries."""

    scores: Floats
    roots: Floats
    clusters: Ints


def widen(block: Block, positions: Floats, rng: np.random.Generator) -> Floats:
    assert block.clusters is not None
    scales = _all_scales(block, positions)
    centre = (positions * scales).mean(axis=0)
    typical = _all_scales(block, centre[None])[0]
    centre /= typical
    information, rows, following = _linearise(block, centre)
    free = [
        i for i in range(block.dense_size) if i >= len(block.hypers) or block.hypers[i].name not in block.scale_names
    ]
    values, vectors = np.linalg.eigh(information[np.ix_(free, free)])
    whiten = np.zeros((block.dense_size, len(free)))
    whiten[free] = vectors / np.sqrt(np.maximum(values, 0) + 1)

    count = int(block.clusters.max()) + 1
    scores = _cluster_scores(rows, whiten, count)
    ratios, directions = np.linalg.eigh(scores.T @ scores)
    # With few clusters the sandwich is itself uncertain, which makes the draws a t.
    freedom = max(count - 1, 3)
    excess = np.maximum(ratios * freedom / rng.chisquare(freedom, (len(positions), 1)) - 1, 0)
    noise = (np.sqrt(excess) * rng.standard_normal(excess.shape)) @ (whiten @ directions).T
    return positions + np.hstack([noise, -noise @ following.T]) * typical / scales


def _all_scales(block: Block, positions: Floats) -> Floats:
    dense, units = block.scales(block.scalar_values(positions), len(positions))
    return np.hstack([dense, np.repeat(units, [effect.count for effect in block.units], axis=1)])


def _linearise(block: Block, centre: Floats) -> tuple[Floats, list[Rows], Floats]:
    """The information and the rows' scores once unit effects have followed the dense entries, and how they follow."""
    assert block.clusters is not None
    params, size = block.parameters(centre[None]), block.dense_size
    information, rows, following = np.zeros((size, size)), [], [np.zeros((0, size))]
    for likelihood in block.likelihoods:
        clusters = block.clusters[likelihood.rows]
        states = likelihood.states(params)
        for part, state, whole in zip(likelihood.parts, states, _slopes(block, likelihood, centre), strict=True):
            found, slopes = row_derivatives(block, part, state, centre, likelihood.weights), whole
            if part.predictor.units:
                slopes, priors = _absorb_units(block, likelihood, part, params, found, slopes, clusters)
                information += priors.roots.T @ priors.roots
                rows.append(priors)
                following.append(priors.roots)
            information += found.information(slopes)
            rows.append(
                Rows(found.scores(slopes), slopes * np.sqrt(np.maximum(found.curvature[0, 0], 0))[:, None], clusters)
            )
    return information, rows, np.vstack(following)


def _slopes(block: Block, likelihood: Likelihood, centre: Floats) -> list[Floats]:
    """How each part's predictor moves with each dense entry."""
    if block.linear and not likelihood.residuals:
        scales = _all_scales(block, centre[None])[0, : block.dense_size]
        return [linear_form(block, part)[0] * scales for part in likelihood.parts]
    moved = centre + STEP * np.eye(block.dense_size + 1, block.size, k=-1)
    return [(state["eta"][1:] - state["eta"][0]).T / STEP for state in likelihood.states(block.parameters(moved))]


def _absorb_units(
    block: Block,
    likelihood: Likelihood,
    part: Part,
    params: Params,
    found: RowDerivatives,
    slopes: Floats,
    clusters: Ints,
) -> tuple[Floats, Rows]:
    """The slopes less what the unit effects take up, and the effects' priors as one more row for each."""
    effects, curvature = part.predictor.units, np.maximum(found.curvature[0, 0], 0)
    spreads = [float(effect.spread(params).item()) for effect in effects]
    designs = [d * spread for d, spread in zip(unit_designs(block, likelihood, part).values(), spreads, strict=True)]
    own = np.array([[unit_products(a, b, curvature) for a in designs] for b in designs]).T + np.eye(len(effects))
    cross = np.stack([design @ (slopes * curvature[:, None]) for design in designs], axis=1)
    following = np.linalg.solve(own, cross).transpose(1, 0, 2)
    absorbed = slopes - sum(design.T @ share for design, share in zip(designs, following, strict=True))
    normals = np.concatenate([params[e.name][0] / spread for e, spread in zip(effects, spreads, strict=True)])
    homes = np.zeros(effects[0].count, np.intp)
    homes[likelihood.values[effects[0].unit].astype(np.intp)] = clusters
    roots = following.reshape(len(normals), -1)
    return absorbed, Rows(roots * normals[:, None], roots, np.tile(homes, len(effects)))


def _cluster_scores(rows: list[Rows], whiten: Floats, count: int) -> Floats:
    """(clusters, directions), in directions where the model's own covariance is the identity."""
    clusters = np.concatenate([each.clusters for each in rows])
    members = membership(clusters, count)
    scores = members @ np.vstack([each.scores for each in rows]) @ whiten
    if count > FEW_CLUSTERS:
        return scores * np.sqrt(len(clusters) / max(len(clusters) - whiten.shape[1], 1) * count / (count - 1))
    roots = np.vstack([each.roots for each in rows]) @ whiten
    for cluster, at in enumerate(np.split(members.indices, members.indptr[1:-1])):
        own = roots[at] if len(at) <= whiten.shape[1] else np.linalg.qr(roots[at], mode="r")
        _, sizes, directions = np.linalg.svd(own, full_matrices=False)
        # A direction that one cluster alone decides, such as its own level, says nothing about their scatter.
        gains = np.where(sizes**2 < 0.95, 1 / np.sqrt(np.maximum(1 - sizes**2, 0.05)), 0.0)
        scores[cluster] += (gains - 1) * (directions @ scores[cluster]) @ directions
    return scores
