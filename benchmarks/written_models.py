"""Coverage of a shaped model's own effect, how often straight lines are left alone, and the time that shaping takes.

Run: python -m benchmarks.written_models [studies]
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.model.recipe import Recipe
from pathmc_core.model.shaping import shaped
from pathmc_core.model.suggest import suggest_family

ROWS = 2000


def flip(rng, log_odds):
    return 1 * (rng.random(len(log_odds)) < expit(log_odds))


def straight_lines(rng):
    a, b, c, e = rng.normal(size=(4, ROWS))
    t = flip(rng, 0.7 * a - 0.4 * b)
    return {"t": t, "a": a, "b": b, "c": c, "y": 0.5 * t + a + b + e}, 0.5


def a_peak(rng):
    hours = rng.uniform(0, 12, ROWS)
    peak = np.exp(-((hours - 7) ** 2) / 6)
    t = flip(rng, 2 * peak - 1)
    return {"t": t, "hours": hours, "y": t + 3 * peak + rng.normal(size=ROWS)}, 1.0


def diminishing_returns(rng):
    staff = rng.lognormal(3, 1.2, ROWS)
    t = np.log(staff) + rng.normal(size=ROWS)
    return {"t": t, "staff": staff, "y": 0.5 * t + 2 * np.log(staff) + rng.normal(size=ROWS)}, 0.5


def two_causes_together(rng):
    a, b, e = rng.normal(size=(3, ROWS))
    both = a * expit(2 * b)
    t = flip(rng, 1.2 * both)
    return {"t": t, "a": a, "b": b, "y": t + 2 * both + e}, 1.0


def an_effect_that_varies(rng):
    plan = rng.integers(0, 3, ROWS)
    t, gain = flip(rng, np.array([0.0, -1, -2.5])[plan]), np.array([0.0, 1, 3])[plan]
    columns = {"t": t, "plan": np.array(["free", "plus", "pro"])[plan]}
    return columns | {"y": plan + t * gain + rng.normal(0, 2, ROWS)}, gain.mean()


def yes_or_no(rng):
    visits = rng.lognormal(2, 1.3, ROWS)
    t, base = flip(rng, 0.6 * np.log(visits) - 1), np.log(visits) - 2.5
    return {"t": t, "visits": visits, "y": flip(rng, base + 0.5 * t)}, np.mean(expit(base + 0.5) - expit(base))


def a_count(rng):
    size = rng.lognormal(1, 1, ROWS)
    t, base = flip(rng, np.log(size) - 1), size**0.7
    y = rng.poisson(base * np.exp(0.3 * t) * rng.gamma(3, 1 / 3, ROWS))
    return {"t": t, "size": size, "y": y}, base.mean() * np.expm1(0.3)


def gifts_with_zeros(rng):
    last = rng.lognormal(2.5, 1, ROWS) * (rng.random(ROWS) < 0.8)
    t = flip(rng, 0.3 * np.log1p(last) - 0.6)
    y = (rng.random(ROWS) < 0.5) * (5 + last + 4 * t) * rng.gamma(4, 0.25, ROWS)
    return {"t": t, "last": last, "y": y}, 2.0


DESIGNS = (
    straight_lines,
    a_peak,
    diminishing_returns,
    two_causes_together,
    an_effect_that_varies,
    yes_or_no,
    a_count,
    gifts_with_zeros,
)


def straight(frame, family):
    return Recipe(spec="y ~ " + " + ".join(frame.columns.drop("y")), families={"y": family})


def covers(recipe, frame, truth):
    model = pathmc.PathModel(recipe, frame)
    model.fit(draws=500, chains=2)
    low, high = (model.ate("y", "t") if frame.t.nunique() == 2 else model.slopes("y", "t")).hdi()
    return low <= truth <= high


def coverage(design, studies):
    """Of the straight Gaussian line, then shaped from the suggested family and from gaussian."""
    hits = []
    for seed in range(studies):
        columns, truth = design(np.random.default_rng([seed, DESIGNS.index(design)]))
        frame = pd.DataFrame(columns)
        line, suggested = straight(frame, "gaussian"), straight(frame, suggest_family(frame, "y"))
        recipes = [line, *(shaped(start, frame, ["y"], "t") for start in (suggested, line))]
        hits.append([covers(recipe, frame, truth) for recipe in recipes])
    return np.mean(hits, axis=0)


def plain_table(rows, causes, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, causes))).add_prefix("x")
    frame.insert(0, "t", flip(rng, frame.x0))
    return frame.assign(y=frame.sum(axis=1) + rng.normal(size=rows))


def main(studies):
    for design in DESIGNS:
        shares = " | ".join(f"{share:.0%}" for share in coverage(design, studies))
        print(f"| {design.__name__.replace('_', ' ')} | {shares} |", flush=True)
    tables = (plain_table(ROWS, 10, seed) for seed in range(3 * studies))
    same = sum(shaped(line := straight(each, "gaussian"), each, ["y"], "t") == line for each in tables)
    print(f"Straight lines with ten causes come back unchanged in {same} of {3 * studies} tables")
    for rows, causes in ((ROWS, 10), (ROWS, 60), (1_000_000, 10)):
        frame = plain_table(rows, causes)
        frame["y"] += frame.x1**2 + frame.t * frame.x2 + frame.x3 * frame.x4
        start = time.process_time()
        shaped(straight(frame, "gaussian"), frame, ["y"], "t")
        seconds = time.process_time() - start
        print(f"{rows:,} rows, {causes} causes, three terms to find: {seconds:.2f} s of processor time")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
