"""What the reader of a prediction, a contrast or a slope must know about how its rows and its change were taken."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pathmc_core.engine.cells import Cells
from pathmc_core.engine.population import variable_of
from pathmc_core.engine.worlds import Target, World
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.notice import Note, Notice
from pathmc_core.spec.expression import references


def outside_notices(model: Model, names: Collection[str], worlds: Sequence[World]) -> Iterator[Notice]:
    for name in names:
        variable = variable_of(model, name)
        if name in model.dag.latent:
            continue
        middle, reach = (variable.low + variable.high) / 2, (variable.high - variable.low) / 2 + 1e-3 * variable.sd
        if max(np.mean(abs(world.set[name] - middle) > reach) for world in worlds) > 0.1:
            yield Notice(Note("set_outside", name=name, low=variable.low, high=variable.high), "warning")


def derived_notices(model: Model, target: Target, changed: Collection[str]) -> Iterator[Notice]:
    flow = flow_of(model)
    read = flow.before([each.name for each in references(target.expression)], over_time=True)
    moved = flow.after(changed, over_time=True) & read
    for name in (name for name in flow.derived if name in moved):
        sources = flow.derived[name].sources
        found = Note("derived_column", name=name, form=flow.derived[name].form, sources=sources)
        if name not in changed:
            yield Notice(Note("worked_out_again", derivation=found, moved=[s for s in sources if s in moved]))
        else:
            note = Note("set_on_its_own", derivation=found, source=sources[0])
            # A product of two yes-or-no columns is often the treatment itself: the treated group, afterwards.
            yield Notice(note, "info" if model.sample.variables[name].levels else "warning")


def total_notices(cells: Cells) -> Iterator[Notice]:
    """Which rows a total covers."""
    rows = cells.rows
    model = cells.rows.model
    name = model.recipe.weights
    weights = name if name in rows.table.columns else None
    covered = Note("total_covers", rows=len(rows), weights=weights, stand_for=cells.count)
    if not (rows.are_fitted and (model.n_incomplete or model.sample.n_starting)):
        yield Notice(covered)
        return
    note = Note(
        "total_leaves_out",
        covered=covered,
        table_rows=len(rows.table),
        incomplete=model.n_incomplete,
        starting=model.sample.n_starting,
        weighted=bool(name),
    )
    yield Notice(note, "warning" if model.n_incomplete else "info")


def carry_over_notice(included: bool, is_total: bool) -> Notice:
    if included:
        return Notice(Note("carry_over_included"))
    return Notice(Note("carry_over_left_out"), "warning" if is_total else "info")
