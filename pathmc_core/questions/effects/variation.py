"""How a model lets an effect differ between rows, and the shrinkage that keeps noise from posing as that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from pathmc_core.fit.result import Fit
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of, written_out
from pathmc_core.model.node import Node
from pathmc_core.model.ops import Key, Params, Values
from pathmc_core.model.predictor import Predictor
from pathmc_core.model.terms.base import Term
from pathmc_core.model.variables import kind_of
from pathmc_core.questions.effects.mediation import settled_before
from pathmc_core.questions.effects.noise import at_the_mean, noise_test
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.least_squares import inverse_root
from pathmc_core.thresholds import SURE

MEASURED_ROWS = 20_000
MOST_USUAL_LEVELS = 20
# The patterns' common scale has a half-Cauchy prior, one standard error wide. These are the multiples of
# that width that are tried.
_SPREADS = np.geomspace(1e-3, 1e5, 400)


@dataclass(frozen=True)
class Change:
    """A treatment's two values, as stored, and the outcome that it is followed to."""

    treatment: str
    outcome: str
    values: tuple[float, float]

    def recomputed(self, model: Model) -> list[str]:
        return model.dag.on_paths(self.treatment, self.outcome)

    def equations(self, model: Model) -> list[Node]:
        """Those on the way, with a ready-made product read as the interaction that it is."""
        flow = flow_of(model)
        moving = flow.after([self.treatment]) & flow.derived.keys() - {self.treatment}
        return [written_out(model.nodes[name], flow.derived, moving) for name in self.recomputed(model)]

    def predictors(self, model: Model) -> list[Predictor]:
        return [each for outcome in self.equations(model) for each in outcome.predictors.values()]

    def interactions(self, model: Model, predictor: Predictor) -> list[tuple[Term, slice]]:
        """The terms in which something that changes meets another variable."""
        changing = self._changing(model)
        placed = predictor.placed()
        return [(term, at) for term, at in placed if len({key[0] for key in term.keys}) > 1 and term.keys & changing]

    def has_own_slopes(self, model: Model) -> bool:
        return any(effect.slope in self._changing(model) for each in self.predictors(model) for effect in each.units)

    def is_moderated(self, model: Model) -> bool:
        return self.has_own_slopes(model) or any(self.interactions(model, each) for each in self.predictors(model))

    def moderators(self, model: Model) -> list[str]:
        """The variables that meet something that changes, and the units if they have slopes of their own."""
        terms = (term for each in self.predictors(model) for term, _ in self.interactions(model, each))
        met = {name for term in terms for name, _ in term.keys - self._changing(model)}
        units = [model.unit] if model.unit and self.has_own_slopes(model) else []
        return list(dict.fromkeys([*(name for name in model.dag.order if name in met), *units]))

    def passes_a_link(self, model: Model) -> bool:
        families = (model.nodes[name].family for name in self.recomputed(model))
        return any(family.link != "identity" for family in families)

    def _changing(self, model: Model) -> set[Key]:
        return {(name, 0) for name in (self.treatment, *self.recomputed(model))}


def without_noise(fit: Fit, change: Change) -> tuple[Fit, bool]:
    """The fit with noise taken out of the interactions on the way, and whether any of them is real.

    They are judged on their equation's own scale, so a link's bending lends them no support.
    """
    params = dict(fit.params)
    rng = np.random.default_rng(fit.settings.seed)
    verdicts: list[bool] = []
    for outcome in change.equations(fit.model):
        for role, predictor in outcome.predictors.items():
            if len(patterns := _patterns(fit, change, predictor, plain_only=False)):
                own, is_real = _judged(fit, change, outcome, role, patterns, rng)
                params = params | own
                verdicts = [*verdicts, is_real]
    is_same = all(params[name] is fit.params[name] for name in params)
    supported = any(verdicts) or not verdicts or change.has_own_slopes(fit.model)
    return fit if is_same else replace(fit, params=params), supported


def _judged(
    fit: Fit, change: Change, outcome: Node, role: str, patterns: Floats, rng: np.random.Generator
) -> tuple[dict[str, Floats], bool]:
    predictor = outcome.predictors[role]
    own = {name: fit.params[name] for name in (predictor.name, *(effect.name for effect in predictor.units))}
    plain = _patterns(fit, change, predictor, plain_only=True)
    # The draws' covariance must be known well enough to be inverted.
    if 0 < 2 * len(plain) < fit.n_draws:
        own = _shrunk(own, own[predictor.name] @ plain.T, rng)
    sizes = own[predictor.name] @ patterns.T
    is_sure = bool(np.mean(sizes @ sizes.mean(axis=0) > 0) > SURE)
    # A moderation's scales are estimated as if rows were independent and alike, so otherwise they come out too large.
    is_loose = len(plain) < len(patterns) and any(block.dependence for block in fit.model.blocks)
    if outcome.is_observed and (is_sure or is_loose):
        test = noise_test(fit, outcome, role, patterns.any(axis=0))
        if not test.beyond_noise:
            return _scaled(own, sizes, test.real_shares(len(sizes), rng)), False
    return own, is_sure


def _patterns(fit: Fit, change: Change, predictor: Predictor, *, plain_only: bool) -> Floats:
    """(patterns, coefficients): uncorrelated ways for the effect to vary over the rows, each with a spread of 1."""
    sample = fit.model.sample
    terms = [
        (term, at)
        for term, at in change.interactions(fit.model, predictor)
        if not (plain_only and (term.shrunk or term.fixed is not None)) and term.keys <= sample.values.keys()
    ]
    if not terms:
        return np.zeros((0, predictor.width))
    rows = np.random.default_rng(0).permutation(fit.model.n_used)[:MEASURED_ROWS]
    typical = at_the_mean(fit)[1]
    weights = None if sample.weights is None else sample.weights[rows]
    covariance = np.zeros((predictor.width,) * 2)
    for before, after in _steps(fit.model, change, {key: column[rows] for key, column in sample.values.items()}):
        moved = np.zeros((len(rows), predictor.width))
        for term, at in terms:
            moved[:, at] = term.columns(after, typical) - term.columns(before, typical)
        covariance += np.cov((moved - moved[0]).T, aweights=weights)
    return (covariance @ inverse_root(covariance)).T


def _steps(model: Model, change: Change, values: Values) -> Iterator[tuple[Values, Values]]:
    """The rows before and after the treatment's change, and before and after a change in each mediator."""

    def holding(name: str, value: float, others: Values) -> Values:
        return {**others, (name, 0): np.full(len(values[name, 0]), value)}

    before, after = (holding(change.treatment, value, values) for value in change.values)
    yield before, after
    for name in (name for name in change.recomputed(model) if name != change.outcome and (name, 0) in values):
        low, high = np.quantile(np.unique(values[name, 0]), [0.25, 0.75], method="nearest")
        yield holding(name, low, after), holding(name, high, after)


def _shrunk(params: Params, sizes: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """The draws as if the patterns, whose `sizes` they give, had a normal prior with an estimated scale.

    Taking the posterior as normal, each draw moves as if it had observed zero with that much noise (Matheron's rule).
    """
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sizes.T)))
    spreads = _SPREADS * np.sqrt(np.median(variances))
    sizes = sizes @ axes
    totals = variances + spreads[:, None] ** 2
    log_evidence = np.log(_SPREADS / (1 + _SPREADS**2)) - 0.5 * (np.log(totals) + sizes.mean(axis=0) ** 2 / totals).sum(
        1
    )
    chosen = rng.choice(len(spreads), len(sizes), p=special.softmax(log_evidence))
    steps = (sizes + spreads[chosen, None] * rng.standard_normal(sizes.shape)) / totals[chosen]
    centred = (sizes - sizes.mean(axis=0)) / (len(sizes) - 1)
    return {name: draws - steps @ (centred.T @ draws) for name, draws in params.items()}


def _scaled(params: Params, sizes: Floats, shares: Floats) -> dict[str, Floats]:
    """The draws with only a share of each pattern left, and the other coefficients following."""
    following = np.linalg.pinv(sizes - sizes.mean(axis=0), rcond=1e-6)
    return {name: draws - ((1 - shares[:, None]) * sizes) @ (following @ draws) for name, draws in params.items()}


def other_columns(model: Model) -> list[str]:
    """The table's columns outside the model that an effect could vary with: numbers, dates and a few labels."""
    recipe = model.recipe
    rows = model.sample.source.iloc[model.sample.rows[:: 1 + model.n_used // MEASURED_ROWS]]
    taken = {*model.dag.order, *model.sample.variables, recipe.weights, recipe.cluster, model.unit}
    counts = {name: rows[name].nunique() for name in rows.columns if name not in taken}
    return [name for name, n in counts.items() if n > 1 and (n <= MOST_USUAL_LEVELS or kind_of(rows[name]) != "labels")]


def usual_moderators(model: Model, treatment: str, outcome: str) -> list[str]:
    """Those that the effect already varies with; or else the outcome's other causes that are settled before it."""
    terms = [t for t in model.nodes[outcome].main.terms if t.fixed is None and not t.added]
    crossed = {key for term in terms if (treatment, 0) in term.keys for key in term.keys} - {(treatment, 0)}
    read = crossed or {key for term in terms for key in term.keys}
    names = (name for name in settled_before(model, treatment) if (name, 0) in read)
    return [name for name in names if len(model.sample.variables[name].levels) <= MOST_USUAL_LEVELS]
