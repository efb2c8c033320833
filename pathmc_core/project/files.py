"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
from pathlib import Path

from pathmc_core.project.records import new_token


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_suffix(f".{new_token()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
