"""Text to a Categorical whose first level is the reference and whose last is the event."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathmc_core.data.cells import PROGRAM_BLANKS, Cells
from pathmc_core.data.levels import MOST_SCALE_POINTS, MOST_SORTED, YES_NO_RANKS, folded, label_order, scale_ranks
from pathmc_core.data.limits import check_bytes
from pathmc_core.data.numbers import among, matching, number_text
from pathmc_core.errors import listed


def to_category(cells: Cells) -> tuple[pd.Categorical, list[str]]:
    """The column, and remarks on the spellings that were merged or read as blank."""
    values = cells.values
    blank = among(values, PROGRAM_BLANKS)
    if len(values) > MOST_SORTED and not blank.any():
        # The public constructor would turn a million IDs into Python objects, to check again that they differ.
        ids = pd.CategoricalDtype._from_fastpath(pd.Index(values.to_pandas(), dtype="str"), ordered=False)
        return pd.Categorical.from_codes(cells.codes, dtype=ids, validate=False), []
    target = np.arange(len(values))
    ranks = None
    if len(values) <= MOST_SCALE_POINTS:
        words = values.to_pylist()
        # Answers such as "Don't know" stay, as levels of their own.
        absent = blank | matching(values, r"(?i)^(n\.?a\.?|n/a|null|[-–—.?]+)$")
        if ranks := scale_ranks([word for word, gone in zip(words, absent, strict=True) if not gone]):
            blank = absent
            target = _commonest_spellings(words, cells.counts)
    kept = np.flatnonzero(~blank & (target == np.arange(len(values))))
    kept = kept[label_order(values.take(kept))]
    codes = np.full(len(values), -1, dtype=np.min_scalar_type(-len(values) - 1))
    codes[kept] = np.arange(len(kept))
    levels = pd.Index(values.take(kept).to_pandas(), dtype="str")
    dtype = pd.CategoricalDtype(levels, ordered=bool(ranks) and len(set(ranks or ())) > 2)
    merged = np.flatnonzero(~blank & (target != np.arange(len(values))))
    remarks = [f"'{values[i]}' read as '{values[target[i]]}'" for i in merged]
    if blank.any():
        remarks.append(f"{listed(map(repr, values.filter(blank).to_pylist()))} read as blank")
    return pd.Categorical.from_codes(cells.by_row(codes[target], -1), dtype=dtype, validate=False), remarks


def _commonest_spellings(words: list[str], counts: np.ndarray) -> np.ndarray:
    """For each answer, the position of the commonest spelling of it: YES, yes and Y are one answer."""
    meanings = [YES_NO_RANKS.get(folded(word), folded(word)) for word in words]
    rarest_first = sorted(range(len(words)), key=lambda i: (counts[i], words[i]))
    commonest = {meanings[i]: i for i in rarest_first}
    return np.array([commonest[meaning] for meaning in meanings])


def as_labels(series: pd.Series) -> pd.Categorical:
    """Any column as categories of text, with numbers and dates in their own order."""
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.inferred_type == "string":
        return series.array
    codes, distinct = pd.factorize(series, sort=True)
    if distinct.inferred_type == "string":
        return to_category(cells_of(series))[0]
    labels = [number_text(value) for value in distinct] if distinct.dtype.kind == "f" else distinct.astype(str)
    return pd.Categorical.from_codes(codes, pd.Index(labels, dtype="str"))


def cells_of(series: pd.Series) -> Cells:
    """Any column as text. Each distinct value is spelled out once."""
    codes, distinct = pd.factorize(series)
    texts = pa.array(
        [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in distinct], pa.string()
    )
    check_bytes(int(pc.binary_length(texts).to_numpy()[codes[codes >= 0]].sum()), unpacked=True)
    return Cells(pa.chunked_array([texts.take(pa.array(codes, mask=codes < 0))]))


def relabelled(labels: pd.Categorical, mapping: dict[str, str]) -> pd.Categorical:
    """Levels keep their places, unless the new labels form a known scale and the old ones did not."""
    names = [mapping.get(level, level).strip() for level in labels.categories]
    levels = pd.Index(list(dict.fromkeys(filter(None, names))), dtype="str")
    codes = np.append(levels.get_indexer(names), -1)[labels.codes]
    result = pd.Categorical.from_codes(codes, levels, ordered=labels.ordered and len(levels) > 2)
    same_scale = scale_ranks(labels.categories.tolist()) and levels.isin(labels.categories).all()
    if scale_ranks(levels.tolist()) and not same_scale:
        return to_category(cells_of(pd.Series(result)))[0]
    return result
