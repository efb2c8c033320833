from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pygraphviz
import pytest

from pathmc_core.errors import SpecError
from pathmc_core.graph.draw import dag_dot, dag_svg
from pathmc_core.spec.tokens import quote_name
from tests.graph.worlds import dag_of


def test_structure():
    dag = dag_of("y ~ m + lag(y) + adstock(tv); m ~ x + C(g); gate(y) ~ w; m ~~ y; m ~ lag(y, 2)")
    assert all(dag.order.index(tail) < dag.order.index(head) for tail, head in dag.arrows)
    assert (dag.endogenous, set(dag.exogenous)) == (("m", "y"), {"tv", "x", "g", "w"})
    assert dag.parents("y") == ("m", "tv", "w")
    assert (dag.ancestors(["m"]), dag.descendants(["x"])) == ({"m", "x", "g"}, {"x", "m", "y"})
    assert set(dag.lagged) == {("y", "y", 1), ("tv", "y", 1), ("y", "m", 2)}
    assert (dag.covariances, dag.nonlinear) == ((("m", "y"),), {"y"})


@pytest.mark.parametrize(("text", "place"), [("a ~ b\nb ~ c\nc ~ log(a)", "log(a)"), ("y ~ adstock(y)", "adstock(y)")])
def test_a_cycle_is_named_where_it_closes(text, place):
    with pytest.raises(SpecError, match="cycle") as caught:
        dag_of(text)
    span = caught.value.problems[0].span
    assert text[span.start : span.end] == place


@pytest.mark.parametrize("name", ["x:z", 'a"b', "back\\", "\\N", "<b>x</b>", "&amp;", '"]; n0 -> n0 [a="', "売上"])
def test_names_stay_text(name):
    dag = dag_of(f"y ~ {quote_name(name)}")
    svg = ElementTree.fromstring(dag_svg(dag_dot(dag, edge_labels={(name, "y", 0): name})))
    assert sorted(node.text.strip() for node in svg.findall(".//{*}text")) == sorted([name, name, "y"])


def test_each_meaning_has_more_than_a_colour():
    dag = dag_of("u ~ x; y ~ u + z + lag(y); x ~~ y; z ~~ y", ["u"])
    drawn = pygraphviz.AGraph(string=dag_dot(dag, lit_path=["x", "u"], open_path=["x", "y"], marked=["z"]))
    nodes = {node.attr["label"]: node.attr for node in drawn.nodes()}
    edges = {tuple(end.attr["label"] for end in edge[:2]): edge.attr for edge in drawn.edges() if edge[0] != edge[1]}
    assert (nodes["u"]["style"], nodes["z"]["peripheries"]) == ("dashed", "2")
    assert (edges["x", "y"]["dir"], edges["x", "y"]["label"].strip()) == ("both", "open")
    assert float(edges["x", "u"]["penwidth"]) > 2 * float(edges["u", "y"]["penwidth"])
    assert [edge.attr["style"] for edge in drawn.edges() if edge[0] == edge[1]] == ["dashed"]


def test_drawing_on_threads():
    dots = [dag_dot(dag_of(f"m ~ x{index}; y ~ m")) for index in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(dag_svg, dots)) == [dag_svg(dot) for dot in dots]


def test_an_open_path_leaves_a_mediator_by_its_arrow():
    drawn = pygraphviz.AGraph(string=dag_dot(dag_of("m ~ x; y ~ m; x ~~ m; m ~~ y"), open_path=["x", "m", "y"]))
    opened = {(edge[0].attr["label"], edge.attr["dir"] == "both") for edge in drawn.edges() if edge.attr["label"]}
    assert opened == {("x", True), ("m", False)}
