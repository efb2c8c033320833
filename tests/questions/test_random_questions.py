"""Random questions put to random models give what a brute-force simulation from the same draws gives."""

import numpy as np
import pytest

from pathmc_core.engine import carry_over
from pathmc_core.engine.subject import Subject
from pathmc_core.questions.registry import answer
from pathmc_core.questions.slope import Slope
from pathmc_core.questions.summary import flat_draws
from tests.brute_force import brute_force
from tests.random_questions import random_case, random_question

SIMULATIONS = 600


@pytest.mark.parametrize("seed", range(18))
def test_every_number_is_what_brute_force_simulates(seed, monkeypatch):
    # A walk's own Monte Carlo error averages out over the draws. Here one draw is compared, so it must be small.
    monkeypatch.setattr(carry_over, "FEWEST_SIMULATIONS", SIMULATIONS)
    monkeypatch.setattr(carry_over, "MOST_SIMULATIONS", SIMULATIONS)
    case, rng = random_case(seed), np.random.default_rng(seed)
    subject = case.model.subject
    few = Subject(subject.fit.thinned(100))
    for _ in range(8):
        question = random_question(case, rng)
        found = flat_draws(answer(few, question))[0]
        wanted, error = brute_force(case, question, 0, SIMULATIONS)
        # The brute force's wide nudge bends a slope a little.
        slack = (5e-3 if isinstance(question, Slope) else 1e-9) * np.abs(wanted).max() + 1e-9
        assert (np.abs(found - wanted) <= 5 * error + slack).all(), (case.equations, question, found, wanted, error)
