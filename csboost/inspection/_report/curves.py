"""The curves of a report, at few enough points to draw and to keep."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from csboost._utils.intervals import Estimate, IntervalEstimator
from csboost._utils.typing import Floats
from csboost.inspection._report.scored import ScoredRows

_N_POINTS = 200
_N_BINS = 12
_LEAST_EXPECTED = 5  # positives in a bin of the calibration curve
_EXTREME = 1e-7  # probabilities nearer than this to 0 or 1 share a bin


class Curve(NamedTuple):
    x: Floats
    y: Floats


class CalibrationCurve(NamedTuple):
    """For each bin, the mean probability, and the share that was positive with its interval."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def money_curve(scored: ScoredRows, rows: NDArray[np.intp]) -> Curve | None:
    """Each row in turn gets the action, other than the default, of least expected cost."""
    if scored.costs is None:
        return None
    costs, default = scored.costs.take(rows), scored.actions.default
    true, expected = scored.true[rows], costs.expected(scored.proba[rows])
    gains = expected[:, [default]] - expected
    may_be_taken = scored.actions.is_flag
    if scored.kind == "class":
        may_be_taken = np.arange(costs.n_actions) != default
    best = np.where(may_be_taken, gains, -np.inf).argmax(axis=1)
    priority = gains[np.arange(len(rows)), best]
    if scored.priority is not None:
        priority = scored.priority[rows]
    worth = costs.incurred(true, default) - costs.incurred(true, best)
    return _cumulative_curve(priority, scored.weights[rows], worth)


def gains_curve(probability: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> Curve:
    flagged, caught = _cumulative_curve(probability, weights, 1.0 * is_positive)
    return Curve(flagged / flagged[-1], caught / (caught[-1] or np.nan))


def _cumulative_curve(priority: Floats, weights: Floats, values: NDArray[Any]) -> Curve:
    """The rows flagged, and the sum of their values, as the threshold falls. Ties go together."""
    ranks = np.unique(-priority, return_inverse=True)[1]
    x, y = (np.append(0, np.bincount(ranks, weights * one).cumsum()) for one in (1, values))
    # Rare classes are decided near the start, so points are denser there.
    kept = np.searchsorted(x, x[-1] * np.linspace(0, 1, _N_POINTS) ** 2)
    kept = np.unique([*kept, *np.maximum(kept - 1, 0), y.argmax(), len(x) - 1])
    return Curve(x[kept], y[kept])


def net_benefit_curve(
    probability: Floats, is_positive: NDArray[np.bool_], weights: Floats
) -> Curve:
    """Vickers and Elkin (2006): true less weighted false positives, for each row, by threshold."""
    order = np.argsort(probability)
    ordered, share = probability[order], max(np.average(is_positive, weights=weights), 1e-6)
    tp, fp = (
        np.append(np.cumsum((weights * own)[order][::-1])[::-1], 0) / weights.sum()
        for own in (is_positive, ~is_positive)
    )
    # Up to where few positives are left.
    end = ordered[min(int(np.searchsorted(-tp, -0.02 * share)), len(ordered) - 1)]
    end = min(max(end, 2 * share), 0.99)
    thresholds = np.geomspace(share / 20, end, _N_POINTS)
    at = np.searchsorted(ordered, thresholds)
    return Curve(thresholds, tp[at] - fp[at] * thresholds / (1 - thresholds))


def calibration_curve(
    probability: Floats, is_positive: NDArray[np.bool_], sample: IntervalEstimator
) -> CalibrationCurve:
    """Bins are of equal width in log odds, and are merged until each says something."""
    log_odds = logit(probability.clip(_EXTREME, 1 - _EXTREME))
    edges = np.linspace(log_odds.min(), log_odds.max(), _N_BINS + 1)[1:-1]
    bins = np.searchsorted(edges, log_odds)
    expected = np.bincount(bins, sample.weights * probability, _N_BINS)
    observed = np.bincount(bins, sample.weights * is_positive, _N_BINS)
    merged, number, held = np.zeros(_N_BINS, np.intp), 0, 0.0
    for k, evidence in enumerate(np.maximum(expected, observed)):
        merged[k], held = number, held + evidence
        if held >= _LEAST_EXPECTED:
            number, held = number + 1, 0.0
    bins = merged.clip(max=max(number - 1, 0))[bins]
    points = []
    for k in np.unique(bins):
        part = sample.take(own := bins == k)
        points.append(
            (np.average(probability[own], weights=part.weights), *part.share(is_positive[own]))
        )
    return CalibrationCurve(*np.transpose(points))


def calibration_halves(
    probability: Floats, is_positive: NDArray[np.bool_], sample: IntervalEstimator
) -> tuple[Estimate, Estimate]:
    """Observed over expected in the less and the more likely rows, which expect equally many."""
    order = np.argsort(probability)
    expected = (sample.weights * probability)[order].cumsum()
    is_likelier = probability > probability[order[np.searchsorted(expected, expected[-1] / 2)]]
    of_less, of_more = (
        sample.take(rows).ratio(is_positive[rows], probability[rows])
        for rows in (~is_likelier, is_likelier)
    )
    return of_less, of_more
