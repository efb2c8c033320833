"""The functions of the model language. A new one is a file here, an entry in MAKERS and one in spec/functions.py."""

from collections.abc import Callable

from pathmc_core.model.terms.base import Factor, Setting
from pathmc_core.model.terms.category import make_category
from pathmc_core.model.terms.column import make_lag, make_log, make_square
from pathmc_core.model.terms.fourier import make_fourier
from pathmc_core.model.terms.hsgp import make_smooth
from pathmc_core.model.terms.media import make_adstock, make_saturation
from pathmc_core.model.terms.moderation import make_moderation
from pathmc_core.spec.nodes import Call

MAKERS: dict[str, Callable[[Call, Setting], Factor]] = {
    "C": make_category,
    "log": make_log,
    "square": make_square,
    "lag": make_lag,
    "hsgp": make_smooth,
    "fourier": make_fourier,
    "adstock": make_adstock,
    "logistic_saturation": make_saturation,
    "exposure": make_log,
    "moderation": make_moderation,
}
