"""What a project holds, as records that JSON can hold. Large things are files that the records name."""

import hashlib
import secrets
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr, replace

from pathmc_core.data.options import ReadOptions
from pathmc_core.data.steps import Join, Step
from pathmc_core.errors import ProjectError, unknown
from pathmc_core.fit.settings import FitSettings
from pathmc_core.model.recipe import Recipe
from pathmc_core.project.migrations import FORMAT_VERSION, migrated

MAX_RECORD_BYTES = 50 * 2**20
FIRST_VARIANT = "Main model"
TOKEN_PATTERN = r"\A[0-9a-f]{32}\Z"
# Raise it whenever a change to the readers or the steps would give some saved file another table.
READER_VERSION = 2

# Files are named by tokens alone, so no saved record can point outside its folder.
Token = Annotated[str, Meta(pattern=TOKEN_PATTERN)]


def new_token() -> str:
    return secrets.token_hex(16)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class Data(Struct, frozen=True, kw_only=True):
    """An uploaded file, how it is read and what is done to it afterwards."""

    file_name: str
    source: Token
    # The READER_VERSION that the file was uploaded under.
    reader: int = 1
    options: ReadOptions = field(default_factory=ReadOptions)
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        # A file from before kinds were shown goes on giving the scores and codes that it gave.
        if self.reader == 1:
            force_setattr(self, "options", replace(self.options, earlier_rules=True))

    @property
    def key(self) -> str:
        return digest(msgspec.json.encode(self, order="deterministic"))

    @property
    def source_file(self) -> str:
        return f"{self.source}.source"

    @property
    def uploads(self) -> list["Data"]:
        """This file, and each that a step joins to it."""
        return [self, *(joined_data(step) for step in self.steps if isinstance(step, Join))]

    @property
    def step_ids(self) -> list[str]:
        """An id outlasts the removal or moving of other steps. Equal steps all get new ones when one of them goes."""
        texts = [digest(msgspec.json.encode(step)) for step in self.steps]
        return [f"{text}-{texts[:at].count(text)}-{texts.count(text)}" for at, text in enumerate(texts)]


def joined_data(join: Join) -> Data:
    return Data(file_name=join.file_name, source=join.source, options=join.options, reader=READER_VERSION)


class EarlierSpec(Struct, frozen=True):
    text: str
    written_at: float


class MainQuestion(Struct, frozen=True):
    """What the analyst would change and what it should affect. Forms start from it."""

    treatment: str
    outcome: str


class Variant(Struct, frozen=True, kw_only=True):
    """One named model of the project. The id outlasts a rename."""

    name: str
    id: Token = field(default_factory=new_token)
    recipe: Recipe = field(default_factory=Recipe)
    settings: FitSettings = field(default_factory=FitSettings)
    main_question: MainQuestion | None = None
    written_at: float = 0.0
    # Newest first.
    earlier_specs: tuple[EarlierSpec, ...] = ()


class FitInputs(Struct, frozen=True):
    """All that a fit is made from."""

    recipe: Recipe
    settings: FitSettings
    data: Data
    # Set once the app no longer builds from these the model that the saved draws belong to.
    outdated: bool = False


class SavedFit(Struct, frozen=True, kw_only=True):
    inputs: FitInputs
    table: Token
    posterior: Token = field(default_factory=new_token)

    @property
    def table_file(self) -> str:
        return f"{self.table}.parquet"

    @property
    def posterior_file(self) -> str:
        return f"{self.posterior}.nc"

    def files(self) -> set[str]:
        return {*(each.source_file for each in self.inputs.data.uploads), self.table_file, self.posterior_file}


class Pin(Struct, frozen=True, kw_only=True):
    """A question in the report, as `question_to_json` gives it. Its variant's last fit answers it."""

    variant: str
    question: dict[str, Any]
    note: str = ""
    threshold: float | None = None
    id: Token = field(default_factory=new_token)


class Report(Struct, frozen=True, kw_only=True):
    title: str = ""
    notes: str = ""
    pins: tuple[Pin, ...] = ()


class Project(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    id: Token = field(default_factory=new_token)
    owner: str | None = None
    name: str = "Untitled project"
    data: Data | None = None
    variants: dict[str, Variant] = field(default_factory=lambda: {FIRST_VARIANT: Variant(name=FIRST_VARIANT)})
    current: str = FIRST_VARIANT
    live_fit: bool = True
    report: Report = field(default_factory=Report)
    # What a page keeps between visits that is no part of a model or the report, as plain JSON by the page's name.
    drafts: dict[str, Any] = {}
    # The last fit of each variant, by the variant's id.
    fits: dict[str, SavedFit] = {}

    def __post_init__(self) -> None:
        named = {self.current, *(pin.variant for pin in self.report.pins)}
        if not named <= self.variants.keys() or any(name != kept.name for name, kept in self.variants.items()):
            raise ValueError("the project names a model variant that it does not hold")

    @property
    def main_question(self) -> MainQuestion | None:
        """That of the current variant."""
        return self.variant().main_question

    def variant(self, name: str | None = None) -> Variant:
        """The variant of that name, or the current one."""
        if name is not None and name not in self.variants:
            raise ProjectError(unknown("model variant", name, self.variants))
        return self.variants[self.current if name is None else name]

    def required_data(self) -> Data:
        if self.data is None:
            raise ProjectError("This project has no data yet. Upload a file on the Data page.")
        return self.data

    def inputs(self, name: str | None = None) -> FitInputs:
        """What a fit of that variant would be made from now."""
        variant = self.variant(name)
        return FitInputs(variant.recipe, variant.settings, self.required_data())

    def files(self) -> set[str]:
        """The names of the files that belong with this record."""
        names = {each.source_file for each in self.data.uploads} if self.data else set()
        return names.union(*(fit.files() for fit in self.fits.values()))


class _Header(Struct):
    format_version: Annotated[int, Meta(ge=1)]


def decode_project(text: bytes) -> Project:
    try:
        if msgspec.json.decode(text, type=_Header).format_version > FORMAT_VERSION:
            raise ProjectError("This project was saved by a newer PathMC Workbench. Update the app to open it.")
        return msgspec.convert(migrated(msgspec.json.decode(text)), Project)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, msgspec.DecodeError) as error:
        raise damaged(str(error)) from error


def as_saved(project: Project) -> Project:
    """The project as it would be read back. Refuses one that could not be."""
    text = msgspec.json.encode(project, enc_hook=lambda numpy_scalar: numpy_scalar.item())
    if len(text) > MAX_RECORD_BYTES:
        raise ProjectError(f"A project's models and notes can take {MAX_RECORD_BYTES >> 20} MB. Shorten them.")
    try:
        return msgspec.json.decode(text, type=Project)
    except msgspec.ValidationError as error:
        raise ProjectError(f"This change was not saved, because a value is not valid: {error}.") from error


def damaged(cause: str) -> ProjectError:
    return ProjectError(f"This project is damaged ({cause}). Use another copy of it.")
