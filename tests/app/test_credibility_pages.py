import numpy as np
import pandas as pd

from pathmc_core.project.records import MainQuestion
from tests.trust.made_up import normals


def test_a_contradicted_diagram_is_mended_with_one_click(app):
    z, e1, e2, e3 = normals(600, 4)
    offer = np.where(z + e1 > 0, "yes", "no")
    visits = (offer == "yes") + e2
    frame = pd.DataFrame({"<b>age</b>": z, "offer": offer, "visits": visits, "Sales (€)": visits + z + e3})
    frame["Sales (€)"] += 2 * (offer == "yes")
    spec = "visits ~ offer\n`Sales (€)` ~ visits + `<b>age</b>`"
    project = app.server.seed(frame, spec, fit=True, main_question=MainQuestion("offer", "Sales (€)"))
    app.open("credibility", project)
    app.sees("If this diagram is right, comparing rows that are alike in <b>age</b>")
    app.sees("That matters for the effect of offer on Sales (€)")

    app.page.get_by_role("button", name="Add the arrow offer → Sales (€)").click()
    app.sees("The data do not contradict the diagram")
    app.sees("To erase the effect")
    app.settle()
    app.page.locator(".st-key-overlap-pin button").click()
    app.sees("In the report")
    saved = app.server.saved(project)
    assert saved.variant().recipe.spec.endswith("`<b>age</b>` + offer")
    assert [pin.question["kind"] for pin in saved.report.pins] == ["overlap"]
