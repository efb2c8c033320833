"""A short run of `benchmarks.designs`. Its long one gives the figures in the manual."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.designs import measure
from benchmarks.studies import STUDIES

TRIES = 8
SOUND = [name for name, (_, _, sound, _) in STUDIES.items() if sound]


@pytest.mark.parametrize("design", dict.fromkeys(design for design, *_ in STUDIES.values()))
def test_sound_studies_are_covered_and_green(design):
    covers, green, errors, sizes = np.hstack([measure(name, TRIES) for name in SOUND if STUDIES[name][0] == design])
    assert (1 - covers).sum() <= stats.binom.ppf(0.995, len(covers), 0.06)
    assert green.mean() >= 0.85
    # Width is no way out: the errors are not much smaller than the intervals say.
    assert np.sqrt(np.mean((errors / sizes) ** 2)) > 0.5


@pytest.mark.parametrize("name", [name for name in STUDIES if name not in SOUND])
def test_a_broken_assumption_loses_the_badge(name):
    assert measure(name, TRIES)[1].sum() <= 1
