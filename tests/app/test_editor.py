import pytest
from playwright.sync_api import expect

from tests.app.harness import Server
from tests.project.seeding import eventually, sample_frame


def start(app, spec=""):
    frame = sample_frame().assign(**{"Ad spend (€)": range(120)})
    project = app.server.seed(frame, spec, live_fit=False)
    app.open("model", project).editor.click()
    app.page.keyboard.press("ControlOrMeta+End")
    return project


def wait_for_spec(app, project, text):
    eventually(lambda: app.server.saved(project).variant().recipe.spec == text)


def test_typing_through_reruns_loses_nothing(probe):
    project = start(probe)
    words = ["y ~ ", "x ", "+ region ", "# cr ", "rerun ", "😀 ", "done"]
    for count, word in enumerate(words, 1):
        probe.page.keyboard.type(word, delay=15)
        # A run begins by saving, so the next word is typed while it goes on.
        wait_for_spec(probe, project, "".join(words[:count]))
    expect(probe.editor).to_have_text("".join(words))
    expect(probe.editor.locator(".spec-relation")).to_have_text("~")
    expect(probe.editor.locator(".spec-comment")).to_have_text("# cr rerun 😀 done")


def test_what_is_typed_just_before_a_page_switch_is_saved(probe):
    project = start(probe, "y ~ x")
    probe.page.keyboard.type(" + region")
    probe.go("Projects")
    wait_for_spec(probe, project, "y ~ x + region")
    expect(probe.go("Model").editor).to_have_text("y ~ x + region")


@pytest.mark.parametrize(
    ("typed", "completed"),
    [("Ad", "`Ad spend (€)`"), ("`Ad s", "`Ad spend (€)`"), ("reg", "region"), ("hsg", "hsgp()")],
)
def test_completion(probe, typed, completed):
    start(probe, "y ~ ")
    probe.page.keyboard.type(typed)
    probe.page.locator(".cm-tooltip-autocomplete li").first.click()
    expect(probe.editor).to_have_text(f"y ~ {completed}")


def test_a_fix_lands_on_its_span_after_emoji(probe):
    project = start(probe, "# 😀😀😀\r\ny ~ x + regoin")
    expect(probe.page.locator(".cm-lintRange-error")).to_have_text("regoin")
    probe.page.get_by_role("button", name="Use region").click()
    wait_for_spec(probe, project, "# 😀😀😀\ny ~ x + region")
    expect(probe.page.locator(".spec-problem")).to_have_count(0)


def test_the_server_replaces_the_text_and_typing_goes_on(probe):
    project = start(probe, "y ~ x")
    probe.page.keyboard.type(" # mine")
    wait_for_spec(probe, project, "y ~ x # mine")
    probe.page.get_by_role("button", name="Replace").click()
    expect(probe.editor).to_have_text("y ~ region")
    probe.editor.click()
    probe.page.keyboard.type(" + x")
    wait_for_spec(probe, project, "y ~ region + x")
    assert probe.server.saved(project).variant().earlier_specs[0].text == "y ~ x # mine"


def test_each_variant_keeps_its_own_text(probe):
    project = start(probe, "y ~ x")
    probe.page.get_by_role("button", name="Add variant").click()
    probe.settle().editor.click()
    probe.page.keyboard.type(" + region")
    wait_for_spec(probe, project, "y ~ x + region")
    probe.sidebar.get_by_role("combobox").click()
    probe.page.get_by_role("option", name="Main model").click()
    expect(probe.editor).to_have_text("y ~ x")
    probe.settle()
    assert [v.recipe.spec for v in probe.server.saved(project).variants.values()] == ["y ~ x", "y ~ x + region"]


def test_tab_leaves_the_editor(probe):
    start(probe, "y ~ x")
    probe.page.keyboard.press("Tab")
    expect(probe.page.get_by_role("button", name="Replace")).to_be_focused()


def test_typing_while_the_server_is_down_is_saved_when_it_returns(new_tab, probe_script, tmp_path):
    with Server(tmp_path, probe_script) as server:
        app = new_tab(server)
        project = start(app, "y ~ x")
        server.kill()
        app.page.keyboard.type(" + region")
        server.start()
        wait_for_spec(app, project, "y ~ x + region")
