"""The badge of a subgroup whose column the model lacks."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from pathmc_core import current
from tests.trust.made_up import TWO_WAY, fitted, normals, rollout


@cache
def study(binary):
    z, w, skill, e1, e2, e3 = normals(1500, 6)
    x = 0.7 * z + 0.2 * w + e1
    x = 1.0 * (x > 0) if binary else x
    y = 0.1 * x + z + 1.5 * skill + e2
    columns = {
        "after": x + e3,
        "after_label": np.where(x + e3 / 2 > 0.5, "high", "low"),
        "blank_after": np.where(x + e3 / 2 > 0.5, np.nan, w),
        "top_half": y > np.median(y),
        "band": pd.cut(y, [-np.inf, -1, 1, np.inf], labels=["low", "mid", "high"]),
        "rescaled": np.exp(y),
        "change": 0.25 * x / x.std() + y - z + e3,
        "noise": e3,
        "skill": skill,
        "nudge": w,
        "z_band": np.where(z > 0.3, "old", "young"),
        "many": [f"town {i % 60}" for i in range(1500)],
        "constant": "same",
    }
    return fitted("y ~ x + z", {"z": z, "x": x, "y": y} | columns)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        *[(name, "closely with x") for name in ("after", "after_label", "blank_after")],
        *[(name, "worked out from y") for name in ("top_half", "band", "rescaled")],
        ("change", "with both x and y"),
    ],
)
def test_a_column_that_comes_after_is_doubted(binary, name, words):
    found = study(binary).cate("y", "x", by=name).verdict.causal
    assert found.holds is None
    assert words in found.reason


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", ["noise", "skill", "nudge", "z_band", "many", "constant"])
def test_a_column_that_comes_before_keeps_the_badge(binary, name):
    found = study(binary).cate("y", "x", by=name).verdict.causal
    assert found.holds
    assert "taken to be settled before" in found.reason


def test_a_condition_is_judged_as_a_subgroup_is():
    assert study(False).ate("y", "x", among=current("after") > 0).verdict.causal.holds is None


def test_a_table_in_order_of_the_subgroup_is_not_mistaken_for_its_outcome():
    x, e = normals(600, 2)
    data = {"x": x, "y": 1 * (x + e > 0), "site": np.repeat(["a", "b", "c"], 200)}
    assert fitted("y ~ x", data, families={"y": "bernoulli"}).cate("y", "x", by="site").causal


def test_a_lasting_trait_is_harmless_where_units_are_compared_with_themselves():
    data = rollout(starts=(4, np.inf), growth=0).assign(early=lambda rows: rows.store < 12)
    assert fitted("sales ~ loyalty", data, **TWO_WAY).cate("sales", "loyalty", by="early").causal
