"""The part of an effect that runs through some mediators, or along one path."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import networkx as nx
import numpy as np
import pandas as pd

from pathmc_core.engine.jobs import Job, Measure
from pathmc_core.engine.population import Population
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.values import Value
from pathmc_core.engine.worlds import Target, World
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.graph.causal import causal_arrows, causal_graph
from pathmc_core.graph.consistency import structural_bias
from pathmc_core.graph.dag import Dag, Pair
from pathmc_core.graph.identify import Identification
from pathmc_core.graph.mediation import identify_mediation, identify_path
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.notice import Note, Notice
from pathmc_core.questions.contrast import Varying
from pathmc_core.questions.described import Described, answer_described
from pathmc_core.questions.registry import answers
from pathmc_core.stats.arrays import Floats
from pathmc_core.trust.judge import Reach, quoted, verdict_from
from pathmc_core.trust.verdict import Verdict

PARTS = ("total", "direct", "indirect")
MOST_PATHS = 100


class Routed(Varying, frozen=True, kw_only=True):
    """A change in the variable that is let through some routes and not others."""

    values: tuple[Value, Value]

    @property
    @abstractmethod
    def between(self) -> tuple[str, ...]:
        """The mediators that the question names."""

    @abstractmethod
    def identification(self, dag: Dag, given: list[str], nonlinear: Sequence[str]) -> Identification: ...

    @abstractmethod
    def arrows(self, dag: Dag) -> list[Pair]:
        """Those on the routes asked about."""

    @abstractmethod
    def comparison(self, dag: Dag, before: World, after: World) -> tuple[list[World], Measure]: ...

    def job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        fixed = self.fixed(rows, grid)
        sides = (World(fixed | {self.variable: rows.stored(self.variable, value)}) for value in self.values)
        return Job(subject.fit, target, rows, *self.comparison(subject.dag, *sides))

    def verdict(self, subject: Subject, target: Target) -> Verdict:
        whole = super().verdict(subject, target)
        model = subject.model
        given = [*self.given, *self.treatments[1:]]
        curved = model.not_gaussian
        # The split leans on each mediator's own equation, even where the whole effect does not.
        biases = (
            structural_bias(model.dag, [self.variable], name, model.plan.unfitted, given=given, nonlinear=curved)
            for name in (self.outcome, *self.between)
        )
        found = self.identification(model.dag, given, curved)
        split = verdict_from(
            subject,
            self.treatments,
            found,
            quoted(next(filter(None, biases), None)),
            Reach.between(self.variable, self.values),
        )
        # A moderator that is set needs its own effect to be identified too.
        return whole if self.treatments[1:] and split.causal.holds and not whole.causal.holds else split


class Mediation(Routed, tag="mediation", frozen=True, kw_only=True):
    """The total effect, the natural direct effect with the mediators as under the first value, and the rest."""

    mediators: tuple[str, ...]

    @property
    def between(self) -> tuple[str, ...]:
        return self.mediators

    def identification(self, dag: Dag, given: list[str], nonlinear: Sequence[str]) -> Identification:
        return identify_mediation(dag, self.variable, self.mediators, self.outcome, given=given, nonlinear=nonlinear)

    def arrows(self, dag: Dag) -> list[Pair]:
        earlier, later = dag.ancestors(self.mediators), dag.descendants(self.mediators)
        every = causal_arrows(causal_graph(dag), [self.variable], self.outcome)
        return [(tail, head) for tail, head in every if head in earlier or tail in later]

    def comparison(self, dag: Dag, before: World, after: World) -> tuple[list[World], Measure]:
        crossed = World(after.set, {(name, child): before for name in self.mediators for child in dag.children(name)})
        return [before, crossed, after], Measure(_parts)

    def notices(self, subject: Subject, target: Target) -> list[Notice]:
        terms = (term for term in subject.model.nodes[self.outcome].terms)
        if any((self.variable, 0) in term.keys and (name, 0) in term.keys for term in terms for name in self.mediators):
            return [Notice(Note("mediator_interacts", treatment=self.variable))]
        return []


def _parts(before: Floats, crossed: Floats, after: Floats) -> Floats:
    """From (draws, cells) averages, with each cell's three parts side by side."""
    return np.stack([after - before, crossed - before, after - crossed], axis=-1).reshape(len(before), -1)


class PathEffect(Routed, tag="patheffect", frozen=True, kw_only=True):
    """Along variable -> via... -> outcome. With one mediator, the two paths give the two parts of its Mediation."""

    via: tuple[str, ...] = ()

    @property
    def between(self) -> tuple[str, ...]:
        return self.via

    @property
    def path(self) -> tuple[str, ...]:
        return self.variable, *self.via, self.outcome

    def identification(self, dag: Dag, given: list[str], nonlinear: Sequence[str]) -> Identification:
        return identify_path(dag, self.path, given=given, nonlinear=nonlinear)

    def arrows(self, dag: Dag) -> list[Pair]:
        return list(pairwise(self.path))

    def comparison(self, dag: Dag, before: World, after: World) -> tuple[list[World], Measure]:
        rest, carried = (after, before) if self.via else (before, after)
        for tail, head in self.arrows(dag):
            # Parents off the path all come from one world, so that a discrete one has one value wherever it is read.
            carried = World(rest.set, {(name, head): carried if name == tail else rest for name in dag.parents(head)})
        return [carried, after] if self.via else [before, carried], Measure(lambda low, high: high - low)


@dataclass(frozen=True, eq=False, kw_only=True)
class RoutedAnswer(Described):
    """For a Mediation, each of the question's cells comes three times, and the last column names the part."""

    dag: Dag

    def part(self, name: str) -> Described:
        at = slice(PARTS.index(name), None, len(PARTS))
        outside = None if self.extrapolated is None else self.extrapolated[at]
        cells = self.cells.iloc[at, :-1].reset_index(drop=True)
        return replace(self, cells=cells, draws=self.draws[..., at], extrapolated=outside)


@answers(Routed)
def answer_routed(subject: Subject, question: Routed, progress: Progress | None = None) -> RoutedAnswer:
    _check(subject, question)
    found = RoutedAnswer(**vars(answer_described(subject, question, progress)), dag=subject.dag)
    if isinstance(question, PathEffect):
        return found
    cells = found.cells.merge(pd.DataFrame({"part": PARTS}), how="cross", suffixes=("", " of the effect"))
    outside = None if found.extrapolated is None else np.repeat(found.extrapolated, len(PARTS))
    return replace(found, cells=cells, extrapolated=outside)


def _check(subject: Subject, question: Routed) -> None:
    if subject.adjustment or question.adjusted_for:
        raise QueryError("An adjustment model leaves the mediators out. Ask the path model about routes.")
    if question.over.each_row:
        raise QueryError("The parts of an effect are averages. Ask for them overall, or by subgroup.")
    dag = subject.dag
    question.identification(dag, [], [])
    for name in dag.descendants([question.variable]) & {*question.set, *question.over.grid}:
        raise QueryError(
            f"'{name}' changes with {question.variable}, so it cannot be held at a value here. Choose a moderator "
            f"that is settled before {question.variable}."
        )


def mediators_between(dag: Dag, treatment: str, outcome: str) -> list[str]:
    return dag.on_paths(treatment, outcome)[:-1]


def paths_between(dag: Dag, treatment: str, outcome: str) -> list[tuple[str, ...]]:
    """The shortest MOST_PATHS of them, shortest first."""
    if outcome not in dag.descendants([treatment]):
        return []
    return list(map(tuple, islice(nx.shortest_simple_paths(dag.graph, treatment, outcome), MOST_PATHS)))


def mediated_pairs(model: Model) -> dict[str, list[str]]:
    """For each outcome that has any, the measured causes that reach it through a mediator."""
    found = {
        outcome: [name for name in model.causes([outcome]) if mediators_between(model.dag, name, outcome)]
        for outcome in model.measured
    }
    return {outcome: names for outcome, names in found.items() if names}


def settled_before(model: Model, treatment: str) -> list[str]:
    """The model's measured variables that the treatment does not affect."""
    later = flow_of(model).after([treatment])
    return [name for name in model.dag.order if name not in later and (name, 0) in model.sample.values]
