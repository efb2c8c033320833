"""A treatment's effect that varies with other variables, as far as the data support it.

The columns fall into at most three groups, each with one estimated scale: the effect's variation with the leading
moderators, its variation with the others, and bends in the baseline, which would otherwise pose as variation.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.ops import Array, Lift, Params, Values
from pathmc_core.model.priors import Parameter, prior
from pathmc_core.model.sample import Sample
from pathmc_core.model.terms.base import Basis, Factor, Setting, option, refusal
from pathmc_core.model.terms.category import Category
from pathmc_core.model.terms.moderators import Line, bends, straight, waves
from pathmc_core.model.terms.screen import make_screen
from pathmc_core.spec import nodes
from pathmc_core.spec.inspect import factor_text, variables

# How many waves and bends a moderator gets, and how many if it leads.
DETAIL, LEADING_DETAIL = 3, 6
DECAY = 1.5
# Beside waves, whose first is nearly a line, the line itself serves only the tails.
LINE_BESIDE_WAVES = 0.4
MEANINGS = {
    "leading": "how much the effect of {} varies with the moderators that stand out",
    "varying": "how much the effect of {} varies with its moderators",
    "bends": "how much the baseline bends with the moderators of {}",
}


@dataclass(frozen=True, eq=False)
class _Piece:
    basis: Basis
    group: str
    # Its coefficients' prior standard deviation, as a multiple of the group's scale.
    size: float


@dataclass(frozen=True, eq=False)
class Moderation(Basis):
    """Each of the treatment's columns times all of the effect's pieces, then the baseline's pieces.

    All are centred, so the treatment's own coefficient stays its average effect.
    """

    shrunk = True

    treatment: Basis
    effect: tuple[_Piece, ...]
    baseline: tuple[_Piece, ...]
    spreads: dict[str, Parameter]

    @property
    def inputs(self) -> tuple[Factor, ...]:
        return self.treatment, *(piece.basis for piece in (*self.effect, *self.baseline))

    @cached_property
    def _columns(self) -> list[tuple[str, _Piece]]:
        placed = [(f"{arm} by ", piece) for arm in self.treatment.labels for piece in self.effect]
        placed += [("", piece) for piece in self.baseline]
        return [(start + label, piece) for start, piece in placed for label in piece.basis.labels]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for label, _ in self._columns)

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(piece.group for _, piece in self._columns)

    @property
    def scale_parameters(self) -> tuple[Parameter, ...]:
        return tuple(self.spreads.values())

    def value(self, values: Values, params: Params) -> Array:
        arms, *parts = (factor.value(values, params) for factor in self.inputs)
        effect, baseline = parts[: len(self.effect)], parts[len(self.effect) :]
        # A recomputed mediator has more axes than the rest.
        ones = sum(0 * part[..., :1] for part in (arms, *parts)) + 1
        crossed = (part * (arms[..., arm, None] * ones) for arm in range(len(self.treatment.labels)) for part in effect)
        return ops.join([*crossed, *(part * ones for part in baseline)])

    def scales(self, params: Params, lift: Lift) -> Array:
        sizes = np.array(
            [[piece.size * (piece.group == group) for _, piece in self._columns] for group in self.spreads]
        )
        return ops.join([params[spread.name] for spread in self.spreads.values()]) @ lift(sizes)


@dataclass(frozen=True, eq=False)
class _Moderator:
    text: str
    straight: Line | Category
    sample: Sample

    def effect(self, detail: int) -> list[Basis]:
        is_curved = detail and isinstance(self.straight, Line)
        return [
            self.straight,
            *(waves(self.straight.inner, self.text, detail, DECAY, self.sample) if is_curved else ()),
        ]

    def baseline(self, detail: int) -> list[Basis]:
        return bends(self.straight.inner, self.text, detail, self.sample) if isinstance(self.straight, Line) else []


def make_moderation(call: nodes.Call, setting: Setting) -> Factor:
    if len({variables(node) for node in call.arguments}) < len(call.arguments):
        raise refusal(call, "moderation() names a variable twice. Name the treatment, then each moderator once.")
    treatment, *moderators = (
        _Moderator(factor_text(node), straight(node, call, setting), setting.sample) for node in call.arguments
    )
    pieces = list(_pieces(treatment.straight, moderators, bool(option(call, "smooth")), setting))
    spreads = {
        group: setting.register.add(_spread(group, treatment.text, len(moderators), setting))
        for group in dict.fromkeys(piece.group for piece in pieces)
    }
    effect, baseline = (tuple(p for p in pieces if (p.group == "bends") == side) for side in (False, True))
    return Moderation(treatment.straight, effect, baseline, spreads)


def _pieces(treatment: Basis, moderators: Sequence[_Moderator], smooth: bool, setting: Setting) -> Iterator[_Piece]:
    curves = [basis for each in moderators for basis in each.baseline(DETAIL)]
    screen = make_screen(treatment, [each.effect(LEADING_DETAIL * smooth) for each in moderators], curves, setting)
    leaders = screen.leading() if screen else []
    for i, moderator in enumerate(moderators):
        group, peers = ("leading", len(leaders)) if i in leaders else ("varying", len(moderators) - len(leaders))
        detail = LEADING_DETAIL if i in leaders else DETAIL
        line, *curved = moderator.effect(detail * smooth)
        yield _Piece(line, group, (LINE_BESIDE_WAVES if curved else 1) / peers**0.5)
        yield from (_Piece(basis, group, peers**-0.5) for basis in curved)
        yield from (_Piece(basis, "bends", len(curves) ** -0.5) for basis in moderator.baseline(detail))
    if screen and smooth and len(leaders) > 1:
        # A curve in the leaders' summed effect lets them act jointly: only together, or up to a ceiling.
        for basis in waves(screen.index(leaders), "leaders", LEADING_DETAIL, 1.0, setting.sample):
            yield _Piece(basis, "leading", 1.0)
            yield _Piece(basis, "bends", 0.5)


def _spread(group: str, treatment: str, moderators: int, setting: Setting) -> Parameter:
    """Moderators that do not stand out are expected to matter less than noise does, at any number of rows."""
    typical = 0.5 * math.sqrt(moderators / len(setting.sample.rows)) if group == "varying" else 0.15
    default = prior("lognormal", mu=math.log(typical * setting.scale.spread), sigma=1.0)
    return Parameter(f"{group}_{setting.owner}_{setting.term}", default, MEANINGS[group].format(treatment))


def with_main_effects(equation: nodes.Equation) -> nodes.Equation:
    """A moderation holds only departures from the average effect, so each of its variables needs a term of its own."""
    factors = [factor for term in equation.terms for factor in term.factors]
    named = (node for f in factors if isinstance(f, nodes.Call) and f.function == "moderation" for node in f.arguments)
    own = {variables(term) for term in equation.terms if len(term.factors) == 1}
    missing = {variables(node): nodes.Term((node,), span=node.span) for node in named if variables(node) not in own}
    return replace(equation, terms=(*missing.values(), *equation.terms))
