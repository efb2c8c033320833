"""What the diagram allows, and whether the data agree with it."""

import pandas as pd

from pathmc_core.data.table import counted
from pathmc_core.errors import listed
from pathmc_core.graph.draw import dag_dot
from pathmc_core.present.notes import say
from pathmc_core.present.notes.concerns import claim_text
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.questions.credibility import DiagramCheck, DiagramCheckAnswer, Identifiability, IdentifiabilityAnswer
from pathmc_core.trust.diagram import Tested

MOST_FAILURES_SHOWN = 5
IF_HELD = {
    "confounder": "removes a link that could pass for an effect",
    "mediator": "takes out the part of the effect that passes through it",
    "collider": "creates a false link",
    "descendant": "distorts the effect",
    "harmless": "neither removes nor adds bias",
}


@presents(Identifiability)
def present_identifiability(answer: IdentifiabilityAnswer, threshold: float | None) -> Presentation:
    question, found = answer.question, answer.found
    sentences = [found.reason, found.to_measure]
    if found.open_path:
        sentences.append('In the picture, the path that stays open is thick, red and labelled "open".')
    if found.adjust_for:
        sentences.append("In the picture, a double border marks what must be held equal.")
    if answer.controls_suffice is not None:
        held = f"Holding {listed(answer.roles)} equal" if answer.roles else "Holding nothing equal"
        sentences.append(f"{held} {'gives' if answer.controls_suffice else 'does not give'} the whole effect.")
    harmful = {name: words for name, (role, words) in answer.roles.items() if role not in ("confounder", "harmless")}
    sentences += harmful.values()
    if harmful and answer.controls_suffice is None:
        sentences.append(f"The model's answers do not hold {listed(harmful)} equal unless you ask them to.")
    roles = [(name, role, IF_HELD[role]) for name, (role, _) in answer.roles.items()]
    return Presentation(
        title=f"Can the effect of {question.treatment} on {question.outcome} be worked out?",
        sentences=(*filter(None, sentences), *map(say, answer.cautions)),
        diagram=dag_dot(answer.dag, open_path=found.open_path, marked=found.adjust_for),
        table=pd.DataFrame(roles, columns=["Variable", "Role", "Holding it equal"]) if roles else None,
        verdict=answer.verdict,
        notices=answer.notices,
    )


def failure_text(answer: DiagramCheckAnswer, test: Tested) -> str:
    question = answer.question
    bears = answer.bears.get(test.claim)
    text = f"The diagram says that {claim_text(test.claim)}, but they go together (correlation {test.strength:.2f})."
    effect = f"the effect of {question.treatment} on {question.outcome}"
    return text if bears is None else f"{text} That {'matters' if bears else 'does not matter'} for {effect}."


def worst_failures(answer: DiagramCheckAnswer) -> list[Tested]:
    """Those that bear on the effect first."""
    return sorted(answer.results.failures, key=lambda test: not answer.bears.get(test.claim))[:MOST_FAILURES_SHOWN]


@presents(DiagramCheck)
def present_diagram_check(answer: DiagramCheckAnswer, threshold: float | None) -> Presentation:
    results = answer.results
    title = "Do the data agree with the diagram?"
    notices = []
    if results.untested:
        cause = "too few rows, too many categories, or nothing left that varies"
        notices.append(Remark(f"{counted(results.untested, 'claim')} could not be tested: {cause}.", "warning"))
    if not results.tested:
        sentences = (
            "This diagram makes no claim that these data can test.",
            (
                "Only a missing arrow can be tested, and variables with no equation may be related in any way. So the "
                "diagram rests on your knowledge of the subject alone."
            ),
        )
        return Presentation(title=title, sentences=sentences, notices=(*notices, *answer.notices))
    claims = counted(len(results.tested), "testable claim")
    failures = results.failures
    if failures:
        lead = [f"The data contradict {len(failures):,} of the diagram's {claims}."]
        lead += [failure_text(answer, test) for test in worst_failures(answer)]
    else:
        lead = [
            f"The data do not contradict the diagram's {claims}.",
            "That does not prove it right: other diagrams make the same claims, and a small table hides small faults.",
        ]
    notices.append(
        Remark(
            f"Each missing arrow is a claim, tested on {results.rows:,} rows. The p-value is the chance of so strong a "
            "link if there were none, corrected for the number of claims. A missing curve can fail a claim too."
        )
    )
    if any(test.rough for test in failures):
        notices.append(Remark("With unit effects beside a lagged outcome, a claim can fail wrongly.", "warning"))
    return Presentation(title=title, sentences=tuple(lead), table=_table(answer), notices=(*notices, *answer.notices))


def _table(answer: DiagramCheckAnswer) -> pd.DataFrame:
    table = answer.table
    return pd.DataFrame(
        {
            "Variable": table["a"],
            "Should be unrelated to": table["b"],
            "Among rows alike in": table["given"].map(", ".join),
            "Correlation": table["strength"],
            "Corrected p-value": table["corrected_p"].map(lambda p: "under 0.001" if p < 0.001 else f"{p:.3f}"),
            "Result": table["fails"].map({True: "fails", False: "holds"}),
        }
    )
