from pathlib import Path
from typing import get_args

from components.answer_card import HELPFUL_PAGES
from pathmc_core.present.notes import NextStep


def test_every_next_step_has_a_page():
    assert HELPFUL_PAGES.keys() == set(get_args(NextStep.__value__))
    assert all((Path(__file__).parents[2] / "pages" / f"{page}.py").exists() for page, _ in HELPFUL_PAGES.values())
