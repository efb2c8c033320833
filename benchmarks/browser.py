"""What the analyst waits for in Chromium, in seconds and in reruns of an empty Streamlit page.

python -m benchmarks.browser
"""

import secrets
import shutil
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.cases import chain
from pathmc_core.project.examples import EXAMPLES
from tests.app.conftest import FLAGS
from tests.app.harness import App, Server

ROWS = (1_000, 200_000)
SPEC = "a ~ x + z\nb ~ a + x\ny ~ b + x + extra0"
EXTRAS = [f"extra{i}" for i in range(6)]
PAGES = ("Paths", "Predictions", "Contrasts", "Slopes", "Diagnostics", "Data", "Model")
EMPTY = """import streamlit as st
st.session_state.runs = st.session_state.get("runs", 0) + 1
st.title(f"Run {st.session_state.runs}.")
st.button("Again")
"""

# Runs in the page, so that Playwright's own round trips are not timed. Each mark is the time from the last key or
# click until its condition holds.
WATCH = """conditions => {
    window.marks = {};
    let started = null, ran = false;
    for (const kind of ["keydown", "click"]) addEventListener(kind, () => { started = performance.now(); }, true);
    const tests = Object.entries(conditions).map(([name, body]) => [name, new Function("ran", "busy", body)]);
    const look = () => {
        const busy = document.querySelector('[data-testid="stApp"]').dataset.testScriptState !== "notRunning";
        ran ||= busy;
        for (const [name, holds] of tests) {
            if (started && !(name in marks) && holds(ran, busy)) marks[name] = (performance.now() - started) / 1000;
        }
        if (Object.keys(marks).length === tests.length) watcher.disconnect();
    };
    const watcher = new MutationObserver(look);
    watcher.observe(document.body, {subtree: true, childList: true, attributes: true, characterData: true});
}"""
FINISHED = {"done": "return ran && !busy"}


def timed(app, act, conditions=FINISHED):
    app.settle().page.evaluate(WATCH, conditions)
    act()
    app.page.wait_for_function(f"Object.keys(marks).length === {len(conditions)}", polling=250)
    return app.page.evaluate("marks")


def switch_to(app, title):
    return timed(app, app.page.locator(".st-key-navigation").get_by_text(title, exact=True).click)["done"]


def typing(app):
    """Swaps the last equation's last predictor for one after another."""
    marks, edges = [], '[...document.querySelectorAll(".st-key-diagram g.edge")]'
    for name in EXTRAS[1:]:
        app.editor.click()
        app.page.keyboard.press("Control+End")
        app.page.keyboard.press("Shift+ArrowLeft")
        drawn = f'document.querySelector(".st-key-diagram").textContent.includes("{name}")'
        estimated = f'{edges}.every(edge => edge.textContent.includes(" to "))'
        conditions = {"diagram": f"return {drawn}", "estimates": f"return {drawn} && {estimated}"}
        marks.append(timed(app, lambda name=name: app.page.keyboard.press(name[-1]), conditions))
    return {name: median(mark[name] for mark in marks) for name in marks[0]}


def session(app, rows):
    rng = np.random.default_rng(secrets.randbelow(10**6))
    frame = pd.DataFrame(chain(rng, rows) | {name: rng.normal(size=rows) for name in EXTRAS}).round(4)
    app.open("model", app.server.seed(frame, SPEC, fit=True))
    found = {f"{name.capitalize()} after the last key": seconds for name, seconds in typing(app).items()}
    found |= {f"{title}, first visit": switch_to(app, title) for title in PAGES[:-1]}
    found["A page already visited (median)"] = median(switch_to(app, title) for title in PAGES)
    return found


def examples(app):
    found = []
    for name in EXAMPLES:
        app.open().page.locator(f".st-key-example_{name}").get_by_role("button", name="Open the example").click()
        app.sees("the sampling is sound")
        found += [(switch_to(app, title), f"{title} on {name}") for title in PAGES[:4]]
    return found


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser, folder = (
            playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS),
            Path(scratch),
        )
        (folder / "empty.py").write_text(EMPTY)
        with Server(folder, folder / "empty.py") as server:
            app = App(browser.new_page(), server).open()
            again, shows = app.page.get_by_role("button", name="Again").click, "return !busy && document.body.innerText"
            empty = median(timed(app, again, {"done": f'{shows}.includes("Run {n}.")'})["done"] for n in range(2, 11))
            app.page.close()
        with Server(folder) as server:
            app = App(browser.new_page(viewport={"width": 1280, "height": 900}), server)
            # The first round loads the server's modules and the browser's scripts.
            small, large = [session(app, rows) for rows in (500, *ROWS)][1:]
            answers = examples(app)
    print(f"An empty page reruns in {empty:.3f} s.\n\n| Wait | {ROWS[0]:,} rows | {ROWS[1]:,} rows |\n|---|---|---|")
    for name in small:
        print(
            f"| {name} |", " | ".join(f"{each[name]:.2f} s ({each[name] / empty:.0f}x)" for each in (small, large)), "|"
        )
    slowest = ", ".join(f"{name} {seconds:.2f} s" for seconds, name in sorted(answers)[-3:])
    print(
        f"\nFirst answers on the examples: median {median(seconds for seconds, _ in answers):.2f} s; slowest {slowest}."
    )


if __name__ == "__main__":
    main()
