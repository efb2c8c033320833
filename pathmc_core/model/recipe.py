"""Everything that defines a model apart from its data, as a record that JSON can hold."""

from typing import Literal

from msgspec import Struct


class Prior(Struct, frozen=True):
    """A prior in the user's own units, such as `Prior("normal", {"mu": 0, "sigma": 2})`."""

    distribution: str
    arguments: dict[str, float]


class Panel(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The columns that say whose row it is and when. A single series has no unit; groups have no time."""

    unit: str | None = None
    time: str | None = None


class Pooling(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What each unit, and each period, gets of its own."""

    intercept: Literal["partial", "fixed", "none"] = "partial"
    slopes: tuple[str, ...] = ()
    periods: bool = False
    # Whether units are compared with themselves. None is yes, unless the model has a lag of a modelled variable.
    within: bool | None = None


class Recipe(Struct, frozen=True, kw_only=True):
    spec: str = ""
    families: dict[str, str] = {}
    latent: tuple[str, ...] = ()
    priors: dict[str, Prior] = {}
    panel: Panel | None = None
    pooling: Pooling | None = None
    # None clusters by the panel's unit, if there is one; False never clusters.
    cluster: str | bool | None = None
    weights: str | None = None
    # Widen intervals to uneven scatter, and in a single series to autocorrelation. False gives the family's own.
    robust: bool = True
