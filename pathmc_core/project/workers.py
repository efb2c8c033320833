"""The server's side of the worker processes, which stay warm between fits.

A ProcessPoolExecutor would not do: it cannot stop a running task, one crash fails every task, and its children run
the app's script again.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from pathmc_core.errors import ModelError
from pathmc_core.fit.settings import Progress
from pathmc_core.project.messages import (
    OUT_OF_MEMORY_STATUS,
    Advanced,
    Finished,
    Refused,
    Reply,
    Request,
    receive,
    send,
)

# 9 is SIGKILL, which is how the system ends a process when memory runs out.
_MEMORY_STATUSES = (OUT_OF_MEMORY_STATUS, -9)


class Worker:
    def __init__(self, cache_folder: Path) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", "pathmc_core.project.worker", str(os.getpid()), str(cache_folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],
        )

    def fit(self, request: Request, progress: Progress) -> Finished | Refused:
        assert self.process.stdin
        assert self.process.stdout
        try:
            send(self.process.stdin, request)
            while isinstance(reply := receive(self.process.stdout, Reply), Advanced):
                progress(reply.share, reply.words)
        except (EOFError, OSError, ValueError):
            if self.process.wait() in _MEMORY_STATUSES:
                raise ModelError(
                    "The fit was stopped, most likely because it ran out of memory. Your work is safe. "
                    "Try fewer draws, fewer rows or a smaller model."
                ) from None
            raise ModelError("The fit stopped unexpectedly. Your work is safe. Try fitting again.") from None
        return reply

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class Workers:
    """Lends out idle workers, the last used first, and replaces any that is stopped or dies."""

    def __init__(self, cache_folder: Path) -> None:
        self._cache_folder = cache_folder
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False
        self._lock = Lock()

    def warm(self) -> None:
        """Have a worker ready for the next fit."""
        with self._lock:
            if not (self._idle or self._busy or self._closed):
                self._idle.append(Worker(self._cache_folder))

    def fit(self, request: Request, progress: Progress, on_start: Callable[[Callable[[], None]], None]) -> bytes:
        """Fit in a worker and return the posterior. `on_start` is handed a function that stops the fit at once."""
        worker = self._borrow()

        def stop() -> None:
            if running:
                worker.process.kill()

        running = True
        try:
            on_start(stop)
            reply = worker.fit(request, progress)
        except BaseException:
            worker.close()
            raise
        finally:
            running = False
            self._give_back(worker)
        if isinstance(reply, Refused):
            raise ModelError(reply.message)
        return reply.posterior

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.process.kill()
            while self._idle:
                self._idle.pop().close()

    def _borrow(self) -> Worker:
        with self._lock:
            if self._closed:
                raise ModelError("The app is shutting down. Start it again and refit.")
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else Worker(self._cache_folder)
            self._busy.add(worker)
            return worker

    def _give_back(self, worker: Worker) -> None:
        with self._lock:
            self._busy.remove(worker)
            if worker.process.poll() is None:
                self._idle.append(worker)
        self.warm()
