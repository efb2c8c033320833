"""Whether the sampler did its job: each parameter's R-hat and effective sizes, and one parameter's chains."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.engine.subject import Subject
from pathmc_core.fit.diagnostics import LARGEST_RHAT, LEAST_ESS, BlockReport, mixing_of
from pathmc_core.fit.result import Fit
from pathmc_core.fit.run import MOST_DRAWS
from pathmc_core.fit.settings import FitSettings, Progress
from pathmc_core.model.notice import Note
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import answers
from pathmc_core.trust.judge import descriptive

MOST_PARAMETERS = 150


class Convergence(Question, tag="convergence", frozen=True, kw_only=True):
    pass


class Chains(Question, tag="chains", frozen=True, kw_only=True):
    name: str


@dataclass(frozen=True, eq=False, kw_only=True)
class ConvergenceAnswer(Answer):
    """The cells hold each parameter's rhat, ess_bulk, ess_tail and whether those are sound, worst first."""

    reports: tuple[BlockReport, ...]
    settings: FitSettings
    n_parameters: int


@dataclass(frozen=True, eq=False, kw_only=True)
class ChainsAnswer(Answer):
    # By chain and draw.
    diverging: np.ndarray


@answers(Convergence)
def answer_convergence(subject: Subject, question: Convergence, _: Progress | None = None) -> ConvergenceAnswer:
    # Widening adds independent noise, which would hide slow mixing.
    fit = subject.fit.unwidened
    # Scales and the like mix worst, so they are the last to be left out of a long list.
    names = sorted(fit.quantities, key=lambda name: fit.quantities[name].kind == "coefficient")
    varying = {name: draws for name in names[:MOST_PARAMETERS] if np.ptp(draws := fit.parameter(name)) > 0}
    draws = np.array([fit.by_chain(each) for each in varying.values()])
    bulk, tail, rhat = mixing_of(draws) if varying else np.empty((3, 0))
    sound = (rhat <= LARGEST_RHAT) & (np.minimum(bulk, tail) >= LEAST_ESS)
    cells = pd.DataFrame({"parameter": list(varying), "rhat": rhat, "ess_bulk": bulk, "ess_tail": tail, "sound": sound})
    cells = cells.sort_values(["sound", "ess_bulk"])
    return ConvergenceAnswer(
        question=question,
        cells=cells.reset_index(drop=True),
        draws=np.empty((fit.settings.chains, 0, len(cells))),
        verdict=descriptive(subject, Note("checks_fit")),
        quantity="convergence",
        reports=fit.reports,
        settings=fit.settings,
        n_parameters=len(names),
    )


@answers(Chains)
def answer_chains(subject: Subject, question: Chains, _: Progress | None = None) -> ChainsAnswer:
    fit = subject.fit.unwidened
    return ChainsAnswer(
        question=question,
        cells=pd.DataFrame(index=[0]),
        draws=fit.by_chain(fit.parameter(question.name)[:, None]),
        verdict=descriptive(subject, Note("checks_fit")),
        quantity=question.name,
        diverging=fit.by_chain(fit.diverging),
    )


def more_draws(fit: Fit) -> int | None:
    """Draws for each chain that should mend a fit that mixes too slowly; None if it needs or can have no more."""
    mixings = [report.mixing for report in fit.reports]
    settings = fit.settings
    ess = np.nan_to_num(np.min([(mixing.ess_bulk, mixing.ess_tail) for mixing in mixings]))
    if ess >= LEAST_ESS and all(mixing.rhat <= LARGEST_RHAT for mixing in mixings):
        return None
    wanted = settings.draws * np.clip(2 * LEAST_ESS / max(ess, 1), 2, 10)
    draws = min(int(np.ceil(wanted / 500)) * 500, MOST_DRAWS // settings.chains)
    return draws if draws > settings.draws else None
