"""The words of the model language and of expressions, and how names and values are written back."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from pathmc_core.errors import Problem, Span, SpecError

KEYWORDS = frozenset({"and", "or", "not", "if", "then", "else"})

# \w leaves out combining marks, without which Hindi or Thai words fall apart.
_MARKS = "".join(char for char in map(chr, range(0x300, 0x3100)) if unicodedata.category(char)[0] == "M")
_LETTER = rf"[\w.{_MARKS}]"
_NAME = rf"[^\W\d]{_LETTER}*"
_TOKEN = re.compile(
    rf"""(?P<space>[^\S\n]+|[\ufeff\u200b]|\#[^\n]*)
    |(?P<newline>\n)
    |(?P<number>(?>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?!{_LETTER}))
    |(?P<name>{_NAME})
    |(?P<digit_name>\d{_LETTER}*)
    |(?P<quoted>`(?:[^`\n]|``)++`)
    |(?P<text>"(?:[^"\n]|"")*+"|'(?:[^'\n]|'')*+'|[“‘][^“‘”’\n]*+[”’])
    |(?P<symbol>~\*~|\*\*|~~|:=|=~|<~|<-(?=\s)|<->|->|<=|>=|==|!=|<>|&&|\|\||.)""",
    re.VERBOSE,
)
_BARE_NAME = re.compile(_NAME)
# What word processors make of operators.
_TYPESET = {"−": "-", "–": "-", "×": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "∼": "~", "～": "~"}


class Token(NamedTuple):
    """`kind` is name, quoted, digit_name, number, text, symbol, newline or end; `value` has no quotes."""

    kind: str
    value: str
    start: int
    end: int

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def is_name(self) -> bool:
        return self.kind in ("name", "quoted")

    @property
    def word(self) -> str:
        """The symbol, or the bare word in lower case; empty for anything else."""
        return self.value.lower() if self.kind in ("symbol", "name") else ""


def tokenize(text: str) -> list[Token]:
    """Every token but spaces and comments. A character with no meaning comes back as a symbol."""
    tokens = []
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        value = match.group()
        if kind in ("quoted", "text"):
            value = value[1:-1].replace(value[-1] * 2, value[-1])
        elif kind == "symbol":
            value = _TYPESET.get(value, value)
        if kind != "space":
            tokens.append(Token(kind, value, *match.span()))
    return tokens


def mistake(message: str, span: Span, replacement: str | None = None) -> SpecError:
    return SpecError([Problem(message, span, replacement)])


class Cursor:
    """A reading position in the tokens of one statement."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        stop = tokens[-1].end if tokens else 0
        self.tokens = [*tokens, Token("end", "", stop, stop)]
        self.position = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self.position += token.kind != "end"
        return token

    def accept(self, *words: str) -> bool:
        found = self.peek().word in words
        self.position += found
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            if word == ")" and self.done:
                raise mistake("A bracket is still open. Close it with ')'.", self.peek().span, ")")
            raise self.unexpected(f"'{word}'")

    def name(self, wanted: str = "a name") -> Token:
        if not self.peek().is_name:
            raise self.unexpected(wanted)
        return self.take()

    def number(self) -> float:
        if self.peek().kind != "number":
            raise self.unexpected("a number")
        token = self.take()
        if not math.isfinite(value := float(token.value)):
            raise mistake("This number is too large. Use one below 1e308.", token.span)
        return value

    @property
    def done(self) -> bool:
        return self.peek().kind == "end"

    def since(self, first: Token) -> Span:
        """From `first` to the last token taken."""
        return Span(first.start, max(first.start, self.tokens[max(self.position - 1, 0)].end))

    def unexpected(self, wanted: str) -> SpecError:
        """The error for finding the next token in place of what is wanted."""
        token = self.peek()
        last = self.tokens[max(self.position - 1, 0)]
        if token.kind == "end":
            after = f" after '{last.value}'" if last.value else ""
            return mistake(f"Something is missing{after}. Add {wanted}.", last.span)
        if token.kind == "digit_name":
            fix = quote_name(token.value)
            return mistake(f"A name that starts with a digit needs backticks: {fix}.", token.span, fix)
        if token.word in ("`", "'", '"'):
            return mistake(f"This {token.value} is not closed. Put one on each side of the text.", token.span)
        hint = ""
        if last.kind == "name" and last is not token:
            hint = " A name with spaces or symbols goes in backticks, as in `Ad spend`."
        return mistake(f"Expected {wanted} here, but found '{token.value}'.{hint}", token.span)


def quote_name(name: str) -> str:
    """A name as it must be typed: in backticks only where needed."""
    if _BARE_NAME.fullmatch(name) and name.lower() not in KEYWORDS:
        return name
    return "`" + name.replace("`", "``") + "`"


def value_text(value: float | str) -> str:
    """A number or a text as it must be typed."""
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return repr(float(value)).removesuffix(".0")
