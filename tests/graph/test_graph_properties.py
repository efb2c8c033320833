"""Verdicts on random small diagrams, against enumeration and against worlds whose answers are known exactly."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np

from pathmc_core.graph.adjustment import adjustment_sets, is_adjustment_set, optimal_adjustment_set
from pathmc_core.graph.causal import causal_graph
from pathmc_core.graph.consistency import structural_bias
from pathmc_core.graph.formula import has_formula
from pathmc_core.graph.identify import identify
from pathmc_core.graph.independence import bears_on, implied_independences
from pathmc_core.graph.mediation import identify_path
from tests.graph.worlds import BinaryWorld, LinearWorld, dag_of, free_pairs, random_queries, subsets


def unbiased_sets(dag, treatments, outcome, world):
    """Every set with which a regression gives the true effect."""
    candidates = [name for name in dag.order if name not in (*treatments, outcome, *dag.latent)]
    truth = world.effect(treatments, outcome)
    return [
        some for some in subsets(candidates) if np.allclose(world.regression(outcome, treatments, some), truth, 0, 1e-9)
    ]


def test_adjustment_sets_are_the_smallest_with_which_regression_is_right():
    counts = Counter()
    for dag, treatments, outcome, rng in random_queries(250, seed=1, size=7, covariances=0.08):
        hidden = [name for name in dag.endogenous if name not in (*treatments, outcome) and rng.random() < 0.15]
        drawn = replace(dag, latent=frozenset(hidden))
        valid = unbiased_sets(drawn, treatments, outcome, LinearWorld(dag, rng))
        minimal = [some for some in valid if not any(other < some for other in valid)]
        assert sorted(map(sorted, adjustment_sets(drawn, treatments, outcome))) == sorted(map(sorted, minimal)), drawn
        some = {name for name in dag.order if name not in (*treatments, outcome) and rng.random() < 0.4}
        assert is_adjustment_set(drawn, treatments, outcome, some) == (some in valid), (drawn, some)
        counts[min(len(minimal), 2)] += 1
    assert min(counts[0], counts[1], counts[2]) >= 5


def test_the_optimal_set_is_valid_whenever_any_is_with_exogenous_variables_related():
    for dag, treatments, outcome, rng in random_queries(200, seed=2):
        valid = unbiased_sets(dag, treatments, outcome, LinearWorld(dag, rng, free_pairs(dag)))
        found = optimal_adjustment_set(dag, treatments, outcome)
        assert found in valid if valid else found is None, dag


def test_the_optimal_set_has_the_least_variance():
    for dag, (x,), y, rng in random_queries(100, seed=3, covariances=0, most_treatments=1):
        if y not in dag.descendants([x]):
            continue
        world = LinearWorld(dag, rng)

        def variance(some, world=world, x=x, y=y):
            def unexplained(names):
                rows = [world.at[name] for name in names]
                return 1 / np.linalg.inv(world.covariance()[np.ix_(rows, rows)])[0, 0]

            return unexplained([y, x, *some]) / unexplained([x, *some])

        least = min(map(variance, unbiased_sets(dag, [x], y, world)))
        assert variance(optimal_adjustment_set(dag, x, y)) <= least + 1e-9, dag


def has_hedge(dag, treatments, outcome):
    arrows, links = nx.DiGraph(dag.graph), nx.Graph(dag.covariances)
    links.add_nodes_from(dag.order)

    def ancestors(names, within):
        return set(names).union(*(nx.ancestors(arrows.subgraph(within), name) for name in names))

    return any(
        district < larger and nx.is_connected(links.subgraph(larger)) and ancestors(district, larger) == larger
        for district in nx.connected_components(links.subgraph(ancestors([outcome], set(dag.order) - set(treatments))))
        for larger in subsets(dag.order)
    )


def test_a_formula_exists_exactly_where_no_subset_is_a_hedge():
    verdicts = []
    for dag, treatments, outcome, _ in random_queries(300, seed=4, covariances=0.25):
        verdicts.append(has_formula(causal_graph(dag, "drawn"), treatments, outcome))
        assert verdicts[-1] != has_hedge(dag, treatments, outcome), dag
    assert 50 < sum(verdicts) < 250


def test_an_identified_effect_is_determined_by_the_data_and_a_refusal_shows_a_path():
    methods = Counter()
    for dag, treatments, outcome, rng in random_queries(500, seed=5, covariances=0.2):
        found = identify(dag, treatments, outcome)
        methods[found.method] += 1
        if found.method is None:
            assert (found.open_path[0] in treatments, found.open_path[-1]) == (True, outcome), dag
            assert len(set(found.open_path)) == len(found.open_path)
            assert found.to_measure
            continue
        assert found.reason.startswith("If this diagram is right")
        named = (
            {name for pair in dag.covariances for name in pair}
            if "only where the diagram shows" in found.reason
            else set()
        )
        world = LinearWorld(dag, rng, [pair for pair in free_pairs(dag) if not named.issuperset(pair)])
        assert world.determines(lambda slopes, w=world, t=treatments, y=outcome: w.effect(t, y, slopes)), (
            dag,
            treatments,
        )
    assert min(methods[method] for method in ("adjustment", "formula", "instrument", None)) >= 10


def test_an_identified_path_is_determined_by_the_data():
    methods = Counter()
    for dag, (x,), y, rng in random_queries(250, seed=6, arrows=0.55, covariances=0.12, most_treatments=1):
        for path in list(nx.all_simple_paths(dag.graph, x, y))[:2]:
            found = identify_path(dag, path)
            methods[found.method is None] += 1
            strict = not any("related to each other" in assumption for assumption in found.assumptions)
            world = LinearWorld(dag, rng, free_pairs(dag) if strict else ())
            assert found.method is None or world.determines(lambda s, w=world, p=path: w.path_effect(p, s)), (dag, path)
    assert min(methods.values()) > 30


def test_no_bias_is_reported_only_where_plain_regressions_give_the_truth():
    counts = Counter()
    for dag, treatments, outcome, rng in random_queries(500, seed=7, size=5, arrows=0.55):
        world = BinaryWorld(dag, rng)
        right = abs(world.structural(treatments, outcome) - world.truth(treatments, outcome)) < 1e-10
        cleared = structural_bias(dag, treatments, outcome, dag.covariances) is None
        assert right or not cleared, (dag, treatments)
        counts[right, cleared] += 1
    assert counts[False, False] > 50
    assert counts[True, False] < 0.05 * counts[True, True]


def test_no_bias_is_reported_only_where_a_partly_joint_fit_gives_the_truth():
    checked = 0
    for dag, treatments, outcome, rng in random_queries(300, seed=8, size=5, arrows=0.55, covariances=0.25):
        unfitted = [pair for pair in dag.covariances if rng.random() < 0.5]
        found = identify(dag, treatments, outcome)
        if not unfitted or found.method is None or found.zero_by_assumption:
            continue
        if structural_bias(dag, treatments, outcome, unfitted, nonlinear=()) is None:
            world = LinearWorld(dag, rng)
            slopes = world.fitted_slopes(dag, [pair for pair in dag.covariances if pair not in unfitted])
            estimate = world.effect(treatments, outcome, slopes)
            assert np.allclose(estimate, world.effect(treatments, outcome), atol=1e-5), (dag, treatments, unfitted)
            checked += 1
    assert checked > 20


def test_independences_hold_and_cover_every_pair_that_can_be_separated():
    for dag, _, _, rng in random_queries(80, seed=9):
        world = LinearWorld(dag, rng, free_pairs(dag))
        claims = implied_independences(dag)
        assert all(abs(world.regression(b, [a], given)[0]) < 1e-9 for a, b, given in claims), dag
        separable = {
            frozenset((a, b))
            for a, b in combinations(dag.order, 2)
            if any(abs(world.regression(b, [a], some)[0]) < 1e-9 for some in subsets(set(dag.order) - {a, b}))
        }
        assert {frozenset(claim[:2]) for claim in claims} == separable, dag


def test_a_missing_link_that_does_not_bear_on_a_query_leaves_its_estimate_right():
    counts = Counter()
    for dag, treatments, outcome, rng in random_queries(60, seed=10, covariances=0):
        for a, b, _ in implied_independences(dag):
            bears = bears_on(dag, a, b, treatments, outcome)
            counts[bears] += 1
            if not bears:
                for world in (
                    LinearWorld(replace(dag, arrows=(*dag.arrows, (a, b))), rng),
                    LinearWorld(dag, rng, [(a, b)]),
                ):
                    slopes = np.zeros((len(dag.order),) * 2)
                    for name in dag.endogenous:
                        columns = [world.at[parent] for parent in dag.parents(name)]
                        slopes[world.at[name], columns] = world.regression(name, dag.parents(name))
                    assert np.allclose(world.effect(treatments, outcome, slopes), world.effect(treatments, outcome)), (
                        dag
                    )
    assert min(counts.values()) > 30


def test_a_panel_set_is_valid_on_the_graph_unrolled_over_six_periods():
    checked = 0
    for dag, (x,), y, rng in random_queries(60, seed=11, size=4, covariances=0.1, most_treatments=1):
        lags = [(a, b, int(rng.integers(1, 3))) for a in dag.order for b in dag.endogenous if rng.random() < 0.3]
        found = optimal_adjustment_set(replace(dag, lagged=tuple(lags)), x, y)
        if found is None:
            continue
        drift = [(name, name, 1) for name in dag.exogenous if not any(name in pair for pair in dag.covariances)]
        links = [*((a, b, 0) for a, b in dag.arrows), *lags, *drift]
        lines = [f"{b}_{t} ~ {a}_{t + k}" for a, b, k in links for t in range(6 - k)]
        lines += [f"{a}_{t} ~~ {b}_{t}" for a, b in dag.covariances for t in range(6)]
        world = LinearWorld(dag_of("\n".join(lines)), rng)
        names = {name: f"{name}_0" for name in dag.order} | {f"lag({name})": f"{name}_1" for name in dag.order}
        names |= {f"lag({name}, 2)": f"{name}_2" for name in dag.order}
        estimate = world.regression(names[y], [names[x]], [names[name] for name in found])
        assert np.allclose(estimate, world.effect([names[x]], names[y]), atol=1e-7), (dag, lags)
        checked += 1
    assert checked > 30
