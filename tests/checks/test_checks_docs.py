import re
from pathlib import Path


def test_the_page_runs_and_ends_with_a_score_for_each_row():
    text, names = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert len(names["by_row"]) == len(names["data"])
