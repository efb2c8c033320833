"""A project as a Python script that gives the report's numbers. Users' text enters it only through `repr`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from pathmc_core.data.options import ReadOptions
from pathmc_core.data.steps import apply_steps
from pathmc_core.model.recipe import Recipe
from pathmc_core.present.presentation import present
from pathmc_core.project.records import Data, FitInputs, Pin, Project
from pathmc_core.project.reporting import finding, reported_variants
from pathmc_core.project.workspace import Workspace
from pathmc_core.query.registry import question_from_json

WIDTH = 100
_OPENING = '"""Repeats an analysis made in PathMC Workbench. Run it in the folder that holds the data file."""'
_SHOW = """
def show(answer, threshold=None):
    shown = present(answer, threshold)
    print(shown.title, *shown.sentences, *shown.warnings, *shown.remarks, sep="\\n")
    if shown.table is not None:
        print(shown.table.to_string(index=False), end="\\n\\n")
    return answer
"""


def project_script(workspace: Workspace, project: Project) -> str:
    """Each model as it was last fitted, with its pinned questions."""
    writer, paragraphs, data = _Writer(), [], None
    writer.name(present)
    for name in reported_variants(project):
        saved = workspace.last_fit(project, name)
        inputs = saved.inputs if saved else project.inputs(name)
        if inputs.data != project.data:
            paragraphs.append(
                "# The data changed after this fit. These lines need the file and the steps as they were."
            )
        if inputs.data != data:
            paragraphs.append("\n".join(_reading(writer, data := inputs.data)))
        paragraphs.append("\n".join([f"# {name!r}", *_fitting(writer, inputs)]))
        for position, pin in enumerate(project.report.pins, 1):
            if pin.variant == name:
                paragraphs.append(_asking(writer, position, pin, finding(workspace, project, pin).answered))
    imports = "\n".join(["import pathmc_core as pathmc", *writer.imports()])
    return "\n\n".join([_OPENING, imports, _SHOW, *paragraphs]) + "\n"


class _Writer:
    """Writes values as code, and remembers what that code must import."""

    def __init__(self) -> None:
        self._imported: dict[str, set[str]] = defaultdict(set)

    def imports(self) -> list[str]:
        return [f"from {home} import {', '.join(sorted(names))}" for home, names in sorted(self._imported.items())]

    def name(self, thing: Any) -> str:
        self._imported[thing.__module__].add(thing.__name__)
        return thing.__name__

    def call(self, function: str, /, *given: str, **named: Any) -> str:
        return _bracketed(f"{function}(", [*given, *(f"{key}={self.code(v)}" for key, v in named.items())], ")")

    def code(self, value: Any) -> str:
        if isinstance(value, Struct):
            return self.call(self.name(type(value)), **_not_default(value))
        if isinstance(value, dict):
            return _bracketed("{", [f"{self.code(key)}: {self.code(item)}" for key, item in value.items()], "}")
        if isinstance(value, tuple | list):
            return f"({self.code(value[0])},)" if len(value) == 1 else _bracketed("(", map(self.code, value), ")")
        return repr(value)


def _bracketed(opening: str, parts: Iterable[str], closing: str) -> str:
    """On one line if that is short, and otherwise with as many parts to a line as fit."""
    parts = list(parts)
    if len(line := f"{opening}{', '.join(parts)}{closing}") <= WIDTH and "\n" not in line:
        return line
    lines: list[str] = []
    for part in parts:
        if lines and len(part) < 24 and len(lines[-1]) + len(part) < WIDTH - 20 and "=" not in lines[-1] + part:
            lines[-1] += f" {part},"
        else:
            lines.append(f"{part},")
    return "\n".join([opening, *lines]).replace("\n", "\n    ") + f"\n{closing}"


def _not_default(record: Struct) -> dict[str, Any]:
    defaults = {
        field.name: field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        for field in msgspec.structs.fields(record)
    }
    return {name: getattr(record, name) for name, default in defaults.items() if getattr(record, name) != default}


def _reading(writer: _Writer, data: Data) -> Iterator[str]:
    options = {} if data.options == ReadOptions() else {"options": data.options}
    yield "table = " + writer.call("pathmc.read_table", repr(data.file_name), **options)
    if data.steps:
        yield "table = " + writer.call(writer.name(apply_steps), "table", steps=data.steps)


def _fitting(writer: _Writer, inputs: FitInputs) -> Iterator[str]:
    options, settings = _not_default(inputs.recipe), inputs.settings
    lines = options.pop("spec", "").splitlines(keepends=True) or [""]
    options |= {name: _not_default(options[name]) for name in ("panel", "pooling") if name in options}
    yield f"spec = {lines[0]!r}" if len(lines) == 1 else "\n    ".join(["spec = (", *map(repr, lines)]) + "\n)"
    if inputs.recipe.study:
        # Only a recipe can hold the question that the model was written from.
        fields = {name: value for name, value in _not_default(inputs.recipe).items() if name != "spec"}
        recipe = writer.call(writer.name(Recipe), "spec=spec", **fields)
        yield "model = " + writer.call("pathmc.PathModel", recipe, "table.frame")
    else:
        yield "model = " + writer.call("pathmc.model", "spec", "data=table.frame", **options)
    yield writer.call(
        "model.fit", draws=settings.draws, chains=settings.chains, random_seed=settings.seed, sampler=settings.sampler
    )


def _asking(writer: _Writer, position: int, pin: Pin, answered: bool) -> str:
    if not answered:
        return f"# Answer {position} is left out: the report says why it cannot be given."
    threshold = {} if pin.threshold is None else {"threshold": pin.threshold}
    question = writer.code(question_from_json(pin.question))
    return f"question = {question}\nanswer_{position} = {writer.call('show', 'model.ask(question)', **threshold)}"
