"""How often the default 94% interval covers the truth, and its median width: `python -m benchmarks.defaults [RUNS]`.

Words after the number of runs pick cases by name. Every true coefficient of x is given with its design.
"""

import sys

import numpy as np
import pandas as pd
from scipy import signal, special

import pathmc_core as pathmc

SERIES = {"panel": {"time": "time"}}
PANEL = {"panel": {"unit": "unit", "time": "time"}}


def family(name):
    return {"families": {"y": name}}


def wandering(rng, rows, rho):
    """Autocorrelated noise of variance 1."""
    shocks = rng.normal(size=rows) * np.r_[1, np.full(rows - 1, np.sqrt(1 - rho**2))]
    return signal.lfilter([1], [1, -rho], shocks)


def even_scatter(rng):
    x, z, e = rng.normal(size=(3, 200))
    return "y ~ b*x + z", {"x": x, "z": z, "y": x + z + e}, {}, 1


def right_logit(rng):
    x, z = rng.normal(size=(2, 300))
    return "y ~ b*x + z", {"x": x, "z": z, "y": 1 * (rng.logistic(size=300) < 0.5 * x + z)}, family("bernoulli"), 0.5


def small_noisy_arm(rng):
    x = 1.0 * (np.arange(300) < 30)
    return "y ~ b*x", {"x": x, "y": x + (1 + 2 * x) * rng.normal(size=300)}, {}, 1


def scatter_grows_with_x(rng):
    x = rng.gamma(3, 1, 300)
    return "y ~ b*x", {"x": x, "y": x + x * rng.normal(size=300)}, {}, 1


def overdispersed_binomial(rng):
    x = rng.normal(size=200)
    chance = special.expit(0.3 * x)
    y = rng.binomial(40, rng.beta(8 * chance, 8 * (1 - chance)))
    return "y ~ b*x + trials(n)", {"x": x, "y": y, "n": 40}, family("binomial"), 0.3


def instrument_with_uneven_scatter(rng):
    z, (hidden, a, e) = 1.0 * (np.arange(400) < 60), rng.normal(size=(3, 400))
    x = 3 * z + hidden + a
    return "x ~ z\ny ~ b*x\nx ~~ y", {"z": z, "x": x, "y": x + hidden + (1 + 3 * z) * e}, {}, 1


def _series(x, y, spec="y ~ b*x", **options):
    return spec, {"time": np.arange(len(x)), "x": x, "y": y}, SERIES | options, 0


def series_independent(rng):
    return _series(1.0 * (np.arange(100) >= 60), rng.normal(size=100))


def series_step(rng):
    return _series(1.0 * (np.arange(100) >= 60), wandering(rng, 100, 0.7))


def series_trend(rng):
    return _series(np.arange(100) / 100, wandering(rng, 100, 0.7))


def series_random_walks(rng):
    return _series(*rng.normal(size=(2, 100)).cumsum(axis=1))


def series_with_its_own_lag(rng):
    return _series(wandering(rng, 100, 0.7), wandering(rng, 100, 0.7), "y ~ b*x + lag(y)")


def series_of_counts(rng):
    y = rng.poisson(np.exp(3 + 0.4 * wandering(rng, 100, 0.7)))
    return _series(1.0 * (np.arange(100) >= 60), y, **family("poisson"))


def series_drift_under_noise(rng):
    return _series(1.0 * (np.arange(200) >= 120), wandering(rng, 200, 0.9) + rng.normal(size=200))


def _panel(rng, units, periods, *, lasting=0.0, shared=0.0):
    """x goes with each unit's level by `lasting`, and with each period's by `shared`."""
    unit, time = np.indices((units, periods)).reshape(2, -1)
    (level, between), (shock, tide) = rng.normal(size=(2, units)), rng.normal(size=(2, periods))
    x = (lasting * level + 0.95 * between)[unit] + 0.6 * rng.normal(size=len(unit)) + shared * (shock + tide)[time]
    y = x + level[unit] + shared * shock[time] + rng.normal(size=len(unit))
    return {"unit": unit, "time": time, "x": x, "y": y}


def panel_no_confounding(rng):
    return "y ~ b*x", _panel(rng, 40, 5), PANEL, 1


def panel_mild_unit_differences(rng):
    return "y ~ b*x", _panel(rng, 40, 5, lasting=0.3), PANEL, 1


def panel_mild_shared_shocks(rng):
    return "y ~ b*x", _panel(rng, 40, 20, lasting=1, shared=0.2), PANEL, 1


def panel_of_150_periods(rng):
    return "y ~ b*x", _panel(rng, 20, 150, lasting=1, shared=0.5), PANEL, 1


def panel_lagged_cause(rng):
    return "y ~ b*x + lag(x)", _panel(rng, 40, 6, lasting=1), PANEL, 1


def panel_same_cause_for_all(rng):
    unit, time = np.indices((30, 24)).reshape(2, -1)
    x, shock = rng.normal(size=(2, 24))[:, time]
    return "y ~ b*x", {"unit": unit, "time": time, "x": x, "y": x + 0.5 * shock + rng.normal(size=720)}, PANEL, 1


def assigned_whole(rng, sizes, treated):
    site = np.repeat(np.arange(len(sizes)), sizes)
    x = 1 * (rng.permutation(len(sizes)) < treated)[site]
    z, shock = rng.normal(size=(2, len(sizes)))[:, site]
    y = x + z + 0.6 * shock + rng.normal(size=len(site))
    return "y ~ b*x + z", {"site": site, "x": x, "z": z, "y": y}, {"cluster": "site"}, 1


def twelve_unequal_clusters(rng):
    return assigned_whole(rng, rng.integers(5, 120, 12), 4)


def sixty_clusters_of_skewed_size(rng):
    return assigned_whole(rng, np.ceil(rng.lognormal(2.5, 1.2, 60)).astype(int), 30)


CASES = (
    *(even_scatter, right_logit, small_noisy_arm, scatter_grows_with_x, overdispersed_binomial),
    *(instrument_with_uneven_scatter, twelve_unequal_clusters, sixty_clusters_of_skewed_size),
    *(series_independent, series_step, series_trend, series_random_walks, series_with_its_own_lag, series_of_counts),
    series_drift_under_noise,
    *(panel_no_confounding, panel_mild_unit_differences, panel_mild_shared_shocks, panel_of_150_periods),
    *(panel_lagged_cause, panel_same_cause_for_all),
)


def coverage(case, runs, **overrides):
    """The share of intervals that hold the truth, and their median width."""
    covered, widths = 0, []
    for seed in range(runs):
        spec, columns, options, truth = case(np.random.default_rng(seed))
        model = pathmc.model(spec, pd.DataFrame(columns), **options | overrides)
        low, high = np.quantile(model.fit(draws=500, chains=2).posterior["b"], [0.03, 0.97])
        covered += low < truth < high
        widths.append(high - low)
    return covered / runs, float(np.median(widths))


if __name__ == "__main__":
    runs, *words = sys.argv[1:] or ["300"]
    for case in CASES:
        if not words or any(word in case.__name__ for word in words):
            share, width = coverage(case, int(runs))
            print(f"{case.__name__:32} covers {share:6.1%}, width {width:.3f}", flush=True)
