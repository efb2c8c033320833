from pathlib import Path

from pathmc_core.spec.functions import TERM_FUNCTIONS

DOCS = Path(__file__).parents[2] / "docs"


def test_every_function_is_documented():
    page = (DOCS / "language.md").read_text("utf-8")
    assert [name for name in TERM_FUNCTIONS if f"`{name}(" not in page] == []
