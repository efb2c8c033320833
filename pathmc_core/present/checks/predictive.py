"""Predictive checks in words and figures, after the fit and before it."""

import pandas as pd

from pathmc_core.model.build import Model
from pathmc_core.model.notice import Notice
from pathmc_core.model.ops import Floats
from pathmc_core.present.checks.view_figure import central_bands, view_figure
from pathmc_core.present.presentation import Presentation, presents
from pathmc_core.present.words import LEVEL, number, percent
from pathmc_core.query.checks.predictive import CheckAnswer, PredictiveCheck, check_priors

HOW_TO_READ = "The orange diamonds are the real data. They should lie mostly inside the blue range of the simulations."
_STATISTICS_OF_PRIORS = ("average", "standard deviation")


@presents(PredictiveCheck)
def present_predictive_check(answer: CheckAnswer, _: float | None = None) -> Presentation:
    outcome, findings, remedies = answer.views[0].along, answer.findings, answer.remedies
    verdict = (
        f"The model does not reproduce {outcome} well."
        if findings
        else f"Data simulated from the model look like the real {outcome}."
    )
    ending = [f"Next step: {remedies[0].action[0].lower()}{remedies[0].action[1:]}."] if remedies else []
    caveat = "No misfit was found in its spread or along its causes. That cannot show that the diagram is right."
    return Presentation(
        title=f"Predictive check of {outcome}",
        sentences=(verdict, *([finding.text for finding in findings] or [caveat]), *ending),
        figures=tuple(view_figure(view, answer.quantity, answer.is_probability) for view in answer.views),
        table=_statistics_table(answer.cells, answer.draws[0]),
        notices=(Notice(HOW_TO_READ), *answer.notices),
    )


def prior_predictive_presentation(model: Model, outcome: str) -> Presentation:
    """What the priors alone expect of an outcome. It needs no fit."""
    check = check_priors(model, outcome)
    bands = central_bands(check.statistics).set_axis(check.cells["statistic"])
    seen = check.cells.set_index("statistic")["observed"]
    write = percent if model.event(outcome) else number
    what = f"the {check.quantity}" if model.event(outcome) else f"the average of {check.quantity}"
    low, high = bands.loc["average", ["lower", "upper"]]
    expected = (
        f"Before seeing the data, the priors put {what} between {write(low)} and {write(high)} ({LEVEL} of "
        f"simulations). In the data it is {write(seen['average'])}."
    )
    reach = pd.DataFrame(check.statistics, columns=seen.index).agg(["min", "max"])
    missed = [name for name in seen.index.intersection(_STATISTICS_OF_PRIORS) if not _within(seen[name], reach[name])]
    verdict = (
        f"The priors all but rule out the real {missed[0]} of {outcome}. Check their units, or widen them."
        if missed
        else f"The priors leave room for the real {outcome}."
    )
    return Presentation(
        title=f"What the priors expect of {outcome}",
        sentences=(verdict, expected),
        figures=(view_figure(check.view, check.quantity),),
        table=_statistics_table(check.cells, check.statistics),
        notices=(Notice(f"{HOW_TO_READ} A wide range means weak priors, which let the data speak."),),
    )


def _within(value: float, ends: pd.Series) -> bool:
    return bool(ends["min"] <= value <= ends["max"])


def _statistics_table(cells: pd.DataFrame, simulated: Floats) -> pd.DataFrame:
    bands = central_bands(simulated)
    return pd.DataFrame(
        {
            "Statistic": cells["statistic"],
            "Real data": cells["observed"],
            "Simulated (median)": bands["mean"],
            f"{LEVEL} from": bands["lower"],
            f"{LEVEL} to": bands["upper"],
        }
    )
