"""Tokens to one factor of a term: a variable, or a function of variables with checked options."""

from pathmc_core.errors import SpecError, listed, nearest, unknown
from pathmc_core.spec.functions import TERM_FUNCTIONS, Option
from pathmc_core.spec.nodes import Call, Factor, Name, OptionValue
from pathmc_core.spec.tokens import Cursor, Token, mistake, quote_name

MAX_NESTING = 10
_SYNONYMS = {"factor": "C", "as.factor": "C", "ln": "log", "s": "hsgp", "bs": "hsgp", "ns": "hsgp", "gp": "hsgp"}
_NAME_ENDS = frozenset({"+", ":", "*", ",", "~", "~~", ":="})


def read_variable(cursor: Cursor, text: str) -> Name:
    """A name. One that runs on, as `Ad spend (€)` does without its backticks, is offered them."""
    first, second = cursor.peek(), cursor.peek(1)
    runs_on = second.kind in ("name", "number", "digit_name") or _hyphenated(cursor)
    if first.kind in ("name", "number", "digit_name") and runs_on:
        raise _needs_backticks(cursor, text)
    return Name(cursor.name("a variable").value, first.span)


def _hyphenated(cursor: Cursor) -> bool:
    left, dash, right = (cursor.peek(ahead) for ahead in range(3))
    tight = dash.word == "-" and (left.end, dash.end) == (dash.start, right.start)
    return tight and right.kind == "name" and cursor.peek(3).word != "*"


def _needs_backticks(cursor: Cursor, text: str) -> SpecError:
    first = cursor.take()
    depth = 0
    while not cursor.done and "\n" not in text[cursor.since(first).end : cursor.peek().start]:
        word = cursor.peek().word
        if depth == 0 and (word in _NAME_ENDS or word == ")"):
            break
        depth += (word == "(") - (word == ")")
        cursor.take()
    span = cursor.since(first)
    fix = quote_name(text[span.start : span.end])
    return mistake(f"If this is one name, put it in backticks: {fix}. If not, put + between the terms.", span, fix)


def read_factor(cursor: Cursor, text: str, nesting: int = 0) -> Factor:
    first = cursor.peek()
    if first.kind != "name" or cursor.peek(1).word != "(":
        return read_variable(cursor, text)
    if first.value not in TERM_FUNCTIONS:
        guess = _SYNONYMS.get(first.word) or nearest(first.value, TERM_FUNCTIONS)
        if cursor.peek(1).start > first.end and (guess or "").lower() != first.word:
            raise _needs_backticks(cursor, text)
        raise mistake(unknown("function", first.value, TERM_FUNCTIONS), first.span, guess)
    if nesting >= MAX_NESTING:
        raise mistake(f"Functions can be nested at most {MAX_NESTING} deep. Use fewer.", first.span)
    call = _read_call(cursor, text, nesting)
    _check_arguments(call)
    _check_options(call)
    return call


def _read_call(cursor: Cursor, text: str, nesting: int) -> Call:
    first = cursor.take()
    function = TERM_FUNCTIONS[first.value]
    cursor.take()
    arguments = [read_factor(cursor, text, nesting + 1)]
    given: dict[str, OptionValue | Name] = {}
    while cursor.accept(","):
        if cursor.peek().is_name and cursor.peek(1).word != "=":
            arguments.append(read_factor(cursor, text, nesting + 1))
        else:
            name = _option_name(cursor, first.value, given)
            given[name] = _read_value(cursor, name, function.options[name])
    cursor.expect(")")
    # lag(x, 1) is lag(x): one spelling, so that equal terms compare equal.
    options = tuple(
        (name, given[name]) for name in function.options if name in given and (name, given[name]) != ("k", 1)
    )
    return Call(first.value, tuple(arguments), options, cursor.since(first))


def _option_name(cursor: Cursor, function: str, given: dict[str, OptionValue | Name]) -> str:
    """The option named next, or the first one still free if a bare value follows."""
    token = cursor.peek()
    declared = TERM_FUNCTIONS[function]
    if not token.is_name:
        if free := [name for name in declared.options if name not in given]:
            return free[0]
        raise mistake(f"{function} takes nothing more. Write it as {declared.example}.", token.span)
    if token.value in given:
        raise mistake(f"The option {token.value} is given twice. Remove one.", token.span)
    if token.value not in declared.options:
        choices = f"Its options are {listed(declared.options)}." if declared.options else "It has none."
        guess = nearest(token.value, declared.options)
        raise mistake(f"{function} has no option '{token.value}'. {choices}", token.span, guess)
    cursor.position += 2
    return token.value


def _read_value(cursor: Cursor, name: str, option: Option) -> OptionValue | Name:
    first = cursor.peek()
    value: OptionValue | Name | None = None
    if first.kind == "number" or first.word == "-":
        number = -cursor.number() if cursor.accept("-") else cursor.number()
        if option.kind == "level" or (option.kind in ("whole", "number", "parameter") and option.allows(number)):
            value = number
    elif first.is_name or first.kind == "text":
        value = _word_value(cursor.take(), option)
    if value is None:
        guess = nearest(first.value, option.choices.values())
        raise mistake(f"{name} must be {option.wanted}.", cursor.since(first), guess and f'"{guess}"')
    return value


def _word_value(token: Token, option: Option) -> OptionValue | Name | None:
    match option.kind:
        case "level":
            return token.value
        case "choice":
            return option.choice(token.value)
        case "flag":
            return {"true": True, "false": False}.get(token.value.lower())
        case "variable" if token.value:
            return Name(token.value, token.span)
        case "parameter" if token.is_name:
            return token.value
    return None


def _check_arguments(call: Call) -> None:
    function = TERM_FUNCTIONS[call.function]
    if function.several != (len(call.arguments) > 1):
        wanted = "two or more variables" if function.several else "one variable"
        raise mistake(f"{call.function} takes {wanted}, as in {function.example}.", call.span)
    seen: set[Factor] = set()
    for argument in call.arguments:
        if argument in seen:
            raise mistake(f"This variable is in {call.function}(...) twice. Remove one.", argument.span)
        seen.add(argument)
        if isinstance(argument, Call) and not _fits_inside(argument, call):
            raise mistake(
                f"{argument.function}(...) cannot go inside {call.function}(...). Use a variable's name here.",
                argument.span,
            )


def _fits_inside(inner: Call, outer: Call) -> bool:
    is_transform = TERM_FUNCTIONS[inner.function].role == "transform"
    if TERM_FUNCTIONS[outer.function].several:
        return inner is not outer.arguments[0] and (is_transform or inner.function == "C")
    return is_transform and TERM_FUNCTIONS[outer.function].role != "alone"


def _check_options(call: Call) -> None:
    function = TERM_FUNCTIONS[call.function]
    given = dict(call.options)
    for name, option in function.options.items():
        if option.required and name not in given:
            raise mistake(f"{call.function} needs {name}=, as in {function.example}.", call.span)
    if "ref" in given and given.get("coding") == "zero_sum":
        raise mistake("Zero-sum coding has no reference category. Remove ref= or coding=.", call.span)
