import re
from pathlib import Path

import pytest

from pathmc_core.spec.functions import TERM_FUNCTIONS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["language.md", "identification.md"])
def test_the_examples_hold(page):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL))
    assert "assert" in code
    exec(code, {})


def test_every_function_is_documented():
    page = (DOCS / "language.md").read_text("utf-8")
    assert [name for name in TERM_FUNCTIONS if f"`{name}(" not in page] == []
