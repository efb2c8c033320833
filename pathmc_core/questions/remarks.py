"""What the reader of a prediction, a contrast or a slope must know about how its rows and its change were taken."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pathmc_core.engine.cells import Cells
from pathmc_core.engine.population import variable_of
from pathmc_core.engine.worlds import Target, World
from pathmc_core.errors import listed
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.notice import Notice
from pathmc_core.model.variables import level_text
from pathmc_core.spec.expression import references
from pathmc_core.stats.derived import Form

_FORMS: dict[Form, str] = {
    "square": "a square",
    "cube": "a cube",
    "product": "a product",
    "log": "a logarithm",
    "log1p": "a logarithm",
    "root": "a square root",
    "reciprocal": "a reciprocal",
}


def outside_notices(model: Model, names: Collection[str], worlds: Sequence[World]) -> Iterator[Notice]:
    for name in names:
        variable = variable_of(model, name)
        if name in model.dag.latent:
            continue
        middle, reach = (variable.low + variable.high) / 2, (variable.high - variable.low) / 2 + 1e-3 * variable.sd
        if max(np.mean(abs(world.set[name] - middle) > reach) for world in worlds) > 0.1:
            seen = f"{level_text(float(f'{variable.low:.4g}'))} to {level_text(float(f'{variable.high:.4g}'))}"
            yield Notice(f"This sets {name} outside the data ({seen}), so it rests on the model's shape.", "warning")


def derived_notices(model: Model, target: Target, changed: Collection[str]) -> Iterator[Notice]:
    flow = flow_of(model)
    read = flow.before([each.name for each in references(target.expression)], over_time=True)
    moved = flow.after(changed, over_time=True) & read
    for name in (name for name in flow.derived if name in moved):
        sources = flow.derived[name].sources
        found = f"In every row, {name} is {_FORMS[flow.derived[name].form]} of {listed(sources)}"
        if name not in changed:
            yield Notice(f"{found}, so it is worked out again as {listed(s for s in sources if s in moved)} changes.")
        else:
            advice = f"Here it is set on its own. For the whole effect of {sources[0]}, change {sources[0]} alone."
            # A product of two yes-or-no columns is often the treatment itself: the treated group, afterwards.
            yield Notice(f"{found}. {advice}", "info" if model.sample.variables[name].levels else "warning")


def total_notices(cells: Cells) -> Iterator[Notice]:
    """Which rows a total covers."""
    rows = cells.rows
    model = cells.rows.model
    name = model.recipe.weights
    weighted = f", which stand for {cells.count:,.0f} by the weights in {name}" if name in rows.table.columns else ""
    covered = f"The total covers {len(rows):,} row{'s' * (len(rows) != 1)}{weighted}."
    reasons = {
        f"a blank{' or a weight of zero' * bool(name)}": model.n_incomplete,
        "no earlier period to start from": model.sample.n_starting,
    }
    if rows.are_fitted and (left := [f"{count:,} with {reason}" for reason, count in reasons.items() if count]):
        unused = f"Of the table's {len(rows.table):,} rows, it leaves out {listed(left)}."
        yield Notice(f"{covered} {unused}", "warning" if model.n_incomplete else "info")
    else:
        yield Notice(covered)


def carry_over_notice(included: bool, is_total: bool) -> Notice:
    if included:
        return Notice(
            "The change is made in every period, and what lags and adstock pass on is included up to the last row. "
            "What would come after that is not."
        )
    words = "This is the effect within one period. What carries over to later periods is not in it."
    return Notice(words, "warning" if is_total else "info")
