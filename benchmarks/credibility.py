"""How often right diagrams are doubted and wrong ones caught, and how well did() covers.

Usage: python -m benchmarks.credibility [runs]
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.trust.diagram import diagram_tests
from pathmc_core.trust.judge import judge
from tests.trust.made_up import TWO_WAY, fitted, rollout

SPEC = "x ~ z + g\nm ~ x\ny ~ m + z"


def world(kind, rng, direct, rows=600):
    """Data from SPEC, but for a `direct` arrow from x to y, and the options that go with them."""
    groups = np.arange(rows) % 30
    shared = rng.normal(size=(4, 30))[:, groups] * (kind in ("clustered", "fixed effects"))
    z, e1, e2, e3 = rng.normal(size=(4, rows)) + shared
    g = rng.choice(list("abcde"), rows, p=[0.5, 0.3, 0.12, 0.06, 0.02])
    x = 0.7 * z + (g == "b") + e1
    m = 0.7 * x + e2
    eta = 0.5 * m + 0.4 * z + direct * x
    y, options = {
        "linear": (eta + e3, {}),
        "curved, uneven noise": (eta + np.tanh(2 * m) + 0.3 * z**2 + e3 * np.exp(x / 2), {}),
        "rare yes or no": (1.0 * (rng.random(rows) < expit(eta - 3)), {"families": {"y": "bernoulli"}}),
        "counts": (rng.poisson(np.exp(eta / 2) * rng.gamma(1, 1, rows)), {"families": {"y": "negbinomial"}}),
        "hurdle": ((rng.random(rows) < expit(eta)) * np.exp(eta / 2 + e3), {"families": {"y": "hurdle_gamma"}}),
        "ratings": (np.digitize(eta + rng.logistic(size=rows), [-2, 0, 1]), {"families": {"y": "ordinal"}}),
        "weighted": (eta + e3, {"weights": "w"}),
        "clustered": (eta + e3, {"cluster": "site"}),
        "fixed effects": (eta + e3 + shared[1], {"panel": {"unit": "site"}, "pooling": "fixed"}),
    }[kind]
    return pd.DataFrame(
        {"z": z, "g": g, "x": x, "m": m, "y": y, "site": groups, "w": rng.lognormal(size=rows)}
    ), options


def diagrams(runs):
    print(f"{'600 rows':22} right: a claim fails, badge lost;  missing arrow: a claim fails, badge lost")
    kinds = ["linear", "curved, uneven noise", "rare yes or no", "counts", "hurdle", "ratings", "weighted"]
    for kind in [*kinds, "clustered", "fixed effects"]:
        rng, shares = np.random.default_rng(0), []
        for direct, count in ((0.0, runs), (0.4, runs // 4)):
            found = []
            for _ in range(count):
                data, options = world(kind, rng, direct)
                tests = diagram_tests(pathmc.model(SPEC, data=data, **options).built)
                found.append([bool(tests.failures), any(test.decisive for test in tests.tested)])
            shares += list(np.mean(found, axis=0))
        print(f"{kind:22}", *(f"{share:12.1%}" for share in shares))


def coverage(runs):
    designs = {
        "45 treated, 15 never": {},
        "no never-treated": {"starts": (3, 6, 9)},
        "3 treated, 30 never": {"starts": (4, 6, 8, *[np.inf] * 30), "each": 1},
        "2 treated, 3 never": {"starts": (6, 6, *[np.inf] * 3), "each": 1},
        "30 treated, 3 never": {"starts": (*[4, 8] * 15, *[np.inf] * 3), "each": 1},
    }
    for name, design in designs.items():
        found = []
        for seed in range(runs):
            data = rollout(**design, seed=seed)
            study = fitted("sales ~ loyalty", data, **TWO_WAY).did("sales", "loyalty")
            compared = (data["loyalty"] == 1) & (data.groupby("year")["loyalty"].transform("min") == 0)
            lower, upper = study.hdi()
            found.append([lower < data["effect"][compared].mean() < upper, study.pre_trend_p < 0.05, not study.causal])
        print("{:22} covers {:.1%}, pre-trend hinted {:.1%}, in doubt {:.1%}".format(name, *np.mean(found, axis=0)))


def cost():
    rng = np.random.default_rng(0)
    chain = "\n".join(f"v{i} ~ v{i - 1} + v{i - 2}" for i in range(2, 60))
    for spec, rows, width in [("v2 ~ v0 + v1\nv3 ~ v2 + v0", n, 4) for n in (1000, 10**6)] + [(chain, 20_000, 60)]:
        data = pd.DataFrame(rng.normal(size=(rows, width)).cumsum(axis=1)).add_prefix("v")
        subject, seconds = fitted(spec, data).subject, []
        for _ in range(2):
            start = time.process_time()
            judge(subject, [f"v{width - 1}"], ["v2"])
            seconds.append(time.process_time() - start)
        print(f"Badge on {rows:,} rows, {width} variables: {seconds[0]:.3f} s of CPU, then {seconds[1]:.3f} s")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    diagrams(count)
    coverage(count)
    cost()
