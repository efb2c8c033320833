"""A policy at 4,000 draws x 256 simulations x 40 units x 30 periods, against a plain NumPy loop over the draws.

`--error` measures only the Monte Carlo error of the posterior mean, as a share of the posterior sd.
"""

import resource
import sys
import time

import numpy as np

import pathmc_core as pathmc
from pathmc_core.data.examples.generated import greenhouse

SPEC = "stress ~ lag(stress) + lag(water) + heat\ngrowth ~ stress + water + stress:water"
UNITS, PERIODS, SIMULATIONS = 40, 30, 256


def timed(label, work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:32} {wall:7.2f} s  ({cpu:.2f} s of CPU)", flush=True)
    return result, np.array([wall, cpu])


def simulate(model, threshold=0.5, seed=7):
    policy = pathmc.TreatmentPolicy("rule", "water", pathmc.where(pathmc.previous("stress") > threshold, 1.0, 0.0))
    start = {"water": 0.0, "stress": 0.0}
    return model.do(policy=policy, simulate_over="time", horizon=PERIODS, initial=start, random_seed=seed)


def plain_loop(params, heat):
    """Mean growth, stress and water by draw and period."""
    rng, shape = np.random.default_rng(0), (SIMULATIONS, UNITS)
    means = np.empty((len(params["beta_stress"]), PERIODS, 3))
    for draw, (s, g) in enumerate(zip(params["beta_stress"], params["beta_growth"], strict=True)):
        stress, water = np.zeros((2, *shape))
        for period in range(PERIODS):
            action = np.where(stress > 0.5, 1.0, 0.0)
            stress = s[0] + s[1] * stress + s[2] * water + s[3] * heat[period]
            stress += params["sigma_stress"][draw] * rng.standard_normal(shape)
            water = action
            growth = g[0] + g[1] * stress + g[2] * water + g[3] * stress * water
            growth += params["sigma_growth"][draw] * rng.standard_normal(shape)
            means[draw, period] = growth.mean(), stress.mean(), water.mean()
    return means


def report_error(model, seeds=8):
    runs = [simulate(model, seed=seed) for seed in range(seeds)]
    for name in ("growth", "water"):
        # The initial state fixes the first period's water, so it has no spread.
        draws = np.array([run.draws(name)[:, 1:] for run in runs])
        shares = draws.mean(axis=1).std(axis=0, ddof=1) / draws[0].std(axis=0)
        print(f"{name}: Monte Carlo error of the posterior mean is at most {shares.max():.2%} of its sd in any period")


def main():
    data = greenhouse(UNITS, PERIODS).frame
    model = pathmc.model(SPEC, data, panel={"unit": "plant", "time": "time"})
    timed("fit", model.fit)
    if "--error" in sys.argv:
        report_error(model)
        return
    timed("first run, which compiles", lambda: simulate(model, 0.4))
    run, ours = timed("another threshold", lambda: simulate(model))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    heat = data.pivot_table("heat", "time", "plant").to_numpy()
    looped, theirs = timed("plain NumPy loop", lambda: plain_loop(model.subject.fit.params, heat))
    gaps = np.abs(run.mean("growth") - looped[..., 0].mean(axis=0)) / looped[..., 0].std(axis=0)
    print("{:.1f} times faster ({:.1f} by CPU time)".format(*theirs / ours), f"in at most {peak:.0f} MB")
    print(f"The two means of growth differ by at most {gaps.max():.1%} of the posterior sd")


if __name__ == "__main__":
    main()
