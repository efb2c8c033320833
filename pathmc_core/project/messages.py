"""What the server and a fit worker say to each other over a pipe."""

from typing import IO, Any

import msgspec
from msgspec import Struct

from pathmc_core.fit.settings import FitSettings
from pathmc_core.model.recipe import Recipe

OUT_OF_MEMORY_STATUS = 75
_LENGTH_BYTES = 8


class Request(Struct, frozen=True):
    project_id: str
    recipe: Recipe
    settings: FitSettings
    table: bytes


class Advanced(Struct, frozen=True, tag=True):
    share: float
    words: str


class Finished(Struct, frozen=True, tag=True):
    posterior: bytes


class Refused(Struct, frozen=True, tag=True):
    message: str


Reply = Advanced | Finished | Refused


def send(pipe: IO[bytes], message: Request | Reply) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(_LENGTH_BYTES))
    pipe.write(body)
    pipe.flush()


def receive(pipe: IO[bytes], kind: Any) -> Any:
    """The next message. Raises EOFError if the other side has gone."""
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    body = pipe.read(length)
    if not body or len(body) < length:
        raise EOFError
    return msgspec.msgpack.decode(body, type=kind)
