from types import SimpleNamespace

import pytest

from components import fields


@pytest.mark.parametrize("is_on_the_page", [True, False])
def test_only_a_widget_that_is_still_on_the_page_reports_a_change(monkeypatch, is_on_the_page):
    state, remembered = {"size": 3} if is_on_the_page else {}, {}
    monkeypatch.setattr(fields.st, "session_state", state)
    monkeypatch.setattr(fields.tab, "required", lambda: SimpleNamespace(forms={}, remember=remembered.update))
    fields.remembered(lambda *_, on_change, **__: on_change(), "Size", "size")
    assert remembered == ({"size": [3]} if is_on_the_page else {})
    # A fault would have left its message there.
    assert state.keys() <= {"size"}
