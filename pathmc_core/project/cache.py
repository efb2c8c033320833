"""The cache of fitted blocks on disk, which the server and its workers share."""

import os
from contextlib import suppress
from pathlib import Path

from pathmc_core.project.files import write_atomically
from pathmc_core.project.records import digest

DEFAULT_MEGABYTES = 1000


class DiskCache:
    """Drops what was used least recently. A failing disk costs a refit, never the fit."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._max_bytes = int(os.environ.get("PATHMC_CACHE_MB", DEFAULT_MEGABYTES)) * 2**20
        # Draws made by another version of the models or samplers are never used.
        sources = sorted(path for part in ("model", "fit") for path in (Path(__file__).parents[1] / part).rglob("*.py"))
        self._code = digest(b"".join(path.read_bytes() for path in sources))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            os.utime(self._path(key))
            return self._path(key).read_bytes()
        return None

    def put(self, key: str, value: bytes) -> None:
        if len(value) <= self._max_bytes:
            with suppress(OSError):
                write_atomically(self._path(key), value)
                self._trim()

    def _path(self, key: str) -> Path:
        return self.folder / digest(f"{self._code} {key}".encode())

    def _trim(self) -> None:
        room = self._max_bytes
        for entry in sorted(os.scandir(self.folder), key=lambda entry: -entry.stat().st_mtime_ns):
            room -= entry.stat().st_size
            if room < 0:
                Path(entry).unlink(missing_ok=True)
