"""The leave-one-out ranking of model variants, in words that do not make much of small differences."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import ndtri

from pathmc_core.checks.comparison import compare_fits
from pathmc_core.errors import listed
from pathmc_core.fit.result import Fit
from pathmc_core.fit.settings import Progress
from pathmc_core.present.figures import forest_figure
from pathmc_core.present.presentation import Presentation, Remark
from pathmc_core.present.words import number
from pathmc_core.stats.estimate import HDI_PROB

# A smaller difference in ELPD says little, and its standard error is unreliable.
SMALL_DIFFERENCE = 4.0
NOT_CAUSAL = (
    "Predicting better does not make a model's effects causal: adding a consequence of the outcome, for one, improves "
    "the score and spoils the effect. Use it to choose families and shapes, not arrows."
)
COLUMNS = {
    "elpd": "Score (ELPD)",
    "elpd_diff": "Behind the best",
    "dse": "Standard error",
    "elpd_zero": "Zero rows",
    "elpd_positive": "Positive rows",
    "p_loo": "Parameters",
    "unreliable_rows": "High Pareto k",
}


def comparison_presentation(
    fits: Mapping[str, Fit], outcome: str, *, common_rows: bool = False, progress: Progress | None = None
) -> Presentation:
    found = compare_fits(fits, outcome, common_rows=common_rows, progress=progress)
    table = found.table
    shown = table.assign(elpd_diff=table["elpd_diff"].abs()).filter(list(COLUMNS)).rename(columns=COLUMNS)
    how = (
        f"Each model is scored on how well it predicts each of {found.n_rows:,} rows when that row is left out (LOO). "
        "Bars show how far chance could move each gap. The table also has each model's effective number of parameters, "
        "and counts the rows whose score is unreliable (high Pareto k)."
    )
    return Presentation(
        title=f"Which model predicts {outcome} best?",
        sentences=tuple(_sentences(table)),
        figures=(_ranking_figure(table),),
        table=shown.rename_axis("Model").reset_index(),
        table_first=True,
        notices=(Remark(how), *found.notices, Remark(NOT_CAUSAL)),
    )


def _sentences(table: pd.DataFrame) -> list[str]:
    best = table.index[0]
    rest = table.iloc[1:]
    if rest.empty:
        return [f"'{best}' is the only model. A score means something only beside another model's."]
    if not rest[["elpd_diff", "dse"]].to_numpy().any():
        return ["These models predict this outcome in exactly the same way."]
    is_clear = -rest["elpd_diff"] > np.maximum(SMALL_DIFFERENCE, 2 * rest["dse"])
    if not is_clear.all():
        close = listed(f"'{name}'" for name in [best, *rest.index[~is_clear]])
        first = f"The data cannot tell {close} apart. Prefer the one that is simpler or makes more sense."
    elif table["unreliable_rows"].iloc[0]:
        first = f"'{best}' seems to predict best, but some rows make its score unreliable."
    else:
        first = f"'{best}' predicts best."
    gaps = [
        f"'{name}' is {number(-row['elpd_diff'], 4 * row['dse'])} points behind (standard error "
        f"{number(row['dse'], 4 * row['dse'])}): {'clearly worse' if is_clear[name] else 'too close to call'}."
        for name, row in rest.iterrows()
    ]
    return [first, *gaps]


def _ranking_figure(table: pd.DataFrame) -> go.Figure:
    chances = np.array([0.5, (1 - HDI_PROB) / 2, (1 + HDI_PROB) / 2, 0.25, 0.75])
    ends = table[["elpd_diff"]].to_numpy() + table[["dse"]].to_numpy() * ndtri(chances)
    estimates = pd.DataFrame(ends, columns=["mean", "lower", "upper", "lower50", "upper50"])
    return forest_figure(table.index, estimates, x_title="Score against the best model (higher is better)")
