"""What we rely on in a library beyond its documentation, so that an upgrade which changes it fails here, by name."""

import msgspec
import numba
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
from numba.cpython.unsafe.tuple import tuple_setitem
from pytensor.graph.fg import FunctionGraph
from pytensor.link.numba.dispatch import numba_funcify
from scipy import stats

from pathmc_core.model.pymc_columns import accept_one_value
from pathmc_core.stats.posterior import hdi, pareto_smoothed


@pytest.mark.parametrize("k", [0.2, 0.9])
def test_psislw_takes_its_log_weights_negated(k):
    log_weights = np.log(stats.genpareto(k, loc=1).rvs(40_000, random_state=0))
    smoothed, found = pareto_smoothed(log_weights)
    assert found == pytest.approx(k, abs=0.15)
    assert np.corrcoef(smoothed, log_weights)[0, 1] > 0.999


def test_arviz_finds_intervals_along_the_last_axis():
    draws = stats.expon.ppf((np.arange(4000) + 0.5) / 4000)[:, None] * [1, 10]
    np.testing.assert_allclose(hdi(draws, 0.9), np.outer([1, 10], [0, np.log(10)]), atol=0.03)


def test_a_numba_function_of_pytensor_is_bare_and_shares_no_storage_between_calls():
    x = pt.vector()
    bare = pytensor.function([x], [x.sum(), 2 * x], mode="NUMBA").vm.jit_fn
    first, second = bare(np.ones(2)), bare(np.zeros(2))
    assert [float(first[0]), *first[1], *second[1]] == [2, 2, 2, 0, 0]


def test_a_graph_of_scalars_can_be_called_from_numba_on_a_tuple_that_is_filled_in():
    a, b = ps.float64(), ps.float64()
    advance = numba_funcify(FunctionGraph([a, b], [a * b, a + b]))

    @numba.njit
    def run(values):
        arguments = (0.0, 0.0)
        for k in range(2):
            arguments = tuple_setitem(arguments, k, values[k])
        return advance(*arguments)

    assert run(np.array([2.0, 3.0])) == (6, 5)


def test_a_printed_graph_tells_structures_apart_but_not_their_instances():
    def printed(operation):
        return pytensor.dprint(operation(pt.vector("x")).sum(), file="str", print_type=True)

    assert printed(pt.exp) == printed(pt.exp) != printed(pt.log)


def test_pm_do_has_the_type_of_a_variable_convert_its_new_value():
    with pm.Model() as model:
        x = pm.Normal("x", shape=3)
        pm.Deterministic("y", 2 * x)
    accept_one_value(x, None, 3)
    assert pm.draw(pm.do(model, {"x": 1.5})["y"]).tolist() == [3, 3, 3]


def test_a_view_of_a_frame_keeps_its_attrs():
    """The kinds of columns travel in them, and pandas calls them experimental."""
    frame = pd.DataFrame({"a": [1, 2]})
    frame.attrs["kinds"] = {"a": "code"}
    views = frame.iloc[[0]], frame.rename(columns=str), frame.assign(b=1), frame["a"]
    assert all(view.attrs == frame.attrs for view in views)


def test_a_subclass_inherits_a_tag_that_is_written_out():
    """So every kind that is stored must write its own."""

    class Parent(msgspec.Struct, tag="parent"):
        pass

    class Child(Parent):
        pass

    assert msgspec.to_builtins(Child()) == {"type": "parent"}
