"""Changes to a project. Each takes a project and returns the changed one; those of a model act on the current one."""

import time
from typing import Any

from msgspec.structs import replace

from pathmc_core.errors import ProjectError
from pathmc_core.project.records import EarlierSpec, MainQuestion, Pin, Project, Variant, as_saved, new_token

MAX_NAME_LENGTH = 120
MAX_EARLIER_SPECS = 50
# Typing leaves a version behind only if it stood this long, or if this much of it is deleted or typed over at once.
# Emptying the editor counts as typing over it.
SETTLED_SECONDS = 20
LARGE_DELETION = 20
LARGE_REPLACEMENT = 3


def update(project: Project, **fields: Any) -> Project:
    """Set fields of the project itself, such as `live_fit` or `data`."""
    return replace(project, **fields)


def rename(project: Project, name: str) -> Project:
    return replace(project, name=_checked_name(name))


def update_data(project: Project, **fields: Any) -> Project:
    """Set how the file is read (`options`) or what is done to it (`steps`)."""
    return replace(project, data=replace(project.required_data(), **fields))


def update_settings(project: Project, **fields: Any) -> Project:
    """Set fields of the FitSettings."""
    variant = project.variant()
    return _with_variant(project, replace(variant, settings=replace(variant.settings, **fields)))


def update_recipe(project: Project, **fields: Any) -> Project:
    """Set fields of the Recipe. A spec that is replaced joins the earlier versions."""
    variant = project.variant()
    if fields.get("spec", variant.recipe.spec) != variant.recipe.spec:
        variant = replace(spec_remembered(variant), written_at=time.time())
    return _with_variant(project, replace(variant, recipe=replace(variant.recipe, **fields)))


def type_spec(project: Project, text: str) -> Project:
    """Set the spec from the editor, without making an earlier version of every keystroke."""
    variant = project.variant()
    now = time.time()
    if text == variant.recipe.spec:
        return project
    if now - variant.written_at >= SETTLED_SECONDS or _overwrites(variant.recipe.spec, text):
        variant = spec_remembered(variant)
    return _with_variant(project, replace(variant, recipe=replace(variant.recipe, spec=text), written_at=now))


def set_main_question(project: Project, main: MainQuestion | None) -> Project:
    return _with_variant(project, replace(project.variant(), main_question=main))


def select_variant(project: Project, name: str) -> Project:
    return replace(project, current=project.variant(name).name)


def add_variant(project: Project, name: str) -> Project:
    """Add an unfitted copy of the current variant and make it current."""
    copy = replace(project.variant(), name=_free_name(project, name), id=new_token())
    return replace(_with_variant(project, copy), current=copy.name)


def rename_variant(project: Project, old: str, new: str) -> Project:
    if project.variant(old).name == new.strip():
        return project
    names = {name: name for name in project.variants} | {old: _free_name(project, new)}
    pins = tuple(replace(pin, variant=names[pin.variant]) for pin in project.report.pins)
    return replace(
        project,
        variants={names[name]: replace(variant, name=names[name]) for name, variant in project.variants.items()},
        current=names[project.current],
        report=replace(project.report, pins=pins),
    )


def remove_variant(project: Project, name: str) -> Project:
    removed = project.variant(name)
    rest = {kept.name: kept for kept in project.variants.values() if kept is not removed}
    if not rest:
        raise ProjectError("A project needs at least one model. Add another before you remove this one.")
    if any(pin.variant == name for pin in project.report.pins):
        raise ProjectError(f"The report has answers from '{name}'. Remove them on the Report page first.")
    return replace(project, variants=rest, current=project.current if project.current in rest else next(iter(rest)))


def update_report(project: Project, **fields: Any) -> Project:
    """Set the report's `title`, `notes` or `pins`."""
    return replace(project, report=replace(project.report, **fields))


def add_pin(project: Project, pin: Pin) -> Project:
    """Add a pin at the end, unless the report already has that answer."""
    project.variant(pin.variant)
    added = as_saved(update_report(project, pins=(*project.report.pins, pin)))
    *others, pin = added.report.pins
    return project if any(replace(other, note=pin.note, id=pin.id) == pin for other in others) else added


def update_pin(project: Project, pin_id: str, **fields: Any) -> Project:
    """Set a pin's `note` or `threshold`. Here and below, a pin that is gone already leaves the project as it is."""
    pins = (replace(pin, **fields) if pin.id == pin_id else pin for pin in project.report.pins)
    return update_report(project, pins=tuple(pins))


def move_pin(project: Project, pin_id: str, to: int) -> Project:
    others = remove_pin(project, pin_id).report.pins
    to = max(to, 0)
    moved = (pin for pin in project.report.pins if pin.id == pin_id)
    return update_report(project, pins=(*others[:to], *moved, *others[to:]))


def remove_pin(project: Project, pin_id: str) -> Project:
    return update_report(project, pins=tuple(pin for pin in project.report.pins if pin.id != pin_id))


def _with_variant(project: Project, variant: Variant) -> Project:
    return replace(project, variants=project.variants | {variant.name: variant})


def spec_remembered(variant: Variant) -> Variant:
    text = variant.recipe.spec
    if not text.strip():
        return variant
    others = [earlier for earlier in variant.earlier_specs if earlier.text != text]
    return replace(variant, earlier_specs=(EarlierSpec(text, variant.written_at), *others)[:MAX_EARLIER_SPECS])


def _overwrites(old: str, new: str) -> bool:
    """Judged by the stretch between what the two texts start with and what they end with."""
    start = _shared_start(old, new)
    same = start + _shared_start(old[start:][::-1], new[start:][::-1])
    return len(old) - same >= (LARGE_DELETION if 0 < len(new) == same else LARGE_REPLACEMENT)


def _shared_start(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _checked_name(name: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise ProjectError(f"Give a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name.strip()


def _free_name(project: Project, name: str) -> str:
    if (name := _checked_name(name)) in project.variants:
        raise ProjectError(f"There is already a model called '{name}'. Choose another name.")
    return name
