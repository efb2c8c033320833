"""Records that also carry their words, as the Python API hands them out. Each can still stand for its record."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pathmc_core.checks.findings import Finding
from pathmc_core.checks.remedies import Remedy
from pathmc_core.decisions.policy.support import DecisionSupport
from pathmc_core.model.notice import Note, Notice
from pathmc_core.present.notes import say
from pathmc_core.questions.predictive import CheckAnswer
from pathmc_core.questions.question import Answer
from pathmc_core.trust.verdict import Concern, Flag, Verdict


class _WithText:
    note: Note

    @property
    def kind(self) -> str:
        return self.note.kind

    @property
    def text(self) -> str:
        return say(self.note)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"


class WordedNotice(_WithText, Notice):
    """Something that the reader of a number must know: its `text`, its `kind`, and its `level`, "info" or "warning"."""


class WordedConcern(_WithText, Concern):
    """Something that the causal badge must say: its `text`, and whether it is `decisive`."""


class WordedFinding(_WithText, Finding):
    """A way in which a model misses the data: its `kind`, its `text`, and any `remedy`."""


class WordedRemedy(Remedy):
    """Called with a recipe, it returns the mended one. `action` says what it changes."""

    @property
    def action(self) -> str:
        return say(self.note)


class WordedSupport(DecisionSupport):
    """The `share` of a policy's decisions that the data has hardly seen, also `by_period`; `where`; and `examples`."""

    @property
    def where(self) -> str:
        return say(self.note) if self.note else ""


class WordedFlag(Flag):
    """Whether a badge `holds` (None if that is in doubt), its `reason` and its `concerns`."""

    def __init__(self, flag: Flag) -> None:
        # Nothing is read yet, so a pending badge stays pending.
        self._flag: Flag
        object.__setattr__(self, "_flag", flag)

    @property
    def is_settled(self) -> bool:
        return self._flag.is_settled

    def settle(self) -> Flag:
        self._flag.settle()
        return self

    holds = property(lambda self: self._flag.holds)
    note = property(lambda self: self._flag.note)
    concerns = property(lambda self: tuple(WordedConcern(**vars(each)) for each in self._flag.concerns))

    @property
    def reason(self) -> str:
        return say(self.note)

    def __repr__(self) -> str:
        return f"WordedFlag({self.holds}, {self.reason!r})"


class WordedVerdict(Verdict):
    """The three flags and the `estimator`, with the `estimator_reason` and the `assumptions`."""

    interventional: WordedFlag
    identifiable: WordedFlag
    causal: WordedFlag

    @property
    def estimator_reason(self) -> str:
        return say(self.method)

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(map(say, self.assumed))


def worded_verdict(verdict: Verdict) -> WordedVerdict:
    flags: dict[str, Any] = {
        name: WordedFlag(getattr(verdict, name)) for name in ("interventional", "identifiable", "causal")
    }
    return WordedVerdict(**vars(verdict) | flags)


def worded_notices(notices: Iterable[Notice]) -> tuple[WordedNotice, ...]:
    """Those that read the same are given once."""
    worded = (WordedNotice(**vars(each)) for each in notices)
    return tuple({(each.text, each.level): each for each in worded}.values())


def worded_answer[A: Answer](answer: A) -> A:
    changes: dict[str, Any] = {"verdict": worded_verdict(answer.verdict), "notices": worded_notices(answer.notices)}
    if isinstance(answer, CheckAnswer):
        changes["findings"] = tuple(
            WordedFinding(each.note, each.remedy and WordedRemedy(**vars(each.remedy))) for each in answer.findings
        )
    return replace(answer, **changes)
