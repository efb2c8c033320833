"""Changes to a project's steps. Each names its step by id, and does nothing if that step is gone."""

from pathmc_core.data.steps import Step
from pathmc_core.project.edits import update_data
from pathmc_core.project.records import Project


def add_steps(project: Project, *added: Step, before: str | None = None) -> Project:
    steps = project.required_data().steps
    at = _position(project, before)
    return update_data(project, steps=(*steps, *added) if at is None else (*steps[:at], *added, *steps[at:]))


def replace_step(project: Project, step_id: str, *new: Step) -> Project:
    steps = project.required_data().steps
    at = _position(project, step_id)
    return project if at is None else update_data(project, steps=(*steps[:at], *new, *steps[at + 1 :]))


def remove_step(project: Project, step_id: str) -> Project:
    return replace_step(project, step_id)


def move_step(project: Project, step_id: str, by: int) -> Project:
    if (at := _position(project, step_id)) is None:
        return project
    steps = list(project.required_data().steps)
    steps.insert(max(at + by, 0), steps.pop(at))
    return update_data(project, steps=tuple(steps))


def _position(project: Project, step_id: str | None) -> int | None:
    ids = project.required_data().step_ids
    return ids.index(step_id) if step_id in ids else None
