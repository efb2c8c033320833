"""The record that every example comes as."""

from dataclasses import dataclass

import pandas as pd

GENERATED = "Generated data, made up for this example."


@dataclass(frozen=True, eq=False)
class Example:
    title: str
    description: str
    credit: str
    frame: pd.DataFrame
