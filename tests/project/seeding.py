"""Ready-made projects for tests, and waiting for other threads and processes."""

import errno
import time
from functools import partial

import numpy as np
import pandas as pd
import psutil
from msgspec.structs import replace

from pathmc_core.fit.run import fit_model
from pathmc_core.project import edits
from pathmc_core.project.records import Pin, Project
from pathmc_core.questions.registry import question_to_json

SPEC = "y ~ b*x + region"


def sample_frame(effect=2.0, rows=120):
    rng = np.random.default_rng(0)
    x, region = rng.normal(size=rows), rng.choice(["North", "South"], rows)
    return pd.DataFrame({"x": x, "region": region, "y": effect * x + rng.normal(0, 0.3, rows)}).round(3)


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def seed_project(
    workspace, frame=None, spec=SPEC, *, fit=False, settings=None, pins=(), recipe=None, main_question=None, **fields
):
    """Save a project and return it. `recipe` and `settings` are dicts of fields; `fields` are the Project's own."""
    project = workspace.store.create(Project(**fields))
    data = workspace.take_file(project, "data.csv", as_csv(sample_frame() if frame is None else frame))

    def fill(project):
        project = edits.update_recipe(edits.update(project, data=data), spec=spec, **(recipe or {}))
        for question in pins:
            project = edits.add_pin(project, Pin(variant=project.current, question=question_to_json(question)))
        return edits.update_settings(edits.set_main_question(project, main_question), **(settings or {}))

    project = workspace.store.change(project.id, fill)
    if fit:
        fit_and_keep(workspace, project)
    return workspace.store.load(project.id)


def fit_and_keep(workspace, project, variant=None):
    inputs = project.inputs(variant)
    fit = fit_model(workspace.model(project.id, inputs.recipe, inputs.data), inputs.settings)
    workspace.keep_fit(project.id, project.variant(variant).id, inputs, fit)
    return fit


def fitted_by_an_earlier_reader(workspace, frame, **fields):
    """A project whose fit saved `frame`, whatever its file gives today."""
    project = seed_project(workspace, frame, fit=True, **fields)
    data = replace(workspace.take_file(project, "data.csv", as_csv(sample_frame())), reader=1)
    fits = {key: replace(fit, inputs=replace(fit.inputs, data=data)) for key, fit in project.fits.items()}
    return workspace.store.change(project.id, partial(edits.update, data=data, fits=fits))


def seed_endless(workspace, *, fit=False):
    """A project whose next fit takes minutes, in a worker."""
    frame = sample_frame(0.2, 20_000).assign(y=lambda rows: (rows.y > 0).astype(int))
    recipe = {"families": {"y": "bernoulli"}}
    project = seed_project(workspace, frame, fit=fit, settings={"draws": 250}, recipe=recipe)
    return workspace.store.change(project.id, partial(edits.update_settings, sampler="nuts", draws=40_000))


def full_disk(_):
    """In place of `os.fsync`."""
    raise OSError(errno.ENOSPC, "No space left on device")


def eventually(condition, seconds=120):
    """The first true value of `condition()`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
