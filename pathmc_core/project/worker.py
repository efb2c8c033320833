"""A process that fits what the server sends it: `python -m pathmc_core.project.worker SERVER_PID CACHE_FOLDER`."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import IO

import psutil

from pathmc_core.errors import PathError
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
from pathmc_core.project.warmup import SLOW_FIT, warm_up

DEFAULT_SHARE_OF_MEMORY = 0.6


def main(server_pid: int, cache_folder: Path) -> None:
    # Libraries print. The replies keep the real standard output to themselves.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Ctrl+C reaches every process of the terminal; the server ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_watch, args=(server_pid,), daemon=True).start()
    try:
        _serve(sys.stdin.buffer, replies, cache_folder)
    except MemoryError:
        os._exit(OUT_OF_MEMORY_STATUS)
    except (EOFError, BrokenPipeError):
        os._exit(0)


def _watch(server_pid: int) -> None:
    """End this process, whatever it is doing, once the server is gone or too much memory is in use."""
    default = psutil.virtual_memory().total * DEFAULT_SHARE_OF_MEMORY / 2**20
    limit = float(os.environ.get("PATHMC_WORKER_MB", default)) * 2**20
    with suppress(psutil.NoSuchProcess):
        server, worker = psutil.Process(server_pid), psutil.Process()
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            if worker.memory_info().rss > limit:
                os._exit(OUT_OF_MEMORY_STATUS)
            time.sleep(0.2)
    os._exit(0)


def _serve(requests: IO[bytes], replies: IO[bytes], cache_folder: Path) -> None:
    # These imports take seconds, so they come after the watch has begun and before the first request.
    from pathmc_core.fit.run import fit_model
    from pathmc_core.model.build import build_model
    from pathmc_core.project.cache import DiskCache
    from pathmc_core.project.formats import fit_to_bytes, frame_from_bytes

    warm_up(SLOW_FIT)
    one_at_a_time = Lock()

    def reply(message: Reply) -> None:
        with one_at_a_time:
            send(replies, message)

    def progress(share: float, words: str) -> None:
        reply(Advanced(float(share), words))

    def fit(request: Request) -> Reply:
        try:
            model = build_model(request.recipe, frame_from_bytes(request.table))
            cache = DiskCache(cache_folder, request.project_id)
            return Finished(fit_to_bytes(fit_model(model, request.settings, progress=progress, cache=cache)))
        except PathError as error:
            return Refused(str(error))

    while True:
        reply(fit(receive(requests, Request)))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
