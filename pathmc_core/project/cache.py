"""The cache of fitted blocks on disk, which the server and its workers share."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathmc_core.project.files import write_atomically
from pathmc_core.project.records import digest

DEFAULT_MEGABYTES = 1000
_CHECKSUM_BYTES = 4


class DiskCache:
    """One project's share of the folder, which drops what was used least recently.

    A failing disk or a damaged file costs a refit, never the fit.
    """

    def __init__(self, folder: Path, project_id: str) -> None:
        self._folder = folder
        self._project_id = project_id
        self._max_bytes = int(os.environ.get("PATHMC_CACHE_MB", DEFAULT_MEGABYTES)) * 2**20

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            os.utime(self._path(key))
            with self._path(key).open("rb") as file:
                checksum, value = file.read(_CHECKSUM_BYTES), file.read()
            if checksum == _checksum(value):
                return value
        return None

    def put(self, key: str, value: bytes) -> None:
        if len(value) <= self._max_bytes:
            with suppress(OSError):
                self._folder.mkdir(mode=0o700, exist_ok=True)
                write_atomically(self._path(key), _checksum(value) + value)
                self._trim()

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._project_id}.{digest(f'{_code()} {key}'.encode())}"

    def _trim(self) -> None:
        room = self._max_bytes
        for entry in sorted(os.scandir(self._folder), key=lambda entry: -entry.stat().st_mtime_ns):
            room -= entry.stat().st_size
            if room < 0:
                Path(entry).unlink(missing_ok=True)


def drop_orphans(folder: Path, is_project: Callable[[str], bool]) -> None:
    """Remove the draws of projects that no longer exist."""
    for path in folder.glob("*"):
        if not is_project(path.name.partition(".")[0]):
            with suppress(OSError):
                path.unlink()


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(_CHECKSUM_BYTES)


@cache
def _code() -> str:
    """Draws made by another version of the models or samplers are never used."""
    sources = sorted(path for part in ("model", "fit") for path in (Path(__file__).parents[1] / part).rglob("*.py"))
    return digest(b"".join(path.read_bytes() for path in sources))
