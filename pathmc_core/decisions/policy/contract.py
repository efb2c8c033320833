"""Which models can run a policy, and what a rule may read."""

from collections.abc import Iterator, Sequence
from typing import Any

from pathmc_core.decisions.policy.labels import deciding, is_switch, stored
from pathmc_core.decisions.policy.timeline import Timeline
from pathmc_core.errors import QueryError, listed, unknown
from pathmc_core.model.build import Model
from pathmc_core.model.families.gaussian import GAUSSIAN
from pathmc_core.model.ops import Key
from pathmc_core.model.terms.base import Factor, Term
from pathmc_core.model.terms.category import Category
from pathmc_core.model.terms.column import Column
from pathmc_core.model.variables import kind_of
from pathmc_core.spec.expression import Expression, references


def is_period_effect(factor: Factor, time: str) -> bool:
    return isinstance(factor, Category) and factor.keys == {(time, 0)}


def obstacle(timeline: Timeline, treatment: str) -> str | None:
    """Why the model cannot run a policy for this treatment, if it cannot."""
    return next(_obstacles(timeline, treatment), None)


def _obstacles(timeline: Timeline, treatment: str) -> Iterator[str]:
    model = timeline.model
    if not model.dag.lagged:
        yield (
            "A policy needs a model in which one period affects the next, and this one has no lag(). If nothing "
            "carries over, ask for a same-period contrast: do not add a lag only to run a policy."
        )
    if model.dag.latent:
        yield f"A policy cannot run with a latent variable ({listed(sorted(model.dag.latent))}). Use measured ones."
    for left, right in model.dag.covariances:
        yield f"A policy cannot run with a residual covariance ({left} ~~ {right}). Model the common cause instead."
    for name, outcome in model.nodes.items():
        if name != treatment and (family := model.plan.families[name]) != GAUSSIAN:
            yield f"A policy needs Gaussian equations, the treatment's own apart, but {name} is {family.name}."
        yield from filter(None, (_term_obstacle(term, timeline, treatment) for term in outcome.terms))


def _term_obstacle(term: Term, timeline: Timeline, treatment: str) -> str | None:
    model = timeline.model
    pooling = timeline.model.plan.pooling
    others = [f for f in term.factors if not isinstance(f, Column) and not _reads_a_switch(f, model, treatment)]
    periods = (
        pooling and pooling.periods and len(term.factors) == 1 and is_period_effect(term.factors[0], timeline.time)
    )
    if term.added or periods or not others:
        return None
    if isinstance(others[0], Category):
        return (
            f"A policy cannot run with a categorical term ({term.text}), unless it is the treatment or an input and "
            "has two labels, such as yes and no. Code it as columns of 0 and 1 instead."
        )
    return (
        f"A policy cannot run with a transform ({term.text}). If it needs no estimating, make it a column of the data."
    )


def _reads_a_switch(factor: Factor, model: Model, treatment: str) -> bool:
    if not isinstance(factor, Category) or not isinstance(factor.inner, Column):
        return False
    name = factor.inner.name
    return (name == treatment or name not in model.dag.endogenous) and is_switch(model.sample.variables[name])


def check_treatment(model: Model, treatment: str) -> None:
    model.dag.require([treatment])
    if treatment in model.dag.latent:
        raise QueryError(f"'{treatment}' is latent, so nothing can set it. Choose a measured variable.")


def check_schedule(timeline: Timeline, name: str, values: Sequence[Any]) -> None:
    if len(values) != (horizon := len(timeline.periods)):
        raise QueryError(f"The schedule of {name} has {len(values):,} values, but the horizon is {horizon:,} periods.")
    stored(timeline.model.sample.variables[name], values)


def readable(timeline: Timeline, treatment: str) -> list[Key]:
    """The measurements that are known before the action: the modelled ones first."""
    model = timeline.model
    dag = model.dag
    after = model.dag.descendants([treatment])
    names = [name for name in (*dag.endogenous, *dag.exogenous) if name not in dag.latent and name != timeline.time]
    names.sort(key=lambda name: name == treatment)
    keys = [(name, lag) for name in names for lag in (1, 0) if lag or name not in after]
    is_number = kind_of(model.sample.source[timeline.time]) == "number"
    return keys + [(timeline.time, 0)] * (is_number and timeline.time not in after)


def check_rule(timeline: Timeline, treatment: str, rule: Expression) -> None:
    known = readable(timeline, treatment)
    dag = timeline.model.dag
    for reference in references(rule):
        name = reference.name
        if (name, min(reference.lag, 1)) in known:
            if reference.lag > len(timeline.periods):
                raise QueryError(f"{reference} looks further back than the data's {len(timeline.periods)} periods.")
        elif name == timeline.time:
            raise QueryError(f"A rule can only read the current {name}, and only if it is a number. Use a schedule.")
        elif name in dag.graph:
            cause = "is the action itself" if name == treatment else f"is affected by this period's {treatment}"
            raise QueryError(
                f"The current {name} {cause}, so it is not known before the action and cannot choose it. "
                f"Use the previous {name}."
            )
        elif name in timeline.model.sample.source.columns:
            raise QueryError(
                f"'{name}' is not in the model, which therefore cannot say how it responds to {treatment}. "
                "Add it to the model before a rule reads it."
            )
        else:
            raise QueryError(unknown("model variable", name, dag.order))
    deciding(timeline.model, treatment, rule)
