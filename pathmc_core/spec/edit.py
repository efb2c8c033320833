"""What the controls beside the diagram do to the text. Each takes text and gives text, comments and layout kept.

Asking for what is already so changes nothing. A `:=` line whose label goes becomes a comment.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pathmc_core.errors import Span
from pathmc_core.spec.inspect import calls, factor_text, term_key, term_text, unsquared, variables
from pathmc_core.spec.nodes import Call, Equation, Factor, Name, Term
from pathmc_core.spec.parser import raise_problems
from pathmc_core.spec.splice import Edit, apply_edits, deletions, known_labels, retire_definitions
from pathmc_core.spec.statements import Statements, read_statements
from pathmc_core.spec.tokens import mistake, quote_name

_CURVES = frozenset({"hsgp", "square", "log", "fourier", "logistic_saturation"})


def add_arrow(text: str, cause: str, effect: str, lag: int = 0) -> str:
    if cause == effect and not lag:
        raise mistake(f"{cause} cannot affect itself within a period. Choose another variable, or a lag.", Span())
    if any(_is_own_term(term, cause, lag) for term in _terms(text, effect)):
        return text
    factor = Call("lag", (Name(cause),), (("k", float(lag)),) if lag > 1 else ()) if lag else Name(cause)
    return add_term(text, effect, Term((factor,)))


def remove_arrow(text: str, cause: str, effect: str, lag: int = 0) -> str:
    """Take out everything through which the cause acts: its own terms, its interactions, its place in the gate."""

    def without_cause(term: Term) -> Term | None:
        if (cause, lag) not in variables(term):
            return term
        smaller = Term(tuple(_drop_modifier(factor, (cause, lag)) for factor in term.factors))
        return None if (cause, lag) in variables(smaller) else smaller

    return _rewrite(text, effect, without_cause, parts=("mean", "gate"))


def add_interaction(text: str, outcome: str, names: Sequence[str]) -> str:
    """Add the product of the variables, and a term of its own for each that has none."""
    _require_distinct(names, "An interaction")
    text = _add_arrows(text, names, outcome)
    terms = _terms(text, outcome)
    if any(_is_interaction(term, names) for term in terms):
        return text
    return add_term(text, outcome, Term(tuple(_as_written(terms, name) for name in names)))


def remove_interaction(text: str, outcome: str, names: Sequence[str]) -> str:
    return _rewrite(text, outcome, lambda term: None if _is_interaction(term, names) else term)


def add_covariance(text: str, left: str, right: str) -> str:
    _require_distinct([left, right], "A ~~")
    if any({pair.left, pair.right} == {left, right} for pair in _read(text).covariances):
        return text
    return _add_line(text, f"{quote_name(left)} ~~ {quote_name(right)}")


def remove_covariance(text: str, left: str, right: str) -> str:
    pairs = _read(text).covariances
    removed = {pair.mentions[1].span: pair.span for pair in pairs if {pair.left, pair.right} == {left, right}}
    edits: list[Edit] = []
    for line in set(removed.values()):
        edits += deletions(text, line, [pair.mentions[1].span for pair in pairs if pair.span == line], removed)
    return apply_edits(text, edits)


def make_curve(text: str, outcome: str, name: str) -> str:
    """Let the variable act through a smooth curve, in place of its line, square or logarithm."""
    if any(_is_shape(term, name) and _uses(term, "hsgp") for term in _terms(text, outcome)):
        return text
    return _reshape(text, outcome, name, Call("hsgp", (Name(name),)))


def make_straight(text: str, outcome: str, name: str) -> str:
    """Let the variable act through one straight line, in place of its curves."""
    return _reshape(text, outcome, name, Name(name))


def add_moderation(text: str, outcome: str, treatment: str, moderators: Sequence[str], smooth: bool = False) -> str:
    """Let the treatment's effect vary with the moderators, in place of an earlier choice and of their interactions."""
    _require_distinct([treatment, *moderators], "A moderation")
    text = _add_arrows(text, [treatment, *moderators], outcome)
    terms = _terms(text, outcome)
    arguments = (Name(treatment), *(_as_written(terms, name) for name in moderators))
    new = Term((Call("moderation", arguments, (("smooth", True),) if smooth else ()),))

    def replaced(term: Term) -> bool:
        return _is_moderation(term, treatment) or any(_is_interaction(term, [treatment, name]) for name in moderators)

    return _replace_terms(text, outcome, replaced, new)


def add_term(text: str, outcome: str, term: Term) -> str:
    if lines := _lines(_read(text), outcome):
        end = lines[-1].span.end
        return f"{text[:end]} + {term_text(term)}{text[end:]}"
    return _add_line(text, f"{quote_name(outcome)} ~ {term_text(term)}")


def wrap_cause(text: str, outcome: str, cause: Factor, function: str) -> str:
    """Put a function round the cause wherever it is a factor, or is squared. Labels stay on their terms."""
    uses = (use for term in _terms(text, outcome) for use in unsquared(term) if use == cause)
    return apply_edits(text, [(use.span, factor_text(Call(function, (cause,)))) for use in uses])


def _read(text: str) -> Statements:
    found = read_statements(text)
    raise_problems(found.problems)
    return found


def _lines(found: Statements, outcome: str, parts: Sequence[str] = ("mean",)) -> list[Equation]:
    return [line for line in found.equations if line.outcome == outcome and line.part in parts]


def _terms(text: str, outcome: str) -> list[Term]:
    return [term for line in _lines(_read(text), outcome) for term in line.terms if term.factors]


def _require_distinct(names: Sequence[str], what: str) -> None:
    if len(set(names)) < max(len(names), 2):
        raise mistake(f"{what} needs two or more different variables. Choose again.", Span())


def _uses(term: Term, *functions: str) -> bool:
    return any(call.function in functions for call in calls(term))


def _is_own_term(term: Term, name: str, lag: int = 0) -> bool:
    alone = len(term.factors) == 1 and not _uses(term, "moderation", "exposure", "trials")
    return alone and variables(term)[0] == (name, lag)


def _is_shape(term: Term, name: str) -> bool:
    """Whether the term is the variable's line or one of its curves."""
    return _is_own_term(term, name) and all(call.function in _CURVES for call in calls(term))


def _is_interaction(term: Term, names: Iterable[str]) -> bool:
    return len(term.factors) > 1 and set(variables(term)) == {(name, 0) for name in names}


def _is_moderation(term: Term, treatment: str) -> bool:
    return _uses(term, "moderation") and variables(term)[0][0] == treatment


def _as_written(terms: Iterable[Term], name: str) -> Factor:
    """The variable as categories if the equation treats it so."""
    coded = (term.factors[0] for term in terms if _is_own_term(term, name) and _uses(term, "C"))
    return next(coded, Name(name))


def _drop_modifier(factor: Factor, variable: tuple[str, int]) -> Factor:
    """The factor without the variable as a `by=`, or as one of several moderators."""
    if isinstance(factor, Name):
        return factor
    moderators = tuple(argument for argument in factor.arguments[1:] if variable not in variables(argument))
    options = tuple(option for option in factor.options if (option[1], 0) != (Name(variable[0]), variable[1]))
    return replace(factor, arguments=(factor.arguments[0], *(moderators or factor.arguments[1:])), options=options)


def _add_arrows(text: str, causes: Iterable[str], effect: str) -> str:
    for cause in causes:
        text = add_arrow(text, cause, effect)
    return text


def _add_line(text: str, line: str) -> str:
    if not text.strip():
        return line + "\n"
    return f"{text}{line}\n" if text.endswith("\n") else f"{text}\n{line}"


def _reshape(text: str, outcome: str, name: str, factor: Factor) -> str:
    if name == outcome:
        raise mistake(f"{name} cannot be in its own equation. Choose one of its causes.", Span())
    return _replace_terms(text, outcome, lambda term: _is_shape(term, name), Term((factor,)))


def _replace_terms(text: str, outcome: str, replaced: Callable[[Term], bool], new: Term) -> str:
    """Put one term in the place of several. If it is among them already, it stays as it was typed."""
    old = [term for term in _terms(text, outcome) if replaced(term)]
    if not old:
        return add_term(text, outcome, new)
    same = [term for term in old if term_key(term) == term_key(new)]
    changes: dict[Term, Term | None] = {**dict.fromkeys(old), (same or old)[0]: same[0] if same else new}
    return _rewrite(text, outcome, lambda term: changes.get(term, term))


def _rewrite(text: str, outcome: str, change: Callable[[Term], Term | None], parts: Sequence[str] = ("mean",)) -> str:
    """Replace each term of an outcome by what `change` makes of it; None removes it."""
    found = _read(text)
    lines = _lines(found, outcome, parts)
    changed = {term.span: change(term) for line in lines for term in line.terms if term.factors}
    has_gate = bool(_lines(found, outcome, ["gate"]))
    edits: list[Edit] = []
    for part in parts:
        own = [line for line in lines if line.part == part]
        edits += _edits(text, own, changed, must_stay=has_gate)
    return retire_definitions(apply_edits(text, edits), known_labels(found))


def _edits(text: str, lines: list[Equation], changed: dict[Span, Term | None], must_stay: bool) -> list[Edit]:
    """An equation that loses all its terms goes, or, if it must stay, keeps an intercept."""
    terms = [term for line in lines for term in line.terms]
    removed = {span for span, new in changed.items() if new is None}
    edits = [(term.span, term_text(new)) for term in terms if (new := changed.get(term.span)) and new != term]
    if any(term.span in removed for term in terms) and not any(changed.get(term.span) for term in terms):
        removed |= {term.span for term in terms}
        if must_stay:
            removed.remove(terms[0].span)
            edits.append((terms[0].span, "1"))
    for line in lines:
        edits += deletions(text, line.span, [term.span for term in line.terms], removed)
    return edits
