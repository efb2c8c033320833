"""Projects that earlier versions saved open whole, and their draws go on meaning what they did."""

import inspect
import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from pathmc_core.data.steps import Step
from pathmc_core.model.recipe import Recipe
from pathmc_core.model.terms.fourier import Fourier
from pathmc_core.model.terms.hsgp import Smooth
from pathmc_core.model.terms.media import Saturation
from pathmc_core.project import exported
from pathmc_core.project.archive import unpack
from pathmc_core.project.migrations import FORMAT_VERSION
from pathmc_core.project.records import MainQuestion, decode_project
from pathmc_core.project.reporting import finding
from pathmc_core.project.store import Store
from pathmc_core.project.workspace import Workspace
from pathmc_core.questions.registry import answers
from pathmc_core.registration import with_subclasses
from tests.project.make_fixture import STEPS, VARIANTS, fitted_values

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    workspace = Workspace(Store(tmp_path_factory.mktemp("home")))
    files = {version: FIXTURES / f"version_{version}_every_kind.pathmc" for version in range(1, FORMAT_VERSION + 1)}
    return workspace, {version: unpack(workspace, file.read_bytes()) for version, file in files.items()}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_opens_whole_with_the_same_fitted_values(opened, version):
    workspace, project = opened[0], opened[1][version]
    for name, then in json.loads((FIXTURES / f"version_{version}_every_kind.json").read_text()).items():
        fitted = workspace.fitted(project, name)
        assert (fitted.stale, project.variant(name).main_question) == (None, MainQuestion("x", "y"))
        assert fitted_values(fitted.fit) == {predictor: pytest.approx(values) for predictor, values in then.items()}
    assert [step.describe() for step in project.data.steps] == [step.describe() for step in STEPS]
    assert workspace.table(project.id, project.data).frame.shape == (120, 14)
    kinds = [question["kind"] for _, questions in VARIANTS.values() for question in questions]
    assert list({pin.id: pin.note for pin in project.report.pins}.values()) == kinds


def test_every_kind_of_pin_of_the_first_format_is_answered(opened):
    workspace, project = opened[0], opened[1][1]
    found = {pin.note: finding(workspace, project, pin) for pin in project.report.pins}
    assert {kind: each.presentation.sentences for kind, each in found.items() if not each.answered} == {}


@pytest.mark.parametrize(("factor", "variant"), [(Smooth, "Curves"), (Fourier, "Curves"), (Saturation, "Carry-over")])
@pytest.mark.parametrize(("change", "is_noticed"), [(1e-12, False), (0.01, True)])
def test_draws_are_not_read_with_a_changed_basis(opened, monkeypatch, factor, variant, change, is_noticed):
    store, project = opened[0].store, opened[1][FORMAT_VERSION]
    copy, value = store.create(project, lambda name: store.read(project.id, name)), factor.value
    monkeypatch.setattr(factor, "value", lambda *arguments: value(*arguments) + change * np.sin(value(*arguments)))
    assert (Workspace(store).fitted(copy, variant) is None) == is_noticed


def test_a_variant_that_was_written_from_a_question_gets_that_question_back():
    variants = {
        "First": {"name": "First", "recipe": {"study": {"treatment": "price", "outcome": "sales"}}},
        "Typed": {"name": "Typed"},
    }
    main = {"treatment": "tv", "outcome": "visits"}
    record = {"format_version": 1, "variants": variants, "current": "Typed", "main_question": main}
    project = decode_project(json.dumps(record).encode())
    assert [each.main_question for each in project.variants.values()] == [
        MainQuestion("price", "sales"),
        MainQuestion("tv", "visits"),
    ]


def stored_kinds():
    kinds = {kind for registered in answers.entries for kind in with_subclasses(registered)}
    return {kind for kind in kinds if not kind.__subclasses__()}


def test_a_question_is_saved_under_a_tag_that_its_class_name_does_not_decide():
    for kind in stored_kinds():
        assert f'tag="{kind.__struct_config__.tag}"' in inspect.getsource(kind)


def test_a_script_can_import_every_record_that_a_project_holds():
    records = msgspec.json.schema_components([*stored_kinds(), Step, Recipe])[1]
    assert records.keys() <= set(exported.__all__)
