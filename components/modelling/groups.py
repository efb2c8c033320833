"""How the rows hang together: units, periods, their effects, clusters and weights."""

from contextlib import suppress
from typing import Any

import streamlit as st
from msgspec.structs import replace

from components import session
from components.data_panel import likely_panel
from components.modelling.draft import Draft, after_typing, choose, columns, recipe, saved, saved_column
from pathmc_core.designs.writing import MOST_PERIOD_EFFECTS
from pathmc_core.errors import PathError
from pathmc_core.model.counts import looks_like_counts
from pathmc_core.model.plan import within_by_default
from pathmc_core.model.recipe import Panel, Pooling
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain

_LEVELS = {
    "none": "No level of its own",
    "partial": "Its own level, drawn towards the others (partial pooling)",
    "fixed": "Its own level, freely (fixed effects)",
}
_WEIGHTS = {
    "weights": "How much a row matters: each row is one observation (sampling weights)",
    "counts": "How many people gave exactly this row's values (counts)",
}
_WITHIN = {"within": "Each unit with itself", "across": "Within and across units together"}


def offer_groups() -> None:
    """Rows that repeat, treated as independent, give intervals that are too narrow."""
    if recipe().panel is None and recipe().cluster is None and (found := likely_panel()) and found.unit:
        with st.container(horizontal=True, vertical_alignment="center"):
            words = f"{found.describe()} The model treats them as independent."
            st.markdown(f":orange[:material/warning:] {escape_markdown(words)}")
            st.button("Allow for that", on_click=after_typing(choose, panel=Panel(unit=found.unit, time=found.time)))


def group_settings(draft: Draft) -> None:
    panel = recipe().panel or Panel()
    left, right = st.columns(2)
    with left:
        _column("Unit", panel.unit, "unit", explain("unit"))
    with right:
        _column("Time", panel.time, "time", "The column that says when. lag() and adstock() follow it.")
    if panel.unit:
        _unit_effects(draft)
    if panel.time:
        by_default = bool(draft.model and draft.model.plan.needs.spare_time)
        saved(
            st.checkbox,
            "Each period has its own level (period fixed effects)",
            _pooling().periods or by_default,
            lambda on: _pool_periods(on, by_default),
            "periods",
            help="Takes out whatever affects all units at once, such as a recession or a season.",
        )
    left, right = st.columns(2)
    with left:
        _cluster(panel)
    with right:
        _weights()


def _weights() -> None:
    """The two kinds give the same estimate and very different intervals, so the analyst says which."""
    current = recipe().counts or recipe().weights
    kind = "counts" if recipe().counts else "weights"

    def save(name: str | None, kind: str) -> None:
        choose(**{"weights": None, "counts": None, kind: name})

    def pick(name: str | None) -> None:
        frame = session.table().frame
        panel = recipe().panel or Panel()
        is_tally = name in frame.columns and not panel.time and looks_like_counts(frame, str(name))
        save(name, "counts" if is_tally else "weights")

    saved_column("Weights", current, pick, "weights", columns(), explain("weights"))
    if current:
        saved(
            st.radio,
            escape_markdown(f"What kind of weight is '{current}'?"),
            kind,
            lambda chosen: save(current, chosen),
            "weights_kind",
            options=list(_WEIGHTS),
            format_func=_WEIGHTS.get,
            help="A row that counts 1,000 people is 1,000 observations. A row with a survey weight of 1,000 is one.",
        )


def _column(label: str, current: str | None, field: str, explanation: str) -> None:
    def save(name: str | None) -> None:
        _set_panel(replace(recipe().panel or Panel(), **{field: name}))

    saved_column(label, current, save, field, columns(), explanation)


def _set_panel(panel: Panel) -> None:
    """Effects of units or periods go with their column."""
    pooling, cluster = recipe().pooling, recipe().cluster
    if pooling and not panel.unit:
        pooling = Pooling(intercept="none", periods=True) if pooling.periods else None
    if pooling and not panel.time:
        pooling = replace(pooling, periods=False) if panel.unit else None
    choose(
        panel=panel if panel != Panel() else None,
        pooling=pooling,
        cluster=cluster if isinstance(cluster, str) else None,
    )


def _pooling() -> Pooling:
    return recipe().pooling or Pooling(intercept="none")


def _pool(**fields: Any) -> None:
    pooling = replace(_pooling(), **fields)
    if recipe().pooling is None and "periods" not in fields:
        pooling = _with_periods_if_possible(pooling)
    choose(pooling=None if pooling == Pooling(intercept="none") else pooling)


def _pool_periods(on: bool, by_default: bool) -> None:
    if by_default and not on:
        choose(pooling=Pooling(intercept="none"))
    else:
        _pool(periods=on)


def _with_periods_if_possible(pooling: Pooling) -> Pooling:
    """Left to itself the model allows for shared trends, and a first choice about units must not switch that off."""
    panel = recipe().panel
    both = replace(pooling, periods=True)
    with suppress(PathError):
        few = panel and panel.time in columns() and session.table().frame[panel.time].nunique() <= MOST_PERIOD_EFFECTS
        if few and within_by_default(session.built(replace(recipe(), pooling=both)).dag):
            return both
    return pooling


def _unit_effects(draft: Draft) -> None:
    pooling = _pooling()
    by_default = draft.dag is None or within_by_default(draft.dag)
    is_within = by_default if pooling.within is None else pooling.within
    left, right = st.columns(2)
    with left:
        saved(
            st.radio,
            "What each unit has",
            pooling.intercept,
            lambda choice: _pool(intercept=choice),
            "intercept",
            options=list(_LEVELS),
            format_func=_LEVELS.get,
            help="A level of its own stands for all that sets a unit apart and does not change.",
        )
    with right:
        saved(
            st.radio,
            "How rows are compared",
            "within" if is_within or pooling.intercept == "fixed" else "across",
            lambda choice: _pool(within=None if (choice == "within") == by_default else not by_default),
            "within",
            options=list(_WITHIN),
            format_func=_WITHIN.get,
            disabled=pooling.intercept == "fixed",
            help="Comparing a unit with itself removes lasting differences between units, which can reverse an effect.",
        )
    causes = [parent for parent, _ in draft.dag.arrows if parent not in draft.dag.latent] if draft.dag else []
    saved(
        st.multiselect,
        "Effects that differ from unit to unit (random slopes)",
        list(pooling.slopes),
        lambda names: _pool(slopes=tuple(names)),
        "slopes",
        options=list(dict.fromkeys([*causes, *pooling.slopes])),
        placeholder="None",
    )


def _cluster(panel: Panel) -> None:
    cluster = recipe().cluster
    saved_column(
        "Rows that are alike (cluster)",
        cluster if isinstance(cluster, str) else None if cluster is False else panel.unit,
        lambda name: choose(cluster=None if name == panel.unit else name or False),
        "cluster",
        columns(),
        f"{explain('cluster')} By default it is the unit.",
    )
