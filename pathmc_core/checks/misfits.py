"""What simulating an outcome from a fit shows to be wrong with it."""

from dataclasses import dataclass

import numpy as np

from pathmc_core.checks import views
from pathmc_core.checks.curves import calibration_findings, curve_findings
from pathmc_core.checks.findings import Finding, all_findings
from pathmc_core.checks.replicates import REPLICATES, Replicates, replicate, some_draws
from pathmc_core.fit.result import Fit


@dataclass(frozen=True, eq=False)
class Misfits:
    data: Replicates
    views: tuple[views.View, ...]
    findings: tuple[Finding, ...]


def find_misfits(fit: Fit, outcome: str) -> Misfits:
    data = replicate(fit.model, some_draws(fit), outcome, np.random.default_rng(fit.settings.seed))
    curves, along_causes = curve_findings(data)
    shown = [views.distribution(data)]
    findings = all_findings(data, curves)
    if data.family.link == "logit":
        calibrated = _for_calibration(fit, data)
        shown.append(views.calibration(calibrated))
        findings = findings or calibration_findings(calibrated)
    return Misfits(data, (*shown, *along_causes), tuple(findings))


def _for_calibration(fit: Fit, data: Replicates) -> Replicates:
    """Pooled units' averaged predictions have seen their own rows and look miscalibrated. A single draw's do not."""
    if not fit.model.nodes[data.outcome].main.units:
        return data
    one = {name: np.repeat(value[-1:], REPLICATES, axis=0) for name, value in fit.params.items()}
    return replicate(fit.model, one, data.outcome, np.random.default_rng(fit.settings.seed))
