"""Whether a diagram identifies a query, with the reason in words."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Literal

from pathmc_core.errors import listed
from pathmc_core.graph.adjustment import BackDoors
from pathmc_core.graph.causal import (
    CausalGraph,
    Hidden,
    Node,
    causal_arrows,
    causal_graph,
    is_linear,
    named_exogenous,
)
from pathmc_core.graph.dag import Dag
from pathmc_core.graph.formula import has_formula
from pathmc_core.graph.instruments import FirstStage, find_instruments
from pathmc_core.graph.separators import open_path

type Method = Literal["adjustment", "formula", "instrument"]

IF_RIGHT = "If this diagram is right"


@dataclass(frozen=True)
class Identification:
    """`method` is None where the diagram does not identify the query."""

    method: Method | None
    reason: str
    adjust_for: tuple[str, ...] = ()
    instruments: tuple[str, ...] = ()
    # The variables along a biasing path that no adjustment closes, from the treatment on.
    open_path: tuple[str, ...] = ()
    to_measure: str = ""
    # What is assumed beyond the arrows of the diagram.
    assumptions: tuple[str, ...] = ()
    # No arrows lead from the treatment to the outcome, so the data have no say in the effect.
    zero_by_assumption: bool = False
    first_stages: tuple[FirstStage, ...] = ()
    # What was asked, so that the data's evidence on it can be looked up.
    outcome: str | None = None
    given: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Query:
    dag: Dag
    treatments: tuple[str, ...]
    outcome: str
    given: tuple[str, ...]
    # Whether the subgroup is picked by the treatment that was received, as for the effect on the treated.
    by_treatment: bool
    nonlinear: Collection[str]

    @property
    def effect(self) -> str:
        together = " together" if len(self.treatments) > 1 else ""
        among = f" for given {listed(self.given)}" if self.given else ""
        return f"the effect of {listed(self.treatments)}{together} on {self.outcome}{among}"


def identify(
    dag: Dag, treatments: Sequence[str], outcome: str, *, given: Sequence[str] = (), nonlinear: Collection[str] = ()
) -> Identification:
    """Judge the same-period effect of setting all the treatments, within subgroups of `given`.

    `nonlinear` lists the outcomes whose family is not linear-Gaussian. A subgroup variable that is not in the model
    counts as one more exogenous variable.
    """
    return replace(_identify(dag, treatments, outcome, given, nonlinear), outcome=outcome, given=tuple(given))


def _identify(
    dag: Dag, treatments: Sequence[str], outcome: str, given: Sequence[str], nonlinear: Collection[str]
) -> Identification:
    set_now = tuple(dict.fromkeys(dag.require(treatments)))
    dag.require(outcome)
    subgroup = tuple(name for name in dict.fromkeys(given) if name not in set_now)
    outside = [name for name in subgroup if name not in dag.graph]
    settled = tuple(f"{name}, which is not in the model, is settled before {listed(set_now)}." for name in outside)
    dag = replace(dag, order=(*outside, *dag.order))
    if verdict := _verdict_on_sight(dag, set_now, outcome, given):
        return verdict
    query = _Query(dag, set_now, outcome, subgroup, len(subgroup) < len(set(given)), nonlinear)
    graphs = _candidate_graphs(dag)
    for route in _ROUTES:
        for graph, assumptions in graphs:
            if found := route(query, graph):
                found = found if graph.on_paths(set_now, outcome) else _as_zero(query, found)
                return _with_assumptions(found, (*assumptions, *settled))
    return _refusal(query, graphs[-1][0])


def _candidate_graphs(dag: Dag) -> list[tuple[CausalGraph, tuple[str, ...]]]:
    """The graph with all exogenous variables related; then, if it differs, the one that is fitted."""
    graphs: list[tuple[CausalGraph, tuple[str, ...]]] = [(causal_graph(dag), ())]
    written = {frozenset(pair) for pair in dag.covariances}
    named = named_exogenous(dag)
    if any(frozenset(pair) not in written for pair in combinations(named, 2)):
        assumption = f"{listed(named)} are related to each other only where the diagram shows a hidden cause."
        graphs.append((causal_graph(dag, "mostly free"), (assumption,)))
    return graphs


def _with_assumptions(found: Identification, assumptions: tuple[str, ...]) -> Identification:
    reason = " ".join([found.reason, *(f"This assumes that {assumption}" for assumption in assumptions)])
    return replace(found, reason=reason, assumptions=(*found.assumptions, *assumptions))


def _verdict_on_sight(
    dag: Dag, treatments: tuple[str, ...], outcome: str, given: Sequence[str]
) -> Identification | None:
    if not treatments:
        return Identification(None, "Nothing is set, so there is no effect to identify.")
    if latent := [name for name in (*treatments, outcome, *given) if name in dag.latent]:
        return Identification(
            None,
            f"{latent[0]} is latent: it is never measured and has no scale of its own, so the data cannot say what "
            "one unit of it is. Ask about the measured variables before and after it.",
            to_measure=f"Measure {latent[0]}.",
        )
    if outcome in treatments:
        return Identification("formula", f"{IF_RIGHT} or not, {outcome} is simply the value that it was set to.")
    for treatment in treatments:
        if later := [name for name in given if name != treatment and name in dag.descendants([treatment])]:
            return Identification(
                None,
                f"{later[0]} is itself affected by {treatment}, so its subgroups hold different people under "
                f"different treatments. Split by something that is settled before {treatment}.",
            )
    if outcome in given:
        return Identification(None, f"The subgroups are picked by the outcome, {outcome}. Split by something else.")
    return None


def _by_adjustment(query: _Query, graph: CausalGraph) -> Identification | None:
    names = BackDoors(graph, query.treatments, query.outcome).best_set(query.given)
    if names is None:
        return None
    if names:
        how = f"comparing rows that are alike in {listed(names)} removes all confounding, and gives {query.effect}"
    else:
        how = f"nothing confounds {query.effect}, so nothing needs to be held equal"
    return Identification("adjustment", f"{IF_RIGHT}, {how}.", adjust_for=names)


def _by_formula(query: _Query, graph: CausalGraph) -> Identification | None:
    on_paths = graph.on_paths(query.treatments, query.outcome)
    if on_paths and (query.by_treatment or not has_formula(graph, query.treatments, query.outcome, query.given)):
        return None
    steps = graph.ordered(on_paths - {query.outcome})
    how = f"step by step, through {listed(steps)}" if steps else "from the way the other variables are linked"
    return Identification(
        "formula",
        f"{IF_RIGHT}, {query.effect} can be worked out {how}, although holding things equal would not give it.",
    )


def _by_instrument(query: _Query, graph: CausalGraph) -> Identification | None:
    if not is_linear(query.dag, causal_arrows(graph, query.treatments, query.outcome), query.nonlinear):
        return None
    if (found := find_instruments(query.dag, graph, query.treatments, query.outcome)) is None:
        return None
    names = listed(found.names)
    serves = "serves as an instrument" if len(found.names) == 1 else "serve as instruments"
    alike = f", among rows that are alike in {listed(found.given)}" if found.given else ""
    return Identification(
        "instrument",
        f"{IF_RIGHT} and the effect is a straight line, the same for everybody, {names} {serves}: a push that has "
        f"nothing to do with the hidden causes{alike}. That gives {query.effect}.",
        adjust_for=found.given,
        instruments=found.names,
        first_stages=found.stages,
        assumptions=(
            f"{names} must reach {query.outcome} only along the arrows drawn, and must not be weak.",
            f"The size of {query.effect} is the same for everybody.",
        ),
    )


_ROUTES: tuple[Callable[[_Query, CausalGraph], Identification | None], ...] = (
    _by_adjustment,
    _by_formula,
    _by_instrument,
)


def _as_zero(query: _Query, found: Identification) -> Identification:
    when = " within one period" if query.dag.lagged else ""
    reason = (
        f"{IF_RIGHT}, {query.effect} is zero{when}, because no chain of arrows leads there. "
        "That is an assumption of the diagram, not a finding from the data."
    )
    return replace(found, reason=reason, zero_by_assumption=True)


def _refusal(query: _Query, graph: CausalGraph) -> Identification:
    doors = BackDoors(graph, query.treatments, query.outcome)
    adjusted = doors.graph.ancestors([*query.treatments, query.outcome, *query.given]) & doors.allowed
    path = open_path(doors.graph, query.treatments, query.outcome, adjusted)
    reason = (
        f"The data cannot show {query.effect}, because {_other_link(graph, path)}. Holding equal what is measured "
        "does not remove that."
    )
    if any(isinstance(node, Hidden) and not node.drawn for node in path):
        reason += " Variables with no equation of their own may always be related, even where no link is drawn."
    if find_instruments(query.dag, graph, query.treatments, query.outcome):
        reason += " There is an instrument, but that only serves where the effect is one straight line."
    names = tuple(node for node in path if isinstance(node, str))
    return Identification(None, reason, open_path=names, to_measure=_to_measure(query, graph, path))


def _other_link(graph: CausalGraph, path: Sequence[Node]) -> str:
    route = f"({_path_text(graph, path)})"
    if hidden := next((node for node in path if isinstance(node, Hidden)), None):
        at = path.index(hidden)
        drives = "drives" if hidden.drawn else "may drive"
        return f"something unmeasured {drives} both {path[at - 1]} and {path[at + 1]} {route}"
    return f"the two are also linked in another way {route}"


def _path_text(graph: CausalGraph, path: Sequence[Node]) -> str:
    """A path as in "x ← z ↔ y"."""
    words = [str(node) for node in path[:1]]
    for left, right in pairwise(path):
        if not isinstance(right, Hidden):
            link = "↔" if isinstance(left, Hidden) else "→" if graph.arrows.has_edge(left, right) else "←"
            words += [link, str(right)]
    return " ".join(words)


def _to_measure(query: _Query, graph: CausalGraph, path: Sequence[Node]) -> str:
    """Name a hidden cause to measure: one that would be enough, if there is one near the open path."""
    nearby = [*path, *(parent for node in path for parent in graph.arrows.pred[node])]
    causes = [node for node in dict.fromkeys(nearby) if node in graph.hidden and getattr(node, "drawn", True)]
    experiment = f"run an experiment on {listed(query.treatments)}"
    if not causes:
        return f"Measure the hidden causes that the diagram shows, or {experiment}."
    for cause in causes:
        if has_formula(
            graph.without(list(graph.arrows.out_edges([cause]))), query.treatments, query.outcome, query.given
        ):
            return f"{measure_text(cause)}, or {experiment}."
    return f"{measure_text(causes[0])}; other links would then still remain. Or {experiment}."


def measure_text(cause: Node) -> str:
    if isinstance(cause, Hidden):
        return f"Measure the common causes of {listed(cause.names)}, and put them in the model"
    return f"Measure {cause}"
