"""Independence Metropolis with every proposal scored in one batch, and the gate that its result must pass."""

from typing import Protocol

import numpy as np

from pathmc_core.fit import quadrature
from pathmc_core.fit.collapsed import Collapsed
from pathmc_core.fit.diagnostics import LARGEST_RHAT, BlockReport, worst_mixing
from pathmc_core.fit.laplace import Laplace, NoSingleMode
from pathmc_core.fit.mixture import efficiency, normalised
from pathmc_core.fit.settings import FitSettings, Progress
from pathmc_core.model.block import Block
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.intervals import arviz_arrays
from pathmc_core.stats.tiles import spans

LEAST_ACCEPTANCE = 0.5
LARGEST_PARETO_K = 0.5
# Pareto's k reads the shape of the largest weights however alike they are. Under this many means, none matters.
HARMLESS_WEIGHT = 4.0
WARM_UP = 20
PILOT = 400
# Rows x proposals between two reports of progress.
BATCH_CELLS = 100_000_000
# All entries of a draw move or stay together, so a few of each vector speak for the rest.
ENTRIES_CHECKED = 4


class Unsound(Exception):
    """The bulk sampler cannot vouch for this block. The message says why."""


class Proposer(Protocol):
    def propose(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Points, and the log of the posterior's density over the proposal's at each."""

    def learn(self, points: Floats, log_weights: Floats, rng: np.random.Generator) -> None:
        """Improve the proposal from what it proposed."""

    def complete(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Whole positions from accepted points."""


def obstacle(block: Block) -> str | None:
    """Why this kind of block needs NUTS, if it does."""
    if not block.linear:
        return "it has a latent variable, an estimated transform or a coefficient whose prior is not normal"
    if not block.gaussian and any(each.residuals for each in block.likelihoods):
        return "it ties correlated residuals to an outcome that is not Gaussian"
    return None


def sample_in_bulk(
    block: Block, settings: FitSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Floats, BlockReport]:
    """Positions, chain after chain. Raises Unsound rather than return draws that failed the gate."""
    if reason := obstacle(block):
        raise Unsound(reason)
    try:
        with np.errstate(all="ignore"):
            if block.gaussian:
                return _run(Collapsed(block, rng), block, settings, rng, progress)
            laplace = Laplace(block, rng)
            if not quadrature.suits(block) or efficiency(laplace.propose(PILOT, rng)[1]) > 0.6:
                return _run(laplace, block, settings, rng, progress)
            return _run(quadrature.Quadrature(laplace, rng), block, settings, rng, progress)
    except (NoSingleMode, np.linalg.LinAlgError) as error:
        raise Unsound("its posterior has no single clear peak") from error


def _run(
    proposer: Proposer, block: Block, settings: FitSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Floats, BlockReport]:
    """A run that fails the gate teaches the proposer, for another with more proposals for each draw."""
    # Proposals for a Gaussian block's few scales are cheap, and each lesson adds to the last.
    *lessons, last = (1, 2, 3, 3) if block.gaussian else (1, 3)
    for thin in lessons:
        points, log_weights = _propose(proposer, block, settings, thin, rng, progress)
        try:
            return _gate(proposer, block, settings, thin, points, log_weights, rng)
        except Unsound:
            proposer.learn(points, log_weights, rng)
    return _gate(proposer, block, settings, last, *_propose(proposer, block, settings, last, rng, progress), rng)


def _propose(
    proposer: Proposer, block: Block, settings: FitSettings, thin: int, rng: np.random.Generator, progress: Progress
) -> tuple[Floats, Floats]:
    count = max(settings.chains * (WARM_UP + thin * settings.draws), 4 * PILOT)
    rows = 1 if block.gaussian else sum(len(each.compact.rows) for each in block.likelihoods)
    batches = [proposer.propose(PILOT, rng)]
    if efficiency(batches[0][1]) < 0.05:
        raise Unsound("its posterior is far from bell-shaped")
    for at in spans(count - PILOT, BATCH_CELLS // rows):
        progress((PILOT + at.start) / count, "Drawing")
        batches.append(proposer.propose(at.stop - at.start, rng))
    points, log_weights = map(np.concatenate, zip(*batches, strict=True))
    return points, log_weights


def _gate(
    proposer: Proposer,
    block: Block,
    settings: FitSettings,
    thin: int,
    points: Floats,
    log_weights: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, BlockReport]:
    length = WARM_UP + thin * settings.draws
    visited = _accept(log_weights[: settings.chains * length].reshape(settings.chains, length), rng)
    acceptance, pareto_k = float(np.mean(np.diff(visited) != 0)), _pareto_k(log_weights)
    if acceptance < LEAST_ACCEPTANCE:
        raise Unsound(f"its posterior is not bell-shaped enough ({int(100 * acceptance)}% of proposals were accepted)")
    if not (pareto_k < LARGEST_PARETO_K or normalised(log_weights).max() * len(points) < HARMLESS_WEIGHT):
        raise Unsound(f"its posterior has long tails (Pareto k {pareto_k:.2f})")
    positions = proposer.complete(points[visited[:, WARM_UP::thin].ravel()], rng)
    mixing = worst_mixing(block.parameters(positions), settings.chains, ENTRIES_CHECKED)
    # R-hat is itself noisy in a short run.
    rhat_limit = max(LARGEST_RHAT, 1 + 20 / len(positions), 1 + 5 / settings.draws)
    if not (mixing.rhat <= rhat_limit and min(mixing.ess_bulk, 2 * mixing.ess_tail) >= len(positions) / 4):
        raise Unsound("its quick draws did not mix well")
    pareto = pareto_k if np.isfinite(pareto_k) else None
    return positions, BlockReport(
        name=block.name, sampler="bulk", mixing=mixing, acceptance=acceptance, pareto_k=pareto
    )


def _accept(log_weights: Floats, rng: np.random.Generator) -> Ints:
    """The proposal at which each chain stands after each step, as an index into all of them."""
    bars = (log_weights - np.log(rng.random(log_weights.shape))).ravel().tolist()
    weights, length = log_weights.ravel().tolist(), log_weights.shape[1]
    visited, current = [], 0
    for index, bar in enumerate(bars):
        if index % length == 0 or bar > weights[current]:
            current = index
        visited.append(current)
    return np.reshape(visited, log_weights.shape)


def _pareto_k(log_weights: Floats) -> float:
    finite = log_weights[np.isfinite(log_weights)]
    # ArviZ's array-level psislw negates its input.
    return float(arviz_arrays().psislw(-finite)[1]) if np.ptp(finite) > 1e-9 else 0.0
