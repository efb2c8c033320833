"""Predictive checks in words and figures, after the fit and before it."""

import pandas as pd

from pathmc_core.model.build import Model
from pathmc_core.present.checks.view_figure import central_bands, view_figure
from pathmc_core.present.notes import say
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.words import LEVEL, number, percent
from pathmc_core.questions.predictive import CheckAnswer, PredictiveCheck, PriorCheck, check_priors
from pathmc_core.stats.arrays import Floats

HOW_TO_READ = "The orange diamonds are the real data. They should lie mostly inside the blue range of the simulations."
LEAST_COVERED = 0.75


@presents(PredictiveCheck)
def present_predictive_check(answer: CheckAnswer, _: float | None = None) -> Presentation:
    outcome = answer.views[0].along
    findings = answer.findings
    actions = [say(remedy.note) for remedy in answer.remedies]
    verdict = (
        f"The model does not reproduce {outcome} well."
        if findings
        else f"Data simulated from the model look like the real {outcome}."
    )
    ending = [f"Next step: {actions[0][0].lower()}{actions[0][1:]}."] if actions else []
    caveat = "No misfit was found in its spread or along its causes. That cannot show that the diagram is right."
    return Presentation(
        title=f"Predictive check of {outcome}",
        sentences=(verdict, *([say(finding.note) for finding in findings] or [caveat]), *ending),
        figures=tuple(view_figure(view, answer.quantity, answer.is_probability) for view in answer.views),
        table=_statistics_table(answer.cells, answer.draws[0]),
        notices=(Remark(HOW_TO_READ), *answer.notices),
    )


def prior_predictive_presentation(model: Model, outcome: str) -> Presentation:
    """What the priors alone expect of an outcome. It needs no fit."""
    check = check_priors(model, outcome)
    verdict = (
        f"The priors leave room for the real {outcome}."
        if check.covered >= LEAST_COVERED
        else f"The priors all but rule out the real {outcome} in {1 - check.covered:.0%} of rows. Check their units, "
        "or widen them."
    )
    return Presentation(
        title=f"What the priors expect of {outcome}",
        sentences=(verdict, _expected(check, model.event(outcome) is not None)),
        figures=(view_figure(check.view, check.quantity),),
        table=_statistics_table(check.cells, check.statistics),
        notices=(Remark(f"{HOW_TO_READ} A wide range means weak priors, which let the data speak."),),
    )


def _expected(check: PriorCheck, is_probability: bool) -> str:
    start = "Before seeing the data, the priors put"
    seen = check.cells.set_index("statistic")["observed"]
    if check.view.kind != "shares":
        real = f"{number(seen['lowest'])} to {number(seen['highest'])}"
        low, high = map(number, check.reach)
        return f"{start} {LEVEL} of the values between {low} and {high}. The real ones run from {real}."
    write = percent if is_probability else number
    low, high = map(write, central_bands(check.statistics).loc[0, ["lower", "upper"]])
    return f"{start} the average {check.quantity} between {low} and {high}. In the data it is {write(seen['average'])}."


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
