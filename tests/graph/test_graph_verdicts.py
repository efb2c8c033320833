"""Well-known diagrams, and what is said about them."""

import pytest

from pathmc_core.errors import QueryError
from pathmc_core.graph.adjustment import adjustment_sets, control_role, explain_control, optimal_adjustment_set
from pathmc_core.graph.causal import past_values
from pathmc_core.graph.consistency import structural_bias
from pathmc_core.graph.identify import identify
from pathmc_core.graph.independence import bears_on, implied_independences
from pathmc_core.graph.mediation import identify_mediation, identify_path
from tests.graph.worlds import dag_of

INSTRUMENT = "x ~ z; y ~ x; x ~~ y"
MEDIATION = "m ~ x; y ~ m + x"
SERIAL = "m ~ x; n ~ m + x; y ~ m + n + x"


@pytest.mark.parametrize(
    ("text", "treatments", "options", "method"),
    [
        ("x ~ z; y ~ x + z", "x", {}, "adjustment"),
        ("m ~ x; y ~ m; x ~~ y", "x", {}, "formula"),
        ("z ~ w; x ~ z; y ~ x; w ~~ x; w ~~ y", "x", {}, "formula"),
        (INSTRUMENT, "x", {}, "instrument"),
        (INSTRUMENT, "x", {"nonlinear": ["x"]}, "instrument"),
        (INSTRUMENT, "x", {"nonlinear": ["y"]}, None),
        (INSTRUMENT + "; y ~ z", "x", {}, None),
        (INSTRUMENT + "; y ~ square(x)", "x", {}, None),
        (INSTRUMENT + "; y ~ w + x:w", "x", {}, None),
        (INSTRUMENT + "; y ~ w + square(w); x ~ w", "x", {}, "instrument"),
        ("y ~ x; x ~~ y; q ~ z", "x", {}, None),
        ("x ~ z + u; w ~ z + u; y ~ x + w; x ~~ y; w ~~ y", "x", {}, "instrument"),
        ("x ~ z; w ~ z; y ~ x + w; x ~~ y; w ~~ y", "x", {}, None),
        (MEDIATION + "; m ~~ y", "x", {}, "adjustment"),
        (MEDIATION + "; m ~~ y", "xm", {}, None),
        (MEDIATION + "; m ~~ y; m ~ z", "xm", {}, "instrument"),
        ("w ~ x; m ~ w; y ~ x + w + m; w ~~ y", "xm", {}, "formula"),
        (MEDIATION, "x", {"given": ["m"]}, None),
        (MEDIATION, "x", {"given": ["x"]}, "adjustment"),
        ("m ~ x; y ~ m; x ~~ y", "x", {"given": ["x"]}, None),
        ("y ~ x; x ~~ z; z ~~ y", "x", {"given": ["z"], "nonlinear": ["y"]}, None),
        ("m ~ x + z; y ~ m + z; x ~ z; x ~~ y", "x", {"given": ["z"]}, "formula"),
        ("y ~ x + z; z ~~ y", "x", {}, None),
        ("y ~ x + lag(y); x ~ lag(y)", "x", {}, "adjustment"),
        ("y ~ x + lag(y); x ~ lag(x); x ~~ y", "x", {}, "instrument"),
        ("y ~ x + lag(y); x ~ lag(y); x ~~ y", "x", {}, None),
        (MEDIATION, "", {}, None),
    ],
)
def test_method(text, treatments, options, method):
    assert identify(dag_of(text), list(treatments), "y", **options).method == method


def test_a_verdict_names_its_variables():
    found = identify(dag_of("x ~ z + w; y ~ x + w; x ~~ y"), ["x"], "y")
    assert (found.instruments, found.adjust_for) == (("z",), ("w",))
    refused = identify(dag_of("m ~ x; y ~ m + x; x ~~ m"), ["x"], "y")
    assert refused.open_path == ("x", "m", "y")
    assert "x ↔ m → y" in refused.reason
    assert "common causes of x and m" in refused.to_measure


@pytest.mark.parametrize("text", ["x ~ y", "x ~~ y", "y ~ lag(x)"])
def test_no_path_is_zero_by_assumption(text):
    found = identify(dag_of(text), ["x"], "y")
    assert found.method
    assert found.zero_by_assumption
    assert "assumption" in found.reason


def test_what_goes_beyond_the_arrows_is_stated():
    assert "site, which is not in the model" in identify(dag_of("y ~ x"), ["x"], "y", given=["site"]).reason
    found = identify(dag_of("y ~ x; x ~~ a; b ~~ y"), ["x"], "y")
    assert (found.method, found.assumptions) == ("adjustment", ())
    found = identify(dag_of("y ~ x + b; x ~~ a; b ~~ y"), ["x"], "y")
    assert "related to each other only where the diagram shows a hidden cause" in found.reason


def test_latent_variables():
    dag = dag_of("aware ~ x; y ~ x + aware", ["aware"])
    assert identify(dag, ["x"], "y").method == "adjustment"
    assert "no scale" in identify(dag, ["aware"], "y").reason
    assert adjustment_sets(dag, "aware", "y") == []
    assert identify_mediation(dag, "x", ["aware"], "y").to_measure == "Measure aware."
    assert identify_path(dag, ["x", "y"]).method is None
    assert adjustment_sets(dag_of("u ~ z; x ~ u; y ~ x + u", ["u"]), "x", "y") == []


def test_panel_sets_name_earlier_values():
    dag = dag_of("y ~ adstock(x) + lag(y, 2)")
    assert optimal_adjustment_set(dag, "x", "y") == {"earlier x", "lag(y, 2)"}
    assert past_values(dag) == {"earlier x": ("x", None), "lag(y, 2)": ("y", 2)}


def test_a_million_minimal_sets_are_cut_short():
    text = "y ~ x\n" + "\n".join(f"x ~ a{i}; y ~ b{i}; b{i} ~ a{i}" for i in range(20))
    found = adjustment_sets(dag_of(text), "x", "y", limit=30)
    assert len({frozenset(some) for some in found}) == 30
    assert {len(some) for some in found} == {20}


@pytest.mark.parametrize(
    ("text", "role"),
    [
        ("x ~ z; y ~ x + z", "confounder"),
        ("z ~ w; x ~ z; y ~ x + w", "confounder"),
        ("y ~ x + z", "confounder"),
        ("z ~ x; y ~ z", "mediator"),
        ("y ~ x; z ~ x + y", "collider"),
        ("y ~ x; x ~~ z; z ~~ y", "collider"),
        ("y ~ x; z ~ y", "descendant"),
        ("m ~ x; y ~ m; z ~ m", "descendant"),
        ("x ~ z; y ~ x", "harmless"),
        ("z ~ x; y ~ x", "harmless"),
    ],
)
def test_controls(text, role):
    assert control_role(dag_of(text), "x", "y", "z") == role
    assert role in explain_control(dag_of(text), "x", "y", "z")


@pytest.mark.parametrize(
    ("text", "mediators", "nonlinear", "identified"),
    [
        (MEDIATION + " + x:m", "m", "y", True),
        (MEDIATION + "; m ~~ y", "m", "", False),
        (MEDIATION + "; x ~~ y", "m", "", False),
        (MEDIATION + "; m ~~ y; m ~ z", "m", "", True),
        (MEDIATION + "; m ~~ y; m ~ z", "m", "y", False),
        (SERIAL, "m", "y", True),
        (SERIAL, "mn", "y", True),
        (SERIAL, "n", "y", False),
        (SERIAL, "n", "", True),
        ("m ~ x; n ~ x; y ~ m + n + x; m ~~ n", "mn", "y", True),
        ("m ~ x; n ~ x; y ~ m + n + x; m ~~ n", "m", "y", False),
        ("m ~ x; n ~ x; y ~ m + n + x; m ~~ n", "m", "", True),
    ],
)
def test_natural_effects(text, mediators, nonlinear, identified):
    found = identify_mediation(dag_of(text), "x", list(mediators), "y", nonlinear=set(nonlinear))
    assert (found.method is not None, bool(found.assumptions)) == (identified, identified)


@pytest.mark.parametrize(("path", "identified"), [("xy", True), ("xny", True), ("xmy", False), ("xmny", False)])
def test_paths_through_a_curved_link(path, identified):
    assert (identify_path(dag_of(SERIAL), list(path), nonlinear=["y"]).method is not None) == identified
    assert identify_path(dag_of(SERIAL), list(path)).method == "adjustment"


def test_a_confounded_mediator_shows_the_link():
    found = identify_mediation(dag_of(MEDIATION + "; m ~~ y"), "x", "m", "y")
    assert found.open_path == ("m", "y")
    assert "common causes of m and y" in found.to_measure


@pytest.mark.parametrize(
    ("text", "nonlinear", "biased"),
    [
        (INSTRUMENT, "x", True),
        ("m ~ x; y ~ m; x ~~ y", "x", True),
        (MEDIATION + "; m ~~ y", "y", False),
        ("m ~ x; y ~ m; m ~~ y", "y", True),
        ("x ~ z; y ~ x + z; z ~~ y", "y", False),
        ("m ~ x; n ~ x; y ~ m + n; m ~~ n", "m", False),
        ("m ~ x; n ~ x; y ~ m + n; m ~~ n", "my", True),
        ("m ~ x; n ~ x; y ~ m + n + m:n; m ~~ n", "m", True),
    ],
)
def test_unfitted_covariances(text, nonlinear, biased):
    dag = dag_of(text)
    reason = structural_bias(dag, ["x"], "y", dag.covariances, nonlinear=set(nonlinear))
    assert "drives both " + " and ".join(dag.covariances[0]) in reason if biased else reason is None
    assert structural_bias(dag, ["x"], "y", []) is None


def test_an_instrument_is_lost_with_its_unfitted_covariance():
    dag = dag_of("x ~ w; y ~ x + w; x ~~ y; z ~~ x")
    assert identify(dag, ["x"], "y").instruments == ("z",)
    assert "drives both z and x" in structural_bias(dag, ["x"], "y", [("z", "x")])


def test_claims_and_what_rests_on_them():
    dag = dag_of("m ~ x; y ~ m + w; q ~ w")
    assert ("x", "y", ("m", "w")) in implied_independences(dag)
    assert not any({a, b} == {"x", "w"} for a, b, _ in implied_independences(dag))
    assert bears_on(dag, "x", "y", ["x"], "y")
    assert not bears_on(dag, "x", "q", ["x"], "y")


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda dag: identify(dag, ["xx"], "y"), "Did you mean 'x'"),
        (lambda dag: adjustment_sets(dag, "y", "y"), "both"),
        (lambda dag: identify_mediation(dag, "m", ["x"], "y"), "not on a path"),
        (lambda dag: identify_path(dag, ["m", "x"]), "no arrow"),
    ],
)
def test_mistaken_questions(ask, words):
    with pytest.raises(QueryError, match=words):
        ask(dag_of(MEDIATION))
