from functools import cache

import pytest

from pathmc_core.data.examples import generated
from pathmc_core.data.export import to_csv_bytes
from pathmc_core.data.read import read_table
from pathmc_core.fit.run import fit_model
from pathmc_core.model.build import build_model
from pathmc_core.present.presentation import present
from pathmc_core.project.examples import EXAMPLES, as_example
from pathmc_core.project.records import Project, as_saved
from pathmc_core.questions.registry import ask, question_from_json
from pathmc_core.questions.summary import summarise


@cache
def opened(name):
    """The saved project, its fits and its pins' answers."""
    project = as_saved(as_example(Project(), EXAMPLES[name]))
    frame = read_table(to_csv_bytes(EXAMPLES[name].example.frame), name="example.csv").frame
    fits = {key: fit_model(build_model(each.recipe, frame), quick_only=True) for key, each in project.variants.items()}
    return project, fits, [ask(fits[pin.variant], question_from_json(pin.question)) for pin in project.report.pins]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_fits_soundly_and_answers_its_annotated_pins(name):
    project, fits, answers = opened(name)
    assert [fit.problems for fit in fits.values()] == [[]] * len(fits)
    assert all(present(answer).sentences for answer in answers)
    assert all(pin.note for pin in project.report.pins)
    assert ("Generated data" in project.report.notes) == (name not in ("nhefs", "nsw"))


def test_quitting_adds_the_books_three_and_a_half_kilograms():
    assert summarise(opened("nhefs")[2][0])["mean"].item() == pytest.approx(3.5, abs=0.06)


def test_the_notes_on_the_generated_examples_are_true():
    revenue, elasticity = map(summarise, opened("fares")[2])
    assert revenue["upper"].item() < 0
    assert elasticity["mean"].item() == pytest.approx(generated.FARE_ELASTICITY_WITHIN, abs=3 * elasticity["sd"].item())
    slopes, watering = summarise(opened("stores")[2][1]), summarise(opened("greenhouse")[2][-1])
    assert slopes["lower"].max() > 0 > slopes["upper"].min()
    assert watering["upper"].iloc[0] < 0 < watering["lower"].iloc[-1]
