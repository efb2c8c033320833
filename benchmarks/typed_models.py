"""How well a typed model's badge is earned: wrong shapes should lose it, and right ones keep it.

python -m benchmarks.typed_models [TRIES]
"""

import sys

import numpy as np
from scipy.special import expit

import pathmc_core as pathmc
from benchmarks.studies import STUDIES, coin, table

# Straight lines are typed for these studies, in which they are wrong.
WRONG = ["rugged", "threefold", "small_curved", "lognormal", "diminishing", "sites", "drifting", "wandering_regions"]


def straight_line(name, rng):
    drawn = STUDIES[name][-1](rng)
    panel = {role: drawn.roles[role] for role in ("unit", "time") if role in drawn.roles}
    spec = " + ".join(["y ~ t", *drawn.roles.get("confounders", [])])
    return pathmc.model(spec, drawn.data, panel=panel or None), drawn.truth


def right_models(rng, rows=1200):
    """By title: the model, and the two values to compare."""
    z, e = rng.normal(size=(2, rows))
    t, dose = coin(rng, z), np.exp(0.5 * z + 0.7 * rng.normal(size=rows))
    m, counts = t + z + rng.normal(size=rows), rng.poisson(np.exp(0.4 * t + z))
    bought = 1 * (rng.random(rows) < expit(m - z))
    cases = {
        "Straight lines": ("y ~ t + z", table(t, t + z + e, z=z), None),
        "Straight lines in 80 rows": ("y ~ t + z", table(t, t + z + e, z=z)[:80], None),
        "The logarithm of a dose": ("y ~ log(t) + z", table(dose, 2 * np.log(dose) + z + e, z=z), None),
        "A count": ("y ~ t + z", table(t, counts, z=z), {"y": "poisson"}),
        "A mediator into a logit": ("m ~ t + z; y ~ m + z", table(t, bought, z=z, m=m), {"y": "bernoulli"}),
    }
    return {
        title: (pathmc.model(spec, data, families=families), (0, 1) if data.t.min() == 0 else (0.5, 2))
        for title, (spec, data, families) in cases.items()
    }


def effect(model, values=None):
    model.fit(draws=500)
    return model.ate("y", "t", values) if values or model.built.sample.variables["t"].levels else model.slopes("y", "t")


def main(tries="200"):
    streams = [np.random.default_rng([seed, 1]) for seed in range(int(tries))]
    print("| Straight lines typed for | The interval misses | Green and wrong |\n|---|---|---|")
    for name in WRONG:
        found = [(effect(model), truth) for model, truth in (straight_line(name, rng) for rng in streams)]
        missed = [result for result, truth in found if not result.hdi()[0] <= truth <= result.hdi()[1]]
        green = sum(result.causal for result in missed)
        print(f"| {STUDIES[name][1]} | {len(missed) / len(found):.0%} | {green / len(found):.0%} |", flush=True)
    doubted = {}
    for rng in streams:
        for title, (model, values) in right_models(rng).items():
            doubted.setdefault(title, []).append(not effect(model, values).causal)
    print("\n| A right model | In doubt |\n|---|---|")
    print("\n".join(f"| {title} | {np.mean(each):.1%} |" for title, each in doubted.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
