"""The whole system as an ordinary generative PyMC model, on which pm.observe, pm.sample and pm.do work."""

from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.block import Block
from pathmc_core.model.build import Model
from pathmc_core.model.families.ordinal import Ordinal
from pathmc_core.model.ops import HISTORY, Array, Key, Params
from pathmc_core.model.residuals import Residuals
from pathmc_core.stats.arrays import Floats


def safe_name(name: str) -> str:
    """xarray and NetCDF read a slash as a path, so it becomes the division slash. ArviZ's own names are kept free."""
    return f"{name}_" if name in ("chain", "draw") else name.replace("/", "∕")


def generative_model(model: Model) -> Any:
    """Lagged values are data here, so each period is modelled given the observed ones before it."""
    import pymc as pm

    with pm.Model() as built:
        params = {name: value for block in model.blocks for name, value in _parameters(pm, block).items()}
        values = {
            key: pm.Data(_data_name(key), column)
            for key, column in model.sample.values.items()
            if key[0] not in model.outcomes or key[1]
        }
        shared: dict[str, tuple[Array, Array]] = {}
        for group in model.plan.residuals:
            shared |= _shared_causes(pm, group, params, model.n_used)
        for name, outcome in model.outcomes.items():
            state = dict(outcome.state(values, params))
            if name in shared:
                state["eta"], state["sigma"] = state["eta"] + shared[name][0], shared[name][1]
            state["eta"] = pm.Deterministic(safe_name(f"eta_{name}"), state["eta"] + np.zeros(model.n_used))
            if outcome.family is None:
                values[name, 0] = pm.Deterministic(safe_name(name), state["eta"].copy())
                continue
            drawn = outcome.family.random_variable(pm, safe_name(name), state)
            is_rating = isinstance(outcome.family, Ordinal)
            values[name, 0] = ops.look_up(np.array(model.sample.variables[name].numbers), drawn) if is_rating else drawn
    return built


def observations(model: Model) -> dict[str, Floats]:
    """What to give pm.observe. A rating is its position among the answers."""
    found = {}
    for name, outcome in model.outcomes.items():
        if outcome.family is not None:
            y: Array = model.sample.values[name, 0]
            y = np.searchsorted(outcome.family.scores, y) if isinstance(outcome.family, Ordinal) else y
            found[safe_name(name)] = y.astype("int64") if outcome.family.discrete else y
    return found


def _data_name(key: Key) -> str:
    name, lag = key
    return safe_name({0: name, HISTORY: f"history({name})"}.get(lag, f"lag({name}, {lag})"))


def _parameters(pm: Any, block: Block) -> dict[str, Array]:
    correlated = {name for each in block.likelihoods if each.residuals for name in each.residuals.members}
    # With `~~`, the prior is on the innovation's size, and the plain name goes to the whole residual's.
    prefixes = {part.outcome.extras["sigma"]: "own_" for part in block.parts if part.outcome.name in correlated}
    scalars = {p.name: p.random_variable(pm, safe_name(prefixes.get(p.name, "") + p.name))[None] for p in block.scalars}
    derived = block.residual_values(scalars)
    sizes = {each.predictor.name: each.size for each in block.coefficients} | {u.name: u.count for u in block.units}
    normals = [pm.Normal(safe_name(f"z_{name}"), shape=size) if size else np.zeros(0) for name, size in sizes.items()]
    params = block.assemble(scalars | derived, normals)
    for name in derived:
        pm.Deterministic(safe_name(name), params[name][0])
    return params | {name: pm.Deterministic(safe_name(name), pm.math.as_tensor(params[name])) for name in sizes}


def _shared_causes(pm: Any, group: Residuals, params: Params, rows: int) -> dict[str, tuple[Array, Array]]:
    """Each member's share of the hidden common causes, and the size of the noise that is left as its own.

    Conditioning one residual on another would let pm.do leak the value it sets; hidden causes of their own do not.
    """
    import pytensor.tensor as pt

    size = len(group.members)
    root = pt.stack([ops.join([*row, np.zeros(size - len(row))]) for row in group.root(params)])
    sigmas = pt.sqrt((root**2).sum(axis=1))
    unit_root = root / sigmas[:, None]
    # One over the trace of the inverse correlation matrix is below its least eigenvalue.
    own = 1 / (pt.linalg.solve_triangular(unit_root, pt.eye(size), lower=True) ** 2).sum()
    hidden = pm.Normal(safe_name(f"hidden_{'_'.join(group.members)}"), shape=(size, rows))
    shares = pt.linalg.cholesky(unit_root @ unit_root.T - own * pt.eye(size)) @ hidden
    return {name: (sigmas[i] * shares[i], sigmas[i] * pt.sqrt(own)) for i, name in enumerate(group.members)}
