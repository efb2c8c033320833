"""Projects on disk: a folder each, holding a small record and the files that it names, which never change."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec.structs import replace
from platformdirs import user_data_path

from pathmc_core.errors import ProjectError
from pathmc_core.project.files import write_atomically
from pathmc_core.project.records import TOKEN_PATTERN, Project, as_saved, decode_project, digest, new_token

RECORD = "project.json"
# A file that no record names is kept this long: a save may be about to name it, or a page to read it.
GRACE_SECONDS = 120


class NoSuchProject(ProjectError):
    def __init__(self) -> None:
        super().__init__("There is no project at this link. It may have been deleted, or belong to someone else.")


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
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def create(self, project: Project, file: Callable[[str], bytes] | None = None) -> Project:
        """Save a project under a new id. `file` gives the content of each file that it names."""
        project = as_saved(replace(project, id=new_token()))
        folder = self._folder(project.id)
        try:
            with _disk_errors():
                folder.mkdir()
                if file is not None:
                    for name in project.files():
                        write_atomically(folder / name, file(name))
                self._write(project)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return project

    def load(self, project_id: str) -> Project:
        with self._lock():
            return self._read(project_id)

    def open(self, project_id: str, person: str | None) -> Project:
        """Load a project for someone who has its link. One with an owner opens for that person alone."""
        project = self.load(project_id)
        if project.owner not in (None, person):
            raise NoSuchProject
        return project

    def change(self, project_id: str, edit: Callable[[Project], Project]) -> Project:
        """Apply an edit to the saved record, with no other save in between."""
        with self._lock():
            before = self._read(project_id)
            after = as_saved(edit(before))
            variant_ids = {variant.id for variant in after.variants.values()}
            after = replace(after, fits={key: fit for key, fit in after.fits.items() if key in variant_ids})
            if after != before:
                with _disk_errors():
                    self._write(after)
                self._sweep(before, after)
        return after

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

    def put(self, project_id: str, name: str, content: Callable[[], bytes]) -> None:
        """Write a file, unless it is there already, for a change that is about to name it."""
        path = self._folder(project_id) / name
        with self._lock(), suppress(FileNotFoundError):
            os.utime(path)
            return
        with _disk_errors():
            write_atomically(path, content())

    def put_source(self, project_id: str, content: bytes) -> str:
        """Keep an uploaded file, and return the `source` by which Data names it."""
        source = digest(content)
        self.put(project_id, f"{source}.source", lambda: content)
        return source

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

    def _lock(self) -> FileLock:
        # Readers take it too, because Windows cannot replace a file that is open.
        return FileLock(self._root / "lock", poll_interval=0.002)

    def _read(self, project_id: str) -> Project:
        try:
            return replace(decode_project((self._folder(project_id) / RECORD).read_bytes()), id=project_id)
        except FileNotFoundError:
            raise NoSuchProject from None

    def _write(self, project: Project) -> None:
        write_atomically(self._folder(project.id) / RECORD, msgspec.json.encode(project))

    def _sweep(self, before: Project, after: Project) -> None:
        needed, needed_until_now = after.files() | {RECORD}, before.files()
        for path in self._folder(after.id).iterdir():
            with suppress(OSError):
                if path.name in needed:
                    continue
                if path.name in needed_until_now:
                    os.utime(path)
                elif time.time() - path.stat().st_mtime > GRACE_SECONDS:
                    path.unlink()


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ProjectError(
            f"The project could not be saved: {error.strerror}. Check that the disk has room and can be written to."
        ) from error
