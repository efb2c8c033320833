import arviz_stats
import pytest

from pathmc_core.present.presentation import present
from pathmc_core.questions.convergence import Chains, Convergence, more_draws
from tests.checks.simulated import correct_case, fitted


def test_the_table_is_that_of_arviz():
    model = fitted(*correct_case("gaussian", 100), robust=False)
    answer = model.ask(Convergence())
    row = answer.cells.set_index("parameter").loc["sigma_y"]
    assert row.rhat == pytest.approx(float(arviz_stats.rhat(model.idata)["sigma_y"]))
    assert row.ess_bulk == pytest.approx(float(arviz_stats.ess(model.idata)["sigma_y"]))
    assert present(answer).sentences[0].startswith("The fit worked")
    assert more_draws(model.subject.fit) is None


def test_widening_does_not_flatter_the_table():
    spec, frame = correct_case("gaussian", 100)
    model = fitted(spec, frame.assign(y=frame.y * frame.x**2))
    row, fit = model.ask(Convergence()).cells.set_index("parameter").loc["sigma_y"], model.subject.fit
    assert row.ess_bulk == pytest.approx(arviz_stats.ess(fit.by_chain(fit.plain["sigma_y"][:, 0])))
    assert fit.params["sigma_y"].std() > 1.5 * fit.plain["sigma_y"].std()


def test_a_short_run_fails_and_the_offered_draws_mend_it():
    case = correct_case("gaussian", 100)
    short = fitted(*case, draws=40)
    shown = present(short.ask(Convergence()))
    assert shown.sentences[0] == "Do not rely on this fit yet."
    assert shown.table["Verdict"].iloc[0] == "failed"
    assert fitted(*case, draws=more_draws(short.subject.fit)).problems == []


def test_the_plots_hold_summaries_of_each_chain():
    trace, ranks = present(fitted(*correct_case("gaussian", 100), draws=2000).ask(Chains(name="y ~ x"))).figures
    assert [len(chain.y) for chain in trace.data] == [250] * 4
    assert sum(chain.y for chain in ranks.data) == pytest.approx([4 / 20] * 20, abs=0.005)
