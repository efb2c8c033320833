"""A project as a Python script that gives the report's numbers. Users' text enters it only through `repr`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from itertools import chain, count
from pathlib import PurePath
from zipfile import ZIP_DEFLATED, ZipFile

from msgspec.structs import replace

from pathmc_core.data.options import ReadOptions
from pathmc_core.data.read import EXTENSIONS
from pathmc_core.data.steps import Join, Step, apply_steps
from pathmc_core.data.table import Table
from pathmc_core.errors import PathError
from pathmc_core.model.recipe import Recipe
from pathmc_core.present.presentation import present
from pathmc_core.project.code_writer import CodeWriter, not_default
from pathmc_core.project.formats import frame_from_bytes, frame_to_bytes
from pathmc_core.project.kept_table import KEPT
from pathmc_core.project.records import Data, FitInputs, Project, joined_data
from pathmc_core.project.reporting import (
    finding,
    informs_main_question,
    loadable_fit,
    project_report,
    reported_variants,
)
from pathmc_core.project.workspace import Workspace
from pathmc_core.questions.find_effect import FindEffect, find_effect
from pathmc_core.questions.registry import question_from_json

REPORT_NAME, SCRIPT_NAME = "report.html", "analysis.py"
_UNPORTABLE = re.compile(r'(?i)[\x00-\x1f<>:"/\\|?*]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))')
_LONGEST_NAME = 60
_OPENING = '"""Repeats an analysis made in PathMC Workbench. Run it in the folder that holds the data file."""'
_SHOW = """\
# On Windows, output that goes to a file would have a code page that lacks many signs and letters.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(encoding="utf-8")


def show(answer, threshold=None):
    shown = present(answer, threshold)
    print(shown.title, *shown.sentences, *shown.warnings, *shown.remarks, sep="\\n")
    if shown.table is not None:
        print(shown.table.to_string(index=False), end="\\n\\n")
    return answer
"""


def project_script(workspace: Workspace, project: Project) -> str:
    """Each model as it was last fitted, with its pinned questions."""
    return _Script(workspace, project).text


def script_bundle(workspace: Workspace, project: Project) -> bytes:
    """A zip of the report, the script and the files that it reads, so that none can be from another moment."""
    script = _Script(workspace, project)
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as bundle:
        bundle.writestr(REPORT_NAME, project_report(workspace, project))
        bundle.writestr(SCRIPT_NAME, script.text)
        for name, content in script.files.values():
            bundle.writestr(name, content())
    return packed.getvalue()


class _Script:
    """`files` has the name and the content of each file that `text` reads, by the token of what is in it."""

    def __init__(self, workspace: Workspace, project: Project) -> None:
        self.files: dict[str, tuple[str, Callable[[], bytes]]] = {}
        self._workspace = workspace
        self._project = project
        self._writer = CodeWriter()
        self._data_read: Data | None = None
        self._writer.name(present)
        paragraphs = [text for name in reported_variants(project) for text in self._variant(name)]
        imports = "\n".join(["import io", "import sys", "", "import pathmc_core as pathmc", self._writer.imports()])
        self.text = "\n\n".join([_OPENING, imports, _SHOW, *paragraphs]) + "\n"

    def _variant(self, name: str) -> Iterator[str]:
        workspace, project, writer = self._workspace, self._project, self._writer
        pins = {position: pin for position, pin in enumerate(project.report.pins, 1) if pin.variant == name}
        fitted = loadable_fit(workspace, project, name)
        if fitted or not pins:
            inputs = fitted.saved.inputs if fitted else project.inputs(name)
            yield from self._reading(inputs.data)
            if fitted and fitted.stale == "another version of the app":
                yield "# The report's fit is from another version of the app. This one may give other numbers."
            yield "\n".join([f"# {name!r}", *_fitting(writer, inputs)])
        for position, pin in pins.items():
            if not finding(workspace, project, pin).answered:
                yield f"# Answer {position} is left out: the report says why it cannot be given."
                continue
            question = question_from_json(pin.question)
            asking = "model.ask(question)"
            if isinstance(question, FindEffect) and not (fitted and informs_main_question(fitted)):
                yield from self._reading(project.required_data())
                asking = f"{writer.name(find_effect)}(table.frame, question)"
            shown = writer.call("show", asking, **({} if pin.threshold is None else {"threshold": pin.threshold}))
            yield f"question = {writer.code(question)}\nanswer_{position} = {shown}"

    def _reading(self, data: Data) -> Iterator[str]:
        """The lines that make `table`, unless it is that one already."""
        if data == self._data_read:
            return
        self._data_read = data
        writer = self._writer
        lines = list[str]()
        if data != self._project.data:
            lines.append("# The data as it was at this fit. It has changed since.")
        if kept := self._kept_table(data):
            name = self._file(data.key, f"{PurePath(data.file_name).stem}.parquet", partial(frame_to_bytes, kept.frame))
            frame = f"{writer.name(frame_from_bytes)}(open({name!r}, 'rb').read())"
            lines += [f"# {KEPT}", f"table = {writer.name(Table)}({frame})"]
        else:
            options = {} if data.options == ReadOptions() else {"options": data.options}
            lines.append("table = " + writer.call("pathmc.read_table", repr(self._upload(data)), **options))
            if data.steps:
                steps = tuple(map(self._bundled, data.steps))
                lines.append("table = " + writer.call(writer.name(apply_steps), "table", steps=steps))
        yield "\n".join(lines)

    def _kept_table(self, data: Data) -> Table | None:
        with suppress(PathError):
            if (table := self._workspace.table(self._project.id, data)).receipt.kept:
                return table
        return None

    def _bundled(self, step: Step) -> Step:
        """A join reads its file from the bundle too."""
        return replace(step, file_name=self._upload(joined_data(step)), source="") if isinstance(step, Join) else step

    def _upload(self, data: Data) -> str:
        return self._file(
            data.source, data.file_name, partial(self._workspace.store.read, self._project.id, data.source_file)
        )

    def _file(self, token: str, name: str, content: Callable[[], bytes]) -> str:
        """Its name in the bundle: one that every system allows, and that no other file has."""
        if token not in self.files:
            taken = {REPORT_NAME, SCRIPT_NAME, *(other.casefold() for other, _ in self.files.values())}
            path = PurePath(_UNPORTABLE.sub("_", name)[-_LONGEST_NAME:].strip(". ") or "data")
            # Python would import a file of the script's folder in place of a package of that name.
            suffix = path.suffix if path.suffix[1:].lower() in EXTENSIONS else f"{path.suffix}.txt"
            names = chain([path.stem + suffix], (f"{path.stem} ({number}){suffix}" for number in count(2)))
            self.files[token] = next(each for each in names if each.casefold() not in taken), content
        return self.files[token][0]


def _fitting(writer: CodeWriter, inputs: FitInputs) -> Iterator[str]:
    options = not_default(inputs.recipe)
    settings = inputs.settings
    lines = options.pop("spec", "").splitlines(keepends=True) or [""]
    options |= {name: not_default(options[name]) for name in ("panel", "pooling") if name in options}
    yield f"spec = {lines[0]!r}" if len(lines) == 1 else "\n    ".join(["spec = (", *map(repr, lines)]) + "\n)"
    if inputs.recipe.study:
        # Only a recipe can hold the question that the model was written from.
        fields = {name: value for name, value in not_default(inputs.recipe).items() if name != "spec"}
        recipe = writer.call(writer.name(Recipe), "spec=spec", **fields)
        yield "model = " + writer.call("pathmc.PathModel", recipe, "table.frame")
    else:
        yield "model = " + writer.call("pathmc.model", "spec", "data=table.frame", **options)
    yield writer.call(
        "model.fit", draws=settings.draws, chains=settings.chains, random_seed=settings.seed, sampler=settings.sampler
    )
