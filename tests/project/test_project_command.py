import re
import shlex
from argparse import ArgumentParser
from functools import partial

import pytest

from pathmc_core.data.options import ReadOptions
from pathmc_core.data.steps import AddColumn, Join
from pathmc_core.fit.run import fit_model
from pathmc_core.project import cli, edits
from pathmc_core.project.archive import pack
from pathmc_core.project.reading_flags import add_reading_flags, as_flags, reading_options
from pathmc_core.project.repeat import repeat
from pathmc_core.project.reporting import project_report
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.parameter import Parameter
from tests.project.seeding import as_csv, sample_frame, seed_project

EFFECT = Contrast(outcome="y", variable="x", values=(0, 1))


@pytest.fixture
def project(store, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATHMC_HOME", str(store.home))
    project = seed_project(workspace, sample_frame(237.0), fit=True, pins=[EFFECT])
    (tmp_path / "saved.pathmc").write_bytes(pack(store, project.id))
    (tmp_path / "new.csv").write_bytes(as_csv(sample_frame(581.0)))
    return project


@pytest.mark.parametrize(("data", "effect"), [([], "237"), (["--data", "new.csv"], "581")])
def test_the_report_of_a_file_or_an_id_has_the_datas_effect(store, project, tmp_path, data, effect):
    for source in ["saved.pathmc", project.id]:
        cli.report([source, *data, "-o", "out.html"])
        words = re.sub(r"(?s)<(script|style|svg).*?</\1>|<[^>]*>", " ", (tmp_path / "out.html").read_text("utf-8"))
        assert set(re.findall(r"\b(237|581)\b", words)) == {effect}
    assert [listing.project for listing in store.recent(None)] == [project]


def test_steps_are_replayed_and_a_half_typed_model_is_ignored(store, workspace, project, tmp_path):
    store.change(project.id, partial(edits.update_data, steps=(AddColumn("twice", "2 * x"),)))
    store.change(project.id, partial(edits.type_spec, text="y ~ "))
    fit = workspace.fitted(repeat(workspace, pack(store, project.id), tmp_path / "new.csv")).fit
    assert fit.parameter("b").mean() == pytest.approx(581, abs=0.2)
    assert fit.model.frame.twice.equals(2 * fit.model.frame.x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.pathmc"], "missing.pathmc"),
        (["new.csv"], "not a whole project file"),
        (["saved.pathmc", "--data", "other.csv"], "no column 'region'"),
        (["saved.pathmc", "--join", "areas.csv", "new.csv"], "areas.csv"),
        (["saved.pathmc", "--decimal", "comma"], "2"),
        (["saved.pathmc", "-o", "saved.pathmc"], "would overwrite"),
    ],
)
def test_a_mistake_is_a_message_and_no_report(project, tmp_path, arguments, message):
    (tmp_path / "other.csv").write_bytes(as_csv(sample_frame().drop(columns="region")))
    with pytest.raises(SystemExit, match=message):
        cli.report(arguments)
    assert not (tmp_path / "report.html").exists()


def test_the_readers_questions_are_answered_by_the_flags_that_the_command_prints(project, tmp_path):
    frame = sample_frame(581.0).assign(**{"day $1": "01/02/2024", "net price": ["ask us", *range(119)][::-1]})
    (tmp_path / "new.csv").write_bytes(as_csv(frame) + b"7,Total,7,01/02/2024,7\n")
    command, flags = ["saved.pathmc", "--data", "new.csv", "--title", "February <b>"], []
    for question in ("labelled as a total", "day or the month", "'net price' holds numbers"):
        with pytest.raises(SystemExit, match=question) as raised:
            cli.report([*command, *flags])
        flags = shlex.split(str(raised.value).splitlines()[2])
    cli.report([*command, *flags])
    assert "<title>February &lt;b&gt;</title>" in (tmp_path / "report.html").read_text("utf-8")


def test_every_reading_option_has_a_flag():
    options = ReadOptions(
        encoding="cp1250",
        separator="\t",
        sheet="-Q1 $x",
        decimal="comma",
        date_order="dmy",
        header_row=0,
        first_row=2,
        last_row=9,
        keep_rows=(3, 4),
        drop_rows=(5,),
        types={"a=b": "date"},
        fractions=("net %",),
        blank_strays=True,
        drop_flags=True,
    )
    add_reading_flags(parser := ArgumentParser())
    assert reading_options(parser.parse_args(shlex.split(as_flags(options)))) == options


def test_variants_are_compared_on_the_new_file(store, workspace, project, tmp_path):
    store.change(project.id, lambda old: edits.update_recipe(edits.add_variant(old, "Bare"), spec="y ~ region"))
    inputs, variant = store.load(project.id).inputs(), store.load(project.id).variant()
    fit = fit_model(workspace.model(project.id, inputs.recipe, inputs.data), inputs.settings)
    workspace.keep_fit(project.id, variant.id, inputs, fit)
    again = repeat(workspace, pack(store, project.id), tmp_path / "new.csv")
    assert [workspace.fitted(again, name).stale for name in again.variants] == [None, None]
    assert "Which model predicts y best?" in project_report(workspace, again)


def test_a_question_with_no_answer_fails_the_command(workspace, project):
    with pytest.raises(SystemExit, match="1 of its questions"):
        cli.report([seed_project(workspace, pins=[Parameter(name="gone")]).id])


def test_a_joined_file_is_replaced_too(store, workspace, project, tmp_path):
    join = Join("areas.csv", ("region",), source=store.put_source(project.id, b"region,rent\nNorth,5\nSouth,7\n"))
    store.change(project.id, partial(edits.update_data, steps=(join,)))
    (newer := tmp_path / "areas2.csv").write_text("Rents\nregion,rent\nNorth,6\nSouth,9\n")
    again = repeat(workspace, pack(store, project.id), tmp_path / "new.csv", joined={"areas.csv": newer})
    assert set(workspace.table(again.id, again.data).frame.rent) == {6, 9}
    assert workspace.fitted(again).stale is None


def test_rows_are_given_as_ranges():
    add_reading_flags(parser := ArgumentParser())
    assert reading_options(parser.parse_args(["--drop-rows=7,31-33"])).drop_rows == (7, 31, 32, 33)
