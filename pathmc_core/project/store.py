"""Projects on disk: a folder each, holding a small record with its history, and the files that those name."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec.structs import asdict, replace
from platformdirs import user_data_path

from pathmc_core.errors import ProjectError
from pathmc_core.project.files import write_atomically
from pathmc_core.project.history import Direction, History, Origin, State, restored, state_to_keep
from pathmc_core.project.records import TOKEN_PATTERN, Project, as_saved, decode_project, digest, new_token

RECORD, FORMS = "project.json", "forms.json"
MOST_FORM_CHOICES = 500
# A file that no record names is kept this long: a save may be about to name it, or a page to read it.
GRACE_SECONDS = 120


class NoSuchProject(ProjectError):
    def __init__(self) -> None:
        super().__init__("There is no project at this link. It may have been deleted, or belong to someone else.")


class DiskError(ProjectError):
    """The disk refused to be read or written, and may not the next time."""


class _WithHistory(msgspec.Struct):
    history: History = History()


@dataclass(frozen=True)
class Listing:
    project: Project
    saved_at: float


def default_home() -> Path:
    return Path(os.environ.get("PATHMC_HOME") or user_data_path("pathmc-workbench", appauthor=False))


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home.expanduser().resolve()
        self._root = self.home / "projects"
        self._file_lock = FileLock(self._root / "lock", poll_interval=0.002)

    def create(self, project: Project, file: Callable[[str], bytes] | None = None) -> Project:
        """Save a project under a new id. `file` gives the content of each file that it names."""
        project = tidied(as_saved(replace(project, id=new_token())))
        folder = self._folder(project.id)
        try:
            with _disk_errors():
                self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder.mkdir()
                if file is not None:
                    for name in project.files():
                        write_atomically(folder / name, file(name))
                self._write(project, History())
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return project

    def load(self, project_id: str) -> Project:
        with self._lock(to_read=True):
            return self._read(project_id)[0]

    def history(self, project_id: str) -> History:
        with self._lock(to_read=True):
            return self._read(project_id)[1]

    def open(self, project_id: str, person: str | None) -> Project:
        """Load a project for someone who has its link. One with an owner opens for that person alone."""
        project = self.load(project_id)
        if project.owner not in (None, person):
            raise NoSuchProject
        return project

    def change(self, project_id: str, edit: Callable[[Project], Project], origin: Origin = "app") -> Project:
        """Apply an edit to the saved record, with no other save in between. The analyst's can be undone."""
        with self._lock():
            before, history = self._read(project_id)
            if (after := tidied(as_saved(edit(before)))) != before:
                if left := state_to_keep(history, before, after, origin):
                    history = history.after_change(left, lambda name: self._size(project_id, name))
                self._replace(before, after, history, left)
        return after

    def move(self, project_id: str, direction: Direction) -> tuple[Project, str] | None:
        """Undo or redo one change. Returns the project and the words for that change; None if there is none."""
        with self._lock():
            before, history = self._read(project_id)
            if (state := history.next(direction)) is None:
                return None
            after = tidied(restored(decode_project(self.read(project_id, state.record_file)), before))
            left = State(change=state.change, files=state.files | before.files())
            self._replace(before, after, history.after_move(direction, left), left)
        return after, state.change

    def delete(self, project_id: str) -> None:
        with self._lock():
            (self._folder(project_id) / RECORD).unlink(missing_ok=True)
        shutil.rmtree(self._folder(project_id), ignore_errors=True)

    def recent(self, owner: str | None) -> list[Listing]:
        """That owner's projects, the last saved first."""
        found = []
        for record in self._root.glob(f"*/{RECORD}"):
            with suppress(ProjectError, FileNotFoundError):
                found.append(Listing(self.load(record.parent.name), record.stat().st_mtime))
        return sorted((item for item in found if item.project.owner == owner), key=lambda item: -item.saved_at)

    def put(self, project_id: str, name: str, content: Callable[[], bytes], *, again: bool = False) -> None:
        """Write a file for a change that is about to name it. One that is there already stays, unless `again`."""
        path = self._folder(project_id) / name
        with self._lock(), suppress(FileNotFoundError):
            os.utime(path)
            if not again:
                return
        with _disk_errors():
            write_atomically(path, content())

    def put_source(self, project_id: str, content: bytes) -> str:
        """Keep an uploaded file, and return the `source` by which Data names it."""
        source = digest(content)
        self.put(project_id, f"{source}.source", lambda: content)
        return source

    def has(self, project_id: str, name: str = RECORD) -> bool:
        return (self._root / project_id / name).is_file()

    def forms(self, project_id: str) -> dict[str, Any]:
        """What was last chosen in the pages' forms. That is no part of the record, so Undo and other tabs ignore it."""
        with self._lock(to_read=True), suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self._folder(project_id) / FORMS).read_bytes(), type=dict[str, Any])
        return {}

    def keep_forms(self, project_id: str, choices: dict[str, Any]) -> None:
        with self._lock():
            others = {key: value for key, value in self.forms(project_id).items() if key not in choices}
            kept = [(key, value) for key, value in (others | choices).items() if value is not None]
            write_atomically(self._folder(project_id) / FORMS, msgspec.json.encode(dict(kept[-MOST_FORM_CHOICES:])))

    def read(self, project_id: str, name: str) -> bytes:
        try:
            return (self._folder(project_id) / name).read_bytes()
        except FileNotFoundError:
            raise ProjectError(
                "A file of this project is gone. Reload the page; if that does not help, upload the data and fit again."
            ) from None

    def _folder(self, project_id: str) -> Path:
        if not re.match(TOKEN_PATTERN, project_id):
            raise NoSuchProject
        return self._root / project_id

    @contextmanager
    def _lock(self, *, to_read: bool = False) -> Iterator[None]:
        """Readers take it too, because Windows cannot replace a file that is open. A read-only folder has no writer."""
        with _disk_errors(), ExitStack() as held:
            with suppress(*[OSError] * to_read):
                self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.enter_context(self._file_lock)
            yield

    def _read(self, project_id: str) -> tuple[Project, History]:
        try:
            text = (self._folder(project_id) / RECORD).read_bytes()
        except FileNotFoundError:
            raise NoSuchProject from None
        project = replace(decode_project(text), id=project_id)
        with suppress(msgspec.ValidationError):
            return project, msgspec.json.decode(text, type=_WithHistory).history
        return project, History()

    def _write(self, project: Project, history: History) -> None:
        write_atomically(self._folder(project.id) / RECORD, msgspec.json.encode(asdict(project) | {"history": history}))

    def _size(self, project_id: str, name: str) -> int:
        return (self._folder(project_id) / name).stat().st_size if self.has(project_id, name) else 0

    def _replace(self, before: Project, after: Project, history: History, left: State | None) -> None:
        if left:
            write_atomically(self._folder(before.id) / left.record_file, msgspec.json.encode(before))
        self._write(after, history)
        needed = after.files() | history.files() | {RECORD, FORMS}
        needed_until_now = before.files()
        for path in self._folder(after.id).iterdir():
            if path.name in needed:
                continue
            with suppress(OSError):
                if path.name in needed_until_now:
                    os.utime(path)
                elif time.time() - path.stat().st_mtime > GRACE_SECONDS:
                    path.unlink()


def tidied(project: Project) -> Project:
    """Without the fits of variants that are gone."""
    variant_ids = {variant.id for variant in project.variants.values()}
    return replace(project, fits={key: fit for key, fit in project.fits.items() if key in variant_ids})


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DiskError(
            f"The projects' folder cannot be used: {error.strerror}. Check that it has room and can be written to."
        ) from error
