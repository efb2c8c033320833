"""Whether a subgroup column that the model lacks can pass for something settled before the treatment.

A harmless column may go with the treatment or with the outcome. One that goes with both is an effect of the treatment
or a confounder that the diagram lacks. Data cannot tell the treatment's cause from its effect, so there size decides.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pathmc_core.graph.identify import Identification
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Note
from pathmc_core.model.ops import Key
from pathmc_core.model.variables import as_numbers, kind_of, label_codes
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.glm import ScoreTest
from pathmc_core.thresholds import DECISIVE_P, FROM_THE_OUTCOME, SUBGROUP_WITH_BOTH, SUBGROUP_WITH_TREATMENT
from pathmc_core.trust.diagram import MOST_COLUMNS, additions_to, score_tests
from pathmc_core.trust.overlap import MOST_ARMS
from pathmc_core.trust.side_rows import SideRows, all_rows, compares_within, keys_of, period_keys
from pathmc_core.trust.verdict import Concern

MOST_LEVELS = 20
MOST_ROWS = 10_000


def subgroup_concerns(model: Model, treatments: Sequence[str], found: Identification) -> Iterator[Concern]:
    outside = [name for name in found.given if name not in model.dag.graph and name not in model.sample.variables]
    # Where a hidden cause remains, any cause of the treatment goes with the outcome too.
    unconfounded = found.method == "adjustment"
    outcome = str(found.outcome)
    unsuspected = []
    for name in outside:
        testable = name in model.frame and not found.zero_by_assumption
        if testable and (sign := _sign(model, name, tuple(treatments), outcome, found.adjust_for, unconfounded)):
            yield Concern(sign, decisive=True)
        else:
            unsuspected.append(name)
    if unsuspected:
        yield Concern(Note("subgroups_taken_as_settled", names=unsuspected))


@memoised
def _sign(
    model: Model, name: str, treatments: tuple[str, ...], outcome: str, adjust_for: tuple[str, ...], unconfounded: bool
) -> Note | None:
    """What speaks against the column."""
    rows = all_rows(model)
    column = model.frame[name]
    has_labels = kind_of(column) == "labels"
    values = label_codes(column)[0].astype(float) if has_labels else as_numbers(column)
    rows = replace(rows, values=rows.values | {(name, 0): values}).at_most(MOST_ROWS)
    if _is_function_of(rows.values[name, 0], rows.values[outcome, 0]):
        return Note("subgroups_from_outcome", name=name, outcome=outcome)

    added = _columns(rows.values[name, 0], has_labels)
    dag = model.dag
    moved = model.dag.descendants(treatments)
    equations = (each for treatment in treatments for each in (treatment, *dag.on_paths(treatment, outcome)))
    causes = (parent for each in equations for parent in dag.parents(each) if parent not in moved)
    keys = keys_of(model, dict.fromkeys([*adjust_for, *treatments, *causes])) + period_keys(model, outcome)
    if sum(map(rows.width, keys)) > MOST_COLUMNS:
        return None
    with_outcome = _strength(additions_to(model, rows, outcome, keys, [added])[0])
    for treatment in treatments:
        later = dag.descendants([treatment])
        before = [key for key in keys if key[1] or key[0] not in later]
        strength = _with_treatment(rows, treatment, before, added, compares_within(model, outcome))
        both = unconfounded and min(strength, with_outcome) >= SUBGROUP_WITH_BOTH
        if both or strength >= SUBGROUP_WITH_TREATMENT:
            return Note("subgroups_follow_treatment", name=name, treatment=treatment, outcome=outcome if both else None)
    return None


def _is_function_of(values: Floats, y: Floats) -> bool:
    from scipy import stats

    # Shuffled, or the table's own order would break the outcome's ties.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(values)))
    return len(np.unique(values[rows])) > 1 and bool(
        stats.chatterjeexi(y[rows], values[rows]).statistic >= FROM_THE_OUTCOME
    )


def _columns(values: Floats, has_labels: bool) -> Floats:
    """An indicator for each common label; or a number's ranks, and whether it is blank."""
    column = pd.Series(values)
    if has_labels:
        return 1.0 * (values[:, None] == column.value_counts().index[:MOST_LEVELS].to_numpy())
    return np.column_stack([column.rank().fillna(0), column.isna()]).astype(float)


def _with_treatment(rows: SideRows, treatment: str, given: list[Key], added: Floats, within: bool) -> float:
    received = rows.values[treatment, 0]
    design = rows.stacked(rows.flexible(given))
    if rows.variables[treatment].levels:
        arms = pd.Series(received).value_counts().index[1:MOST_ARMS]
        results = [score_tests(rows, 1.0 * (received == arm), "logit", design, [added], within) for arm in arms]
    else:
        results = [score_tests(rows, received, "gaussian", design, [added], within)]
    return _strength([each[0] for each in results if each])


def _strength(tests: list[ScoreTest]) -> float:
    """The largest partial correlation that is beyond reasonable chance."""
    return max((each.partial_correlation for each in tests if each.p_value * len(tests) < DECISIVE_P), default=0.0)
