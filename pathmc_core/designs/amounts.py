"""How the outcome responds to an amount, among rows that can be compared: a partially linear model.

The outcome and the amount are each cleared of the confounders, by chosen curves and products and by cross-fitted
trees, and one is regressed on the other (Robinson's estimator). A straight line, one broad bend and a natural
spline in the amount are averaged by how well each fits, so that a faint bend already widens the interval.
"""

from collections.abc import Mapping

import numpy as np

from pathmc_core.designs.cases import Cases
from pathmc_core.designs.findings import STEP, Found, Plot, Response, Test, points, row_average
from pathmc_core.designs.shapes import Shapes, require_answerable, require_noise
from pathmc_core.errors import QueryError
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.curves import curve_shares, spline
from pathmc_core.stats.estimate import Estimates, Mixture
from pathmc_core.stats.groups import demeaned
from pathmc_core.stats.partialling import Regression

ROWS_PER_BEND = 25
PLOT_POINTS = 25


def follow_amount(cases: Cases, groupings: Mapping[str, Ints]) -> tuple[Found, Floats]:
    """Also returns the outcome's residuals."""
    if cases.study.rows != "all":
        raise QueryError(f"'{cases.study.treatment}' is an amount, so its effect is averaged over all rows.")
    amount = cases.t[:, None]
    weights = cases.weights
    shapes = Shapes(cases, groupings, amount)
    straight = Regression(shapes.straight, amount, cases.y, cases.clusters)
    require_answerable(straight, cases, groupings)
    independent = len(cases) if cases.clusters is None else cases.clusters.max() + 1
    bends = spline(cases.t, int(min(straight.residual_df // ROWS_PER_BEND, independent // 8)))
    bent = bends(cases.t)
    for_outcome, moderators = shapes.for_outcome(np.hstack([amount, bent]))
    controls = shapes.straight.adding(shapes.columns(list(dict.fromkeys([*shapes.for_columns(amount), *for_outcome]))))
    if not Regression(controls, amount, cases.y, cases.clusters).rank:
        # The amount is a function of the confounders. The test says so, beside the straight-line estimate.
        controls = shapes.straight
        moderators = []
        left = np.zeros(len(cases))
    else:
        left = None
    moderating = shapes.columns([(), *(term for term, _ in moderators)])
    lines = moderating * (amount - amount.mean())
    columns = np.hstack([lines, bent])
    first = Regression(controls, columns, cases.y, cases.clusters)
    require_noise(first, cases)
    controls = shapes.with_trees(controls, [first.residuals, first.partialled[:, 0]])
    widths = sorted({lines.shape[1] + min(count, bent.shape[1]) for count in (0, 1, bent.shape[1])})
    fits = [Regression(controls, columns[:, :width], cases.y, cases.clusters) for width in widths]

    def loadings(values: Floats) -> Floats:
        along = np.broadcast_to(values - amount.mean(), len(weights))
        return np.r_[(weights * along) @ moderating / weights.sum(), [row_average(b, weights) for b in bends(values).T]]

    step = STEP * cases.t.std()
    coefficients, share = _averaged(fits, (loadings(cases.t + step) - loadings(cases.t)) / step)
    response = Response(coefficients, loadings)
    whole = demeaned(cases.t, list(groupings.values()), weights)
    left = fits[0].partialled[:, 0] if left is None else left
    free = (len(cases) - controls.spent + controls.basis.shape[1]) / (len(cases) - controls.spent)
    explained = float(np.clip(1 - free * (weights @ left**2) / (weights @ whole**2), 0, 1))
    found = Found(
        design="comparable",
        response=response,
        whose="all",
        tests=(Test("explained", explained, tuple(dict.fromkeys(cases.sources))),) if cases.sources else (),
        plot=curve_plot(cases, response),
        n_used=len(cases),
        cluster=cases.cluster,
        facts={"curved": share},
    )
    return found, fits[-1].residuals


def _averaged(fits: list[Regression], slope: Floats) -> tuple[Estimates, float]:
    """The coefficients over the line and the ever freer curves that follow it, and the curves' share in them."""
    line = fits[0]
    weights = fits[0].controls.weights
    fits = [fit for fit in fits if fit is line or (fit.rank > line.rank and fit.residual_df > 0)]
    parts = []
    chi_squares = []
    for fit in fits:
        found = fit.estimates()
        parts.append(found.mapped(np.eye(len(slope), fit.columns.shape[1])))
        # A sandwich runs low along columns that few rows carry, so the plain statistic has to agree.
        plain = (weights @ line.residuals**2 / (weights @ fit.residuals**2 + 1e-300) - 1) * fit.residual_df
        chi_squares.append(0.0 if fit is line else min(float(plain), found.wald(slice(line.columns.shape[1], None))))
    shares = curve_shares(parts, chi_squares, [fit.rank - line.rank for fit in fits], slope)
    values, covariances = np.array([part.values for part in parts]), np.array([part.covariance for part in parts])
    return Mixture.over(shares, values, covariances, parts[0].df), float(1 - shares[0])


def curve_plot(cases: Cases, response: Response) -> Plot:
    """The change in the outcome from the amount's median."""
    middle = np.median(cases.t, keepdims=True)
    low, high = np.quantile(cases.t, [0.02, 0.98])
    along = np.unique(np.r_[np.linspace(low, high, PLOT_POINTS), middle])
    changes = response.coefficients.mapped(np.array([response.change(middle, at) for at in along[:, None]]))
    lower, upper = np.array([changes[at].interval() for at in range(len(along))]).T
    return Plot("curve", points("", along, changes.values, lower=lower, upper=upper), float(middle[0]))
