"""Text to an Expression, by precedence climbing."""

from pathmc_core.errors import Span, SpecError, nearest, unknown
from pathmc_core.spec.expression import MAX_DEPTH, TOO_DEEP, Apply, Constant, Expression, Reference
from pathmc_core.spec.functions import MAX_LAG
from pathmc_core.spec.operators import ATOM, CHOICE, COMPARISON, FUNCTIONS, NOT, OPERATORS, POWER, SIGN
from pathmc_core.spec.tokens import KEYWORDS, Cursor, Token, mistake, tokenize

MAX_LENGTH = 10_000
_INFIX = {name: name for name, operator in OPERATORS.items() if operator.arity == 2 and operator.binding != ATOM} | {
    "^": "**",
    "=": "==",
    "<>": "!=",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
}
_LAGS = {"current": 0, "previous": 1, "lag": 1}


def parse_expression(text: str) -> Expression:
    """Read a formula, a filter or a rule. Raises SpecError, with the place of the mistake."""
    if len(text) > MAX_LENGTH:
        raise mistake(f"This formula is longer than {MAX_LENGTH:,} characters. Split it up.", Span())
    return ExpressionReader(Cursor([token for token in tokenize(text) if token.kind != "newline"])).read()


class ExpressionReader:
    """Reads the rest of a cursor, and keeps the place of each name in `mentions`."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.mentions: list[tuple[Reference, Span]] = []
        self._nesting = 0

    def read(self) -> Expression:
        expression = self._expression()
        if not self.cursor.done:
            raise self.cursor.unexpected("an operator such as + or >")
        return expression

    def _expression(self, least: int = CHOICE) -> Expression:
        cursor = self.cursor
        first = self.cursor.peek()
        self._nesting += 1
        # A level of the tree is at most an operand and its brackets.
        if self._nesting > 2 * MAX_DEPTH:
            raise mistake(TOO_DEEP, first.span)
        left = self._operand()
        compared = False
        while (operator := _INFIX.get(cursor.peek().word)) and (binding := OPERATORS[operator].binding) >= least:
            if compared and binding == COMPARISON:
                raise mistake("Comparisons cannot be chained. Write 0 < x and x < 1.", cursor.peek().span)
            cursor.take()
            compared = binding == COMPARISON
            left = self._apply(operator, [left, self._expression(SIGN if binding == POWER else binding + 1)], first)
        self._nesting -= 1
        return left

    def _operand(self) -> Expression:
        cursor = self.cursor
        first = self.cursor.peek()
        if cursor.accept("-"):
            if cursor.peek().kind == "number" and _INFIX.get(cursor.peek(1).word) != "**":
                return Constant(-cursor.number())
            return self._apply("neg", [self._expression(SIGN)], first)
        if cursor.accept("+"):
            return self._expression(SIGN)
        if cursor.accept("not", "!", "~"):
            return self._apply("not", [self._expression(NOT)], first)
        if cursor.accept("("):
            inner = self._expression()
            cursor.expect(")")
            return inner
        if cursor.accept("if"):
            return self._apply("where", self._choice(), first)
        return self._value()

    def _value(self) -> Expression:
        cursor = self.cursor
        first = self.cursor.peek()
        if first.kind == "number":
            return Constant(cursor.number())
        if first.kind == "text":
            return Constant(cursor.take().value)
        if not first.is_name or first.word in KEYWORDS:
            raise cursor.unexpected("a name or a number")
        cursor.take()
        if first.kind == "quoted" or not cursor.accept("("):
            return self._mention(first, 0)
        if first.word in _LAGS:
            return self._lagged(_LAGS[first.word])
        if first.word not in FUNCTIONS:
            known = [*FUNCTIONS, "current", "previous"]
            raise mistake(unknown("function", first.value, known), first.span, nearest(first.value, known))
        return self._apply(first.word, self._arguments(), first)

    def _choice(self) -> list[Expression]:
        """What follows `if`: `c then a else b`, or a spreadsheet's `(c, a, b)`."""
        if self._list_follows():
            self.cursor.take()
            return self._arguments()
        parts = [self._expression()]
        for word in ("then", "else"):
            self.cursor.expect(word)
            parts.append(self._expression())
        return parts

    def _list_follows(self) -> bool:
        ahead = depth = 0
        while (token := self.cursor.peek(ahead)).kind != "end":
            depth += (token.word == "(") - (token.word == ")")
            if depth <= 0 or (depth == 1 and token.word == ","):
                return depth == 1
            ahead += 1
        return False

    def _arguments(self) -> list[Expression]:
        arguments = [self._expression()]
        while self.cursor.accept(","):
            arguments.append(self._expression())
        self.cursor.expect(")")
        return arguments

    def _lagged(self, lag: int) -> Reference:
        cursor = self.cursor
        name = cursor.take() if cursor.peek().kind == "text" and cursor.peek().value else cursor.name()
        if lag and cursor.accept(","):
            span = cursor.peek().span
            periods = cursor.number()
            if not (periods.is_integer() and 1 <= periods <= MAX_LAG):
                raise mistake(f"The number of periods must be a whole number from 1 to {MAX_LAG:,}.", span)
            lag = int(periods)
        cursor.expect(")")
        return self._mention(name, lag)

    def _mention(self, name: Token, lag: int) -> Reference:
        reference = Reference(name.value, lag)
        self.mentions.append((reference, name.span))
        return reference

    def _apply(self, operator: str, operands: list[Expression], first: Token) -> Apply:
        try:
            return Apply(operator, tuple(operands))
        except SpecError as error:
            raise mistake(str(error), self.cursor.since(first)) from None
