"""How well the spread of effects is recovered, and how often one is claimed where there is none.

Run: python -m benchmarks.heterogeneity null [repeats]
     python -m benchmarks.heterogeneity awkward [repeats]
     python -m benchmarks.heterogeneity coverage [repeats]
     python -m benchmarks.heterogeneity memory
     python -m benchmarks.heterogeneity example PEER_PYTHON [seeds]

PEER_PYTHON is the interpreter of an environment with mcf 0.11, which makes the example's data and true effects.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.spec.edit import add_moderation

NAMES = [f"x{i}" for i in range(10)]
# mcf's own default comes first.
SEEDS = (12345, *range(1, 100))
# The generator is loaded as a file, since importing mcf itself takes PyTorch and Ray.
GENERATE = """
import importlib.util, json, pathlib, runpy, sys
source = pathlib.Path(importlib.util.find_spec("mcf").origin).with_name("example_data.py")
train, predict, names = runpy.run_path(source)["example_data"](
    no_treatments=2, obs_y_d_x_iate=2000, obs_x_iate=2000, seed=int(sys.argv[1]), descr_stats=False, no_printing=True
)
train.to_csv("train.csv", index=False)
predict.to_csv("predict.csv", index=False)
pathlib.Path("names.json").write_text(json.dumps(names))
"""


def made_up(rows: int, seed: int, slope: float = 0.0) -> pd.DataFrame:
    """Ten candidate moderators, two of them confounders. The effect is 1 + slope * x2."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, len(NAMES))), columns=NAMES)
    data["x8"], data["x9"] = np.exp(data.x8 / 2), 1.0 * (data.x9 > 0)
    data["t"] = rng.binomial(1, expit(0.5 * (data.x0 - data.x1)))
    return data.assign(y=data.x0 + 0.5 * data.x1 + data.t * (1 + slope * data.x2) + rng.normal(size=rows))


def specs() -> dict[str, str]:
    plain = f"y ~ t + {' + '.join(NAMES)}"
    return {
        "plain interactions": plain + "".join(f" + t:{name}" for name in NAMES),
        "one click, straight": add_moderation(plain, "y", "t", NAMES),
        "one click, smooth": add_moderation(plain, "y", "t", NAMES, smooth=True),
    }


def curve(spec: str, data: pd.DataFrame, *question: str, **options: Any) -> Any:
    model = pathmc.model(spec, data)
    model.fit()
    return model.qiate(*question, **options)


def null(repeats: int) -> None:
    for slope, count in ((0.0, repeats), (0.3, max(1, repeats // 4))):
        for name, spec in specs().items():
            claims, spreads = 0, []
            for seed in range(count):
                found = curve(spec, made_up(1000, seed, slope), "y", "t", quantiles=5)
                claims += found.heterogeneous
                spreads.append(float(found.mopp[..., -1].mean()))
            print(
                f"true 90-10 spread {2.563 * slope:.2f}, {name}: claimed in {claims} of {count}, "
                f"estimated spread {np.mean(spreads):.2f}",
                flush=True,
            )


def awkward(repeats: int) -> None:
    """A constant effect, where the rows are not independent and alike."""
    cases: dict[str, dict[str, Any]] = {"clusters": {"cluster": "g"}, "weights": {"weights": "w"}, "uneven noise": {}}
    for name, options in cases.items():
        claims = 0
        for seed in range(repeats):
            rng, group = np.random.default_rng(1000 + seed), np.arange(1200) // (20 if "cluster" in options else 1)
            data = made_up(1200, 1000 + seed).iloc[group].reset_index(drop=True).assign(g=group)
            data["y"] += rng.normal(size=1200) * (1 if options else 1 + 3 * data.t)
            data["w"] = rng.lognormal(size=1200)
            model = pathmc.model("y ~ moderation(t, x0, x1, x2, smooth=true)", data, **options)
            model.fit()
            claims += model.qiate("y", "t", quantiles=5).heterogeneous
        print(f"{name}: claimed in {claims} of {repeats}", flush=True)


def coverage(repeats: int) -> None:
    """The slope of 0.2 is picked as leading about half of the time, which is where the choice matters most."""
    for name, spec in specs().items():
        for slope in (0.0, 0.2, 0.5):
            covered, false = [], 0
            for seed in range(repeats):
                data = made_up(1000, 2000 + seed, slope)
                found = curve(spec, data, "y", "t")
                table, truth = found.summary().loc["qiate"], np.quantile(1 + slope * data.x2, found.levels)
                covered.append(np.mean((table["lower"] <= truth) & (truth <= table["upper"])))
                false += bool(set(found.answer.telling) - ({"x2"} if slope else set()))
            print(f"{name}, slope {slope}: {np.mean(covered):.0%} covered, a false trait in {false}", flush=True)


def memory() -> None:
    found = curve(specs()["one click, smooth"], made_up(100_000, 0, 0.3), "y", "t")
    rows = len(found.rows())
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"{rows:,} rows: peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6:.0f} MB")


def example(peer: str, seeds: Sequence[int]) -> None:
    results = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([Path(peer).absolute(), "-c", GENERATE, str(seed)], cwd=folder, check=True)
            train, predict = (pd.read_csv(Path(folder, f"{name}.csv")) for name in ("train", "predict"))
            names = json.loads(Path(folder, "names.json").read_text())
        numbers, categories = names["x_name_ord"], names["x_name_unord"]
        plain = " + ".join(["outcome ~ treat", *numbers, *(f"C({name})" for name in categories)])
        spec = add_moderation(plain, "outcome", "treat", numbers + categories, smooth=True)
        started, worked = time.perf_counter(), time.process_time()
        found = curve(spec, train, "outcome", "treat", newdata=predict)
        seconds = time.perf_counter() - started, time.process_time() - worked
        table, truth = found.summary().loc["qiate"], np.quantile(predict["iate1vs0"], found.levels)
        covered = np.mean((table["lower"] <= truth) & (truth <= table["upper"]))
        results.append((np.sqrt(np.mean((table["mean"] - truth) ** 2)), covered, *seconds))
        print(f"seed {seed}:", _figures(*results[-1]), flush=True)
    print("mean:", _figures(*np.mean(results, axis=0)))


def _figures(error: float, covered: float, seconds: float, processor_seconds: float) -> str:
    return (
        f"RMSE {error:.3f}, {covered:.0%} of levels covered, {seconds:.1f} s ({processor_seconds:.1f} s of processor)"
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["null", *repeats]:
            null(int(repeats[0]) if repeats else 100)
        case ["awkward", *repeats]:
            awkward(int(repeats[0]) if repeats else 100)
        case ["coverage", *repeats]:
            coverage(int(repeats[0]) if repeats else 100)
        case ["memory"]:
            memory()
        case ["example", peer, *count]:
            example(peer, SEEDS[: int(count[0]) if count else 10])
        case _:
            sys.exit(__doc__)
