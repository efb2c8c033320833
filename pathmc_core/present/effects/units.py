"""The units in which a difference in the outcome is shown."""

from dataclasses import replace

from pathmc_core.present.scales import Scale, scale_of
from pathmc_core.query.contrast import Contrast
from pathmc_core.query.described import Described


def change_scale(answer: Described) -> Scale:
    """That of the plain contrast of the same outcome."""
    return scale_of(replace(answer, asked=Contrast(outcome=answer.asked.outcome, variable="", values=(0, 1))))
