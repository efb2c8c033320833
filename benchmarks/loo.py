"""How long leave-one-out takes on long tables, and how far it lies from smoothing every row with ArviZ.

Run: python -m benchmarks.loo
"""

import time

import numpy as np
from scipy.special import logsumexp

from pathmc_core.checks.observed_rows import ObservedRows
from pathmc_core.fit.result import Fit
from pathmc_core.stats.posterior import arviz_arrays
from pathmc_core.stats.tiles import spans
from tests.checks.simulated import correct_case, fitted


def smoothing_every_row(fit: Fit) -> float:
    total = 0.0
    for tile in spans(fit.model.n_used, 500):
        scores = ObservedRows.of(fit.model, fit.params, np.arange(tile.start, tile.stop)).log_likelihood("y").T.copy()
        total += logsumexp(arviz_arrays().psislw(scores)[0] + scores, axis=1).sum()
    return total


def main() -> None:
    for family in ("gaussian", "bernoulli"):
        model = fitted(*correct_case(family, 20_000), family, draws=1000)
        started = time.perf_counter()
        ours = model.loo("y")["elpd"]
        between = time.perf_counter()
        full = smoothing_every_row(model.subject.fit)
        print(f"{family}, 20,000 rows: {ours:.2f} in {between - started:.2f} s", end="; ")
        print(f"every row smoothed: {full:.2f} in {time.perf_counter() - between:.2f} s")


if __name__ == "__main__":
    main()
