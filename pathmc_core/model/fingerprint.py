"""What saved draws mean, in a few numbers, so that they are never read with another basis or coding than their own.

Each column of a design is summed up by its size and by its product with a fixed wave, on evenly spaced rows. A hash
would not do, because the last digits of a sine or a logarithm differ between computers.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from pathmc_core.model.node import Node
from pathmc_core.model.ops import Params, Values
from pathmc_core.model.sample import Sample
from pathmc_core.stats.arrays import Floats

MOST_ROWS = 2000
TOLERANCE = 1e-6


class Fingerprint(Struct, frozen=True):
    # The values at which parameters inside terms, such as a decay, were held.
    held: dict[str, float]
    # By outcome, predictor and unit effect: each column's size, and its product with the wave.
    columns: dict[str, list[tuple[float, float]]]

    def matches(self, outcomes: Collection[Node], sample: Sample) -> bool:
        if self.held.keys() != _inner_parameters(outcomes):
            return False
        found = _summaries(outcomes, sample, self.held)
        for name, saved in self.columns.items():
            then = np.array(saved).reshape(-1, 2)
            now = np.array(found.get(name, ())).reshape(-1, 2)
            if then.shape != now.shape or (np.abs(now - then) > TOLERANCE * then[:, :1]).any():
                return False
        return True


@dataclass(frozen=True)
class SavedDesign:
    """What a saved fit says of the model that its draws belong to."""

    # The names of each vector's entries, by its `safe_name`.
    labels: Mapping[str, tuple[str, ...]]
    # Fits saved in format 1 have none.
    fingerprint: Fingerprint | None = None


def fingerprint_of(outcomes: Collection[Node], sample: Sample, params: Params) -> Fingerprint:
    held = {name: float(np.median(params[name])) for name in sorted(_inner_parameters(outcomes))}
    return Fingerprint(held, _summaries(outcomes, sample, held))


def _inner_parameters(outcomes: Collection[Node]) -> set[str]:
    terms = (term for outcome in outcomes for term in outcome.terms)
    return {parameter.name for term in terms for parameter in term.parameters}


def _summaries(
    outcomes: Collection[Node], sample: Sample, held: Mapping[str, float]
) -> dict[str, list[tuple[float, float]]]:
    step = -(-len(sample.rows) // MOST_ROWS)
    values = {key: column[::step] for key, column in sample.values.items()}
    wave = np.cos(np.arange(len(sample.rows[::step])))
    params = {name: np.array([value]) for name, value in held.items()}
    found = {}
    for outcome in outcomes:
        # A latent variable has no values of its own.
        values.setdefault((outcome.name, 0), wave)
        for name, columns in _columns(outcome, values, params):
            design = np.nan_to_num(np.broadcast_to(columns, (len(wave), columns.shape[-1])))
            sizes = np.sqrt(np.mean(design**2.0, axis=0))
            found[name] = list(zip(sizes.tolist(), (wave @ design / len(wave)).tolist(), strict=True))
    return found


def _columns(outcome: Node, values: Values, params: Params) -> Iterator[tuple[str, Floats]]:
    yield outcome.name, values[outcome.name, 0][:, None]
    for predictor in outcome.predictors.values():
        for term in predictor.terms:
            yield f"{predictor.text} ~ {term.text}", term.columns(values, params)
        for effect in predictor.units:
            yield effect.name, np.column_stack(np.broadcast_arrays(values[effect.unit], effect.multiplier(values)))
