from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from msgspec.structs import replace

from pathmc_core.data.kinds import is_code
from pathmc_core.data.steps import AddColumn, FilterRows, Join, MissingCodes, SetKind
from pathmc_core.project import edits
from pathmc_core.project.archive import pack, unpack
from pathmc_core.project.records import READER_VERSION
from pathmc_core.project.reporting import project_report
from pathmc_core.project.script import script_bundle
from pathmc_core.project.step_edits import add_steps, move_step, remove_step, replace_step
from pathmc_core.project.store import Store
from pathmc_core.project.workspace import Workspace
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.registry import question_from_json
from tests.project.seeding import as_csv, fit_and_keep, sample_frame, seed_project

# Saved before kinds were: `score ~ t + school + q3`, where score is the mean of two word answers and q3 has Don't know.
EARLIER = (Path(__file__).parent / "fixtures" / "word_scores_1.pathmc").read_bytes()


def test_a_change_made_twice_reaches_no_other_step(workspace):
    a, b, c = AddColumn("a", "x"), FilterRows("x > 0"), AddColumn("c", "x")
    project = add_steps(seed_project(workspace), a, b, b, c)
    ids = project.data.step_ids
    for step_id, left in zip(ids, [(b, b, c), (a, b, c), (a, b, c), (a, b, b)], strict=True):
        assert remove_step(remove_step(project, step_id), step_id).data.steps == left
    assert move_step(remove_step(project, ids[0]), ids[3], -1).data.steps == (b, c, b)
    assert replace_step(remove_step(project, ids[0]), ids[0], c).data.steps == (b, b, c)
    assert add_steps(project, c, before=ids[1]).data.steps == (a, c, b, b, c)


def test_a_joined_file_and_a_declared_code_reach_the_archive_the_report_and_the_script(
    workspace, tmp_path, monkeypatch
):
    frame, second = sample_frame().assign(key=np.arange(120) % 5), b"key;band\n0;1\n1;2\n2;3\n3;3\n9;1\n"
    question = Contrast(outcome="y", variable="x", values=(0, 1))
    project = seed_project(workspace, frame, "y ~ x + band", pins=[question], settings={"draws": 250})
    join = Join("bands.csv", ("key",), source=workspace.store.put_source(project.id, second))
    project = workspace.store.change(project.id, lambda saved: add_steps(saved, join, SetKind(("band",), "code")))
    fit_and_keep(workspace, project)

    elsewhere = Workspace(Store(tmp_path / "elsewhere"))
    copy = unpack(elsewhere, pack(workspace.store, project.id))
    fitted = elsewhere.fitted(copy)
    assert (fitted.stale, fitted.fit.model.sample.variables["band"].levels) == (None, (1, 2, 3))
    report = project_report(elsewhere, copy)
    assert "no match for 4; only in bands.csv: 9" in report
    assert "Taken as codes, which name groups: band." in report
    monkeypatch.chdir(tmp_path)
    ZipFile(BytesIO(script_bundle(elsewhere, copy))).extractall()
    exec(Path("analysis.py").read_text("utf-8"), made := {})
    np.testing.assert_array_equal(made["answer_1"].draws, elsewhere.answer(copy.id, fitted, question).draws)


def test_an_earlier_project_keeps_its_scores_and_its_slope_until_told_otherwise(workspace):
    project = unpack(workspace, EARLIER)
    fitted, table = workspace.fitted(project), workspace.table(project.id, project.data).frame
    contrast = question_from_json(project.report.pins[0].question)
    # As the version that saved it gave it.
    assert workspace.answer(project.id, fitted, contrast).draws.mean() == pytest.approx(0.0727646486)
    assert (fitted.stale, is_code(table.school)) == (None, False)
    assert table.equals(fitted.fit.model.frame)

    project = edits.update_data(
        project, options=replace(project.data.options, earlier_rules=False), reader=READER_VERSION
    )
    table = workspace.table(project.id, project.data).frame
    assert (workspace.fitted(project).stale, is_code(table.school), table.score.min()) == ("older data", True, 2)


def test_an_earlier_project_keeps_its_table_if_its_steps_now_do_more(workspace):
    def with_ignored_codes(project):
        data = add_steps(project, MissingCodes(("school",), ("1, 2",))).data
        fits = {key: replace(fit, inputs=replace(fit.inputs, data=data)) for key, fit in project.fits.items()}
        return replace(project, data=data, fits=fits)

    project = workspace.store.change(unpack(workspace, EARLIER).id, with_ignored_codes)
    assert workspace.table(project.id, project.data).frame.school.notna().all()


def test_a_newer_file_is_scored_as_the_old_one_was(workspace):
    project = seed_project(workspace, sample_frame().assign(q=["Agree", "Somewhat agree", "Neutral"] * 40))
    project = workspace.store.change(project.id, partial(edits.update_data, steps=(AddColumn("score", "q + 0"),)))
    data = workspace.take_file(
        project, "next.csv", as_csv(sample_frame().assign(q=["Agree", "Neutral", "Disagree"] * 40))
    )
    assert workspace.table(project.id, data).frame.score[:3].tolist() == [6, 4, 2]
