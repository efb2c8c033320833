"""Fit a model block by block: from the cache, in bulk where that is sound, and otherwise with NUTS."""

import time
from hashlib import sha256

import numpy as np
from msgspec import structs

from pathmc_core.errors import ModelError, unknown
from pathmc_core.fit.bulk import Unsound, obstacle, sample_in_bulk
from pathmc_core.fit.cache import BlockCache, BlockDraws, MemoryCache
from pathmc_core.fit.nuts import sample_with_nuts
from pathmc_core.fit.result import Fit
from pathmc_core.fit.robust import widen
from pathmc_core.fit.settings import FitSettings, Progress
from pathmc_core.model.block import Block
from pathmc_core.model.build import Model

MOST_DRAWS = 200_000
MOST_STORED_NUMBERS = 400_000_000
# A larger block does not keep its draws twice, and is fitted again when they are needed as they were before widening.
MOST_PLAIN_NUMBERS = 10_000_000
# Rough counts of operations that take about a second on a laptop.
QUICK_WORK = 300_000_000

_default_cache = MemoryCache()


class NeedsSlowSampler(Exception):
    """A fit that was to be quick turned out to need NUTS."""


def fit_model(
    model: Model,
    settings: FitSettings = FitSettings(),
    *,
    progress: Progress | None = None,
    cache: BlockCache | None = None,
    quick_only: bool = False,
) -> Fit:
    _check(model, settings)
    started = time.perf_counter()
    cache = _default_cache if cache is None else cache
    fitted = []
    for done, block in enumerate(model.blocks):

        def report(share: float, words: str, done: int = done, block: Block = block) -> None:
            if progress:
                progress((done + share) / len(model.blocks), f"{words}: {block.name}")

        key = sha256(f"{block.key} {settings}".encode()).hexdigest()
        if packed := cache.get(key):
            fitted.append(BlockDraws.from_bytes(packed))
            continue
        report(0.0, "Starting")
        # Seeded by content, so blocks have independent streams and an edit leaves the others' draws as they were.
        fitted.append(_fit_block(block, settings, np.random.default_rng(int(key, 16)), report, quick_only))
        cache.put(key, fitted[-1].to_bytes())
    return Fit.from_blocks(model, settings, fitted, time.perf_counter() - started)


def is_quick(model: Model, settings: FitSettings) -> bool:
    """Whether the fit can be expected within a second or two."""
    if settings.sampler == "nuts" or any(map(obstacle, model.blocks)):
        return False
    return sum(_work(block, settings.draws * settings.chains) for block in model.blocks) < QUICK_WORK


def _work(block: Block, draws: int) -> float:
    rows = sum(len(each.rows) for each in block.likelihoods)
    dense = block.dense_size
    for_each_draw = 20 * block.size + (dense**3 / 5 if block.scale_names or block.units else dense**2 / 20)
    return rows * dense**2 / 10 + draws * (for_each_draw + (0 if block.gaussian else rows * (1 + dense / 50)))


def _fit_block(
    block: Block, settings: FitSettings, rng: np.random.Generator, progress: Progress, quick_only: bool
) -> BlockDraws:
    positions = None
    reason = None
    diverging = np.zeros(settings.chains * settings.draws, bool)
    if settings.sampler == "auto":
        try:
            positions, report = sample_in_bulk(block, settings, rng, progress)
        except Unsound as error:
            reason = error.reason
    if positions is None:
        if quick_only:
            raise NeedsSlowSampler(reason)
        positions, diverging, report = sample_with_nuts(block, settings, rng, progress, reason)
    log_prior = block.stated_log_prior(positions)
    if block.dependence is None:
        return BlockDraws(report, block.parameters(positions), {}, log_prior, diverging)
    plain = block.parameters(positions) if positions.size <= MOST_PLAIN_NUMBERS else {}
    widened = block.parameters(widen(block, positions, rng))
    return BlockDraws(structs.replace(report, widened=True), widened, plain, log_prior, diverging)


def _check(model: Model, settings: FitSettings) -> None:
    if settings.sampler not in ("auto", "nuts"):
        raise ModelError(unknown("sampler", settings.sampler, ("auto", "nuts")))
    for name, value, least in (
        ("draws", settings.draws, 20),
        ("chains", settings.chains, 1),
        ("seed", settings.seed, 0),
    ):
        if not isinstance(value, int) or value < least:
            raise ModelError(f"The {name} must be a whole number from {least} up, not {value!r}.")
    most = min(MOST_DRAWS, MOST_STORED_NUMBERS // sum(block.size for block in model.blocks))
    if settings.draws * settings.chains > most:
        raise ModelError(f"This model can keep at most {most:,} draws over all chains. Ask for fewer.")
