"""Something that the reader of a number must know."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Notice:
    text: str
    level: Literal["info", "warning"] = "info"
