import json
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import arviz as az
import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pathmc_core.checks.loo import leave_one_out
from pathmc_core.errors import ProjectError
from pathmc_core.fit.run import fit_model
from pathmc_core.present.notes import say
from pathmc_core.project import archive
from pathmc_core.project.archive import pack, unpack
from pathmc_core.project.migrations import FORMAT_VERSION
from pathmc_core.project.repeat import repeat
from pathmc_core.project.staleness import staleness
from pathmc_core.project.workspace import Workspace
from pathmc_core.questions.registry import question_from_json
from tests.project.seeding import SPEC, seed_project

FIXTURES = Path(__file__).parent / "fixtures"
SAVED = FIXTURES / "version_1.pathmc"


def altered(alter):
    with ZipFile(SAVED) as original:
        files = {name: original.read(name) for name in original.namelist()}
    alter(files)
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as copy:
        for name, content in files.items():
            copy.writestr(name, content)
    return packed.getvalue()


def named(files, suffix):
    return next(name for name in files if name.endswith(suffix))


def record(alter):
    def alter_files(files):
        alter(fields := json.loads(files["project.json"]))
        files["project.json"] = json.dumps(fields).encode()

    return alter_files


def posterior(alter):
    def alter_files(files):
        with h5py.File(content := BytesIO(files[named(files, ".nc")]), "r+") as file:
            alter(file)
        files[named(files, ".nc")] = content.getvalue()

    return alter_files


def cut(suffix):
    return lambda files: files.update({named(files, suffix): files[named(files, suffix)][:100]})


def test_a_saved_project_opens_and_answers(workspace):
    project = unpack(workspace, SAVED.read_bytes())
    fitted, frame = workspace.fitted(project), workspace.table(project.id, project.data).frame
    assert (project.variant().recipe.spec, fitted.stale, len(frame)) == (SPEC, None, 100)
    answer = workspace.answer(project.id, fitted, question_from_json(project.report.pins[0].question))
    design = np.column_stack([frame.x, frame.region == "South", np.ones(len(frame))])
    assert answer.draws.mean() == pytest.approx(np.linalg.lstsq(design, frame.y)[0][0], abs=0.01)


def test_a_fit_saved_before_panels_got_their_added_terms_answers_as_it_did_and_is_stale(workspace):
    project = unpack(workspace, (FIXTURES / "version_1_panel_with_nothing_added.pathmc").read_bytes())
    fitted = workspace.fitted(project)
    answer = workspace.answer(project.id, fitted, question_from_json(project.report.pins[0].question))
    assert fitted.stale == "another version of the app"
    # As the app that saved it gave them.
    assert (answer.draws.mean(), answer.draws.std()) == pytest.approx((1.052721984659805, 0.10624640151018858))
    assert not any("with itself" in say(notice.note) for notice in answer.notices)
    assert np.isfinite(leave_one_out(fitted.fit, "y").left_out).all()

    inputs = project.inputs()
    again = fit_model(workspace.model(project.id, inputs.recipe, inputs.data), inputs.settings)
    workspace.keep_fit(project.id, project.variant().id, inputs, again)
    assert Workspace(workspace.store).fitted(project).stale is None


def test_a_fit_saved_before_widening_does_not_claim_it(workspace):
    project = unpack(workspace, (FIXTURES / "version_1.pathmc").read_bytes())
    answer = workspace.answer(
        project.id, workspace.fitted(project), question_from_json(project.report.pins[0].question)
    )
    assert "uneven" not in say(answer.notices[-1].note)


def test_a_round_trip_keeps_everything_but_the_id_and_owner(store, workspace, tmp_path):
    project = seed_project(workspace, fit=True, owner="someone")
    content = pack(store, project.id)
    copy = unpack(workspace, content, "another")
    assert copy == replace(project, id=copy.id, owner="another")
    assert copy.id != project.id
    with ZipFile(BytesIO(content)) as packed:
        assert not any(secret.encode() in packed.read("project.json") for secret in (project.id, "someone"))
        path = packed.extract(named(packed.namelist(), ".nc"), tmp_path)
    assert az.from_netcdf(path).posterior.sizes["draw"] == 1000


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda files: files.update({"../outside.txt": b"x"}), "not those that it lists"),
        (lambda files: files.pop(named(files, ".nc")), "not those that it lists"),
        (lambda files: files.pop("project.json"), "not a whole project"),
        (record(lambda fields: fields["data"].update(source="../../outside")), "damaged"),
        (record(lambda fields: fields.update(current="Missing")), "damaged"),
        (record(lambda fields: fields["report"]["pins"][0].update(question={"kind": "?"})), "damaged"),
        (record(lambda fields: fields.update(format_version=FORMAT_VERSION + 1)), "newer"),
        (posterior(lambda file: file.update(link=h5py.ExternalLink("outside.nc", "/"))), "outside itself"),
        (posterior(lambda file: file.create_dataset("raw", (4,), "i1", external="outside.txt")), "outside itself"),
        (posterior(lambda file: file.create_dataset("vast", (2**40,), "f8", chunks=(8,))), "more than 4 GB"),
        *[(cut(suffix), "damaged") for suffix in (".json", ".source", ".parquet", ".nc")],
    ],
)
def test_a_damaged_or_escaping_file_is_refused_and_leaves_nothing(workspace, tmp_path, alter, message):
    with pytest.raises(ProjectError, match=message):
        unpack(workspace, altered(alter))
    assert {path.name for path in tmp_path.rglob("*")} <= {"home", "projects", "cache", "lock"}


@pytest.mark.parametrize("spec", ["y ~ b*x", "y ~ gone"])
def test_a_fit_that_no_longer_suits_its_model_is_marked_and_the_project_opens(workspace, spec):
    def respecify(fields):
        next(iter(fields["fits"].values()))["inputs"]["recipe"]["spec"] = spec

    project = unpack(workspace, content := altered(record(respecify)))
    assert (project.variant().recipe.spec, len(project.report.pins)) == (SPEC, 1)
    assert workspace.fitted(project) is None
    assert staleness(workspace.last_fit(project).inputs, project.inputs()) == "another version of the app"
    if spec == "y ~ b*x":
        assert workspace.fitted(repeat(workspace, content)).fit.model.recipe.spec == spec


def test_an_entry_packed_far_tighter_than_any_fit_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    with pytest.raises(ProjectError, match="unpacks to far more"):
        unpack(workspace, altered(lambda files: files.update({named(files, ".nc"): bytes(2**22)})))


def test_a_file_that_unpacks_too_large_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(ProjectError, match="would unpack to more"):
        unpack(workspace, altered(lambda files: files.update({named(files, ".source"): bytes(2**21)})))


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.integers(-400, 400), flip=st.integers(1, 255))
def test_a_flipped_byte_is_refused_or_harmless(workspace, place, flip):
    content = bytearray(SAVED.read_bytes())
    content[place] ^= flip
    try:
        project = unpack(workspace, bytes(content))
    except ProjectError:
        return
    assert project.variant().recipe.spec == SPEC
