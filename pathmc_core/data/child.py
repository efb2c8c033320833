"""Running a reader in a process of its own, where a damaged or vast file cannot harm the server."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, CalledProcessError, Popen, TimeoutExpired
from tempfile import TemporaryFile

import psutil


def run_child(script: Path, data: bytes, most_bytes: int, *arguments: str) -> bytes:
    """What the script writes, given `data` to read. Raises MemoryError if it needs more than `most_bytes`."""
    # -P keeps this folder, whose numbers.py would hide Python's own, off the child's path.
    command = [sys.executable, "-P", str(script), *arguments]
    deadline = time.monotonic() + 30 + len(data) / 10**6
    with TemporaryFile() as source:
        source.write(data)
        source.seek(0)
        with Popen(command, stdin=source, stdout=PIPE, stderr=PIPE) as child:
            try:
                output, errors = _watched(child, most_bytes, deadline)
            finally:
                for process in _family(child):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
    if child.returncode:
        # The workbook reader's words for a size that it, or the system, refuses outright.
        too_large = b"Cell limit exceeded" in errors or b"memory allocation" in errors
        raise MemoryError if too_large else CalledProcessError(child.returncode, command)
    return output


def _watched(child: Popen[bytes], most_bytes: int, deadline: float) -> tuple[bytes, bytes]:
    while time.monotonic() < deadline:
        with suppress(TimeoutExpired):
            return child.communicate(timeout=0.05)
        with suppress(psutil.NoSuchProcess):
            if sum(process.memory_info().rss for process in _family(child)) > most_bytes:
                raise MemoryError
    raise TimeoutError


def _family(child: Popen[bytes]) -> list[psutil.Process]:
    """The running child and all that it started: in a Windows venv, the child only launches the real Python."""
    with suppress(psutil.NoSuchProcess):
        if child.poll() is None:
            process = psutil.Process(child.pid)
            return [*process.children(recursive=True), process]
    return []
