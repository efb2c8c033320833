"""Public data, cut down from the causaldata package. CREDITS.md has the sources and the licence."""

from importlib.resources import files

import pandas as pd

from pathmc_core.data.examples.example import Example
from pathmc_core.data.read import read_table

_VIA = "From the causaldata package by Nick Huntington-Klein (MIT licence)."


def nhefs() -> Example:
    return Example(
        "Quitting smoking and weight",
        "1,629 US smokers, seen in 1971 and 1982. Did quitting (qsmk) change their weight in kilograms (wt82_71)? "
        "Those who quit differed in age, sex, education, exercise and how much they smoked.",
        "NHANES I Epidemiologic Follow-up Study (US National Center for Health Statistics), as prepared by Hernán "
        f"and Robins for Causal Inference: What If. {_VIA}",
        _frame("nhefs.csv"),
    )


def nsw() -> Example:
    return Example(
        "Job training and earnings",
        "445 people, randomly given a place in a work programme (treat) or not. Did it raise their 1978 earnings "
        "in dollars (re78), many of which are zero, and for whom?",
        f"National Supported Work Demonstration: LaLonde (1986), in the sample of Dehejia and Wahba (1999). {_VIA}",
        _frame("nsw.csv"),
    )


def _frame(name: str) -> pd.DataFrame:
    return read_table(files(__package__).joinpath(name).read_bytes(), name=name).frame
