"""What the analyst must know wherever the page is scrolled to: that work is not saved, or what another tab has done."""

import streamlit as st

from components import tab
from components.faults import callback
from components.server import jobs, workspace
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project.tab import Tab


def news_of(open_tab: Tab) -> tuple[str, str] | None:
    """Its kind and its Markdown."""
    project = open_tab.project
    if open_tab.unsaved:
        held = "**Your latest changes are not saved.** They are held until the app is closed."
        return "unsaved", f"{held} {escape_markdown(open_tab.unsaved)}"
    for name in project.variants:
        if (unsaved := workspace().unsaved_fit(project, name)) and unsaved.refusal:
            held = "**The latest fit is not saved.** You can use it until the app is closed."
            return "unsaved", f"{held} {escape_markdown(unsaved.refusal)}"
    if open_tab.behind:
        return "behind", "This project has been changed in another tab."
    if open_tab.split_by == "deletion":
        return "split", (
            "Another tab deleted this project with its data. Your models and report were saved as a copy, which you "
            "are now in. Upload the data again to go on, or delete the copy on the Projects page."
        )
    if open_tab.split_by == "change":
        return "split", (
            "Another tab changed the same thing, so your version was saved as a copy, which you are now in. "
            f"[Open the other version](?{tab.URL_KEY}={open_tab.split_from})"
        )
    return None


def show_news(open_tab: Tab, kind: str, words: str) -> None:
    show, label, action = {
        "unsaved": (st.error, "Try again", lambda: jobs().save_fits(open_tab.project)),
        "behind": (st.info, "Show the changes", open_tab.catch_up),
        "split": (st.warning, "Close", lambda: setattr(open_tab, "split_by", None)),
    }[kind]
    show(words)
    st.button(label, key=f"news_{kind}", on_click=callback(action))
