import re

from playwright.sync_api import expect

from tests.project.seeding import sample_frame


def test_eight_sessions_at_once_each_get_their_own_answer(server, new_tab):
    effects = range(2, 10)
    projects = [server.seed(sample_frame(effect, rows=5000), "y ~ x") for effect in effects]
    tabs = [new_tab(server) for _ in projects]
    # Every tab is sent off before any is waited for, so their fits and answers overlap.
    for tab, project in zip(tabs, projects, strict=True):
        tab.page.goto(f"{server.url}/slopes?project={project.id}", wait_until="commit")
    for tab, effect in zip(tabs, effects, strict=True):
        expect(tab.main).to_contain_text(re.compile(rf"rise of ({effect - 1}\.9[89]|{effect}\.0[01])\d* "))
