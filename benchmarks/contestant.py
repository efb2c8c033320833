"""Times one case with one library, in a process of its own, and prints the result as JSON on the last line.

python -m benchmarks.contestant ours|pathmc|bambi CASE SEED
"""

import json
import resource
import sys
import time
from importlib import import_module
from statistics import median

STARTED = time.perf_counter()
SAMPLING = {"draws": 1000, "tune": 1000, "chains": 4, "cores": 2, "progressbar": False}
REPEATS = {"ours": 5, "pathmc": 2, "bambi": 2}


def fit_ours(case, spec, data, seed):
    model = import_module("pathmc_core").model(spec, data=data, **case.options)
    return model, model.fit(random_seed=seed)


def fit_pathmc(case, spec, data, seed):
    model = import_module("pathmc").model(spec, data=data, **case.options)
    # Ours does not compute the pointwise log-likelihood in a fit either.
    return model, model.fit(compute_log_likelihood=False, nuts_sampler="nutpie", random_seed=seed, **SAMPLING)


def fit_bambi(case, spec, data, seed):
    formula, family = case.bambi
    model = import_module("bambi").Model(formula, data.astype({"unit": str} if "unit" in data else {}), family=family)
    if "hsgp" in formula:
        # Without an alias, Bambi fails on this term's name after sampling.
        model.set_alias({formula[formula.index("hsgp") :]: "curve"})
        # Bambi 0.21 passes drop_first=False, which PyMC no longer takes and which changed nothing.
        gp = import_module("pymc").gp
        gp.HSGP = lambda *args, drop_first, hsgp=gp.HSGP, **options: hsgp(*args, **options)
    return model, model.fit(inference_method="nutpie", random_seed=seed, **SAMPLING)


def mixing(idata, rows):
    """The least bulk ESS and the largest R-hat over the parameters, leaving out what has a value for each row."""
    import arviz as az

    posterior = idata.posterior.to_dataset()
    kept = posterior[[name for name, draws in posterior.items() if draws[0, 0].size < rows / 2 and draws.std() > 0]]
    ess, rhat = (
        [found.min().item() * sign for found in (sign * f(kept)).values()] for f, sign in ((az.ess, 1), (az.rhat, -1))
    )
    return {"ess": min(ess), "rhat": max(rhat)}


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def measure(library, case, seed):
    fit, data = globals()[f"fit_{library}"], case.data(seed)
    if case.work == "first":
        fit(case, case.spec, data, seed)
        return {"rows": len(data), "seconds": time.perf_counter() - STARTED}
    if case.work in ("ate", "slope"):
        model = fit(case, case.spec, data, seed)[0]
        ask = {"ate": lambda: model.ate("y", "x", values=(0.0, 1.0)), "slope": lambda: model.slopes("y", "x")}[
            case.work
        ]
        runs = [timed(lambda: ask().mean())[0] for _ in range(1 + REPEATS[library])]
        # Ours keeps its checks of the diagram between questions, so its first answer on a model is what counts.
        fresh = []
        for other in range(1, 4) if library == "ours" else ():
            model = fit(case, case.spec, data, seed + other)[0]
            fresh.append(timed(lambda: ask().mean())[0])
        return {"rows": len(data), "seconds": median(fresh or runs[1:])}
    runs = []
    # The first run warms the compile caches. Each has a seed of its own, so our result cache never holds it.
    for run in range(1 if case.slow and library != "ours" else 1 + REPEATS[library]):
        spec = case.spec
        if case.work == "refit":
            fit(case, spec, data, seed + run)
            spec += " + z"
        seconds, (_, idata) = timed(lambda spec=spec, run=run: fit(case, spec, data, seed + run))
        runs.append({"rows": len(data), "seconds": seconds} | mixing(idata, len(data)))
    runs = sorted(runs[1:] or runs, key=lambda run: run["seconds"] / run["ess"])
    return runs[(len(runs) - 1) // 2]


if __name__ == "__main__":
    library, name, seed = sys.argv[1:]
    result = measure(library, import_module("benchmarks.cases").CASES[name], int(seed))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps(result | {"gigabytes": peak / 1e9}))
