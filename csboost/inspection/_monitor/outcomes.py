"""Tests the labels that are known against the probabilities: their level, and their ranking.

As with the inputs, a difference must be both beyond chance and large. The model's own error, which
no number of new rows averages away, counts as chance.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, ndtri
from scipy.stats import nbinom

from csboost._utils.intervals import UNKNOWN, Estimate
from csboost._utils.typing import Floats
from csboost.inspection._monitor.baselines import Baseline
from csboost.inspection._monitor.decisions import UNLABELLED, DecidedRows
from csboost.inspection._monitor.figures import Measures, RowGroups, Z, exactly, ratios

FALSE_ALARM_RATE = 0.01  # of runs, shared among all the tests of outcomes

_LEAST_RATIO = 1.2  # of observed to expected positives, or the reverse
_LEAST_LOSS = 0.15  # of the AUC's excess over a half
_LEAST_OF_EACH_CLASS = 10  # for an AUC
_N_BINS = 256
# A model with dates, or with anything that changes by period, errs more in one period than in all.
_PERIOD_VARIANCE = 4


class Discrepancy(NamedTuple):
    group: int
    measure: Literal["level", "ranking"]
    observed: float
    expected: float
    needs_refit: bool


class OutcomeFindings(NamedTuple):
    measures: Measures
    deviations: list[Discrepancy]


def check_outcomes(decided: DecidedRows, groups: RowGroups, baseline: Baseline) -> OutcomeFindings:
    known = np.flatnonzero(decided.true != UNLABELLED)
    if not len(known):
        return OutcomeFindings({}, [])
    groups, p = groups.take(known), decided.probability[known]
    is_positive = decided.true[known] == decided.positive
    bins = _rank_bins(decided.log_odds[known])
    n_rows = groups.histograms(bins, _N_BINS, None)
    positives = groups.histograms(bins, _N_BINS, is_positive.astype(np.float64))
    auc, variance = _auc(n_rows - positives, positives)
    is_enough = np.minimum(positives.sum(axis=1), (n_rows - positives).sum(axis=1))
    auc[is_enough < _LEAST_OF_EACH_CLASS] = np.nan
    margins = Z * np.sqrt(variance)
    ends = np.column_stack([auc, (auc - margins).clip(0), (auc + margins).clip(max=1)])
    measures = {"auc": [Estimate(*one) for one in ends.tolist()]}
    if not decided.are_probabilities:
        return OutcomeFindings(measures, [])

    tail = FALSE_ALARM_RATE / (3 * len(groups))
    foretold = groups.histograms(bins, _N_BINS, p)
    observed, expected = positives.sum(axis=1), foretold.sum(axis=1)
    expected_auc = _expected_auc(n_rows - foretold, foretold, baseline)
    measures = {"calibration": _calibration(observed, expected), **measures}
    measures["expected_auc"] = exactly(np.where(np.isnan(auc), np.nan, expected_auc))
    n_learnt = np.full(len(groups), baseline.n_positives / _PERIOD_VARIANCE)
    n_learnt[0] = baseline.n_positives
    n_learnt, deviations = n_learnt.clip(1), []
    for group in np.flatnonzero(_has_decayed(auc, expected_auc, n_rows, positives, n_learnt, tail)):
        # Without held-out scores, probabilities that were always too sure look the same.
        is_decay = (
            baseline.held_out is not None or auc[group] - 0.5 < (expected_auc[group] - 0.5) / 2
        )
        deviations.append(
            Discrepancy(int(group), "ranking", auc[group], expected_auc[group], is_decay)
        )
    for group in np.flatnonzero(_is_off_level(observed, expected, n_learnt, tail)):
        deviations.append(Discrepancy(int(group), "level", observed[group], expected[group], False))
    return OutcomeFindings(measures, deviations)


def _rank_bins(log_odds: Floats) -> NDArray[Any]:
    """Equal steps between the extremes, which is as good as sorting for an AUC, and quicker."""
    low, high = np.quantile(log_odds[:: len(log_odds) // 10_000 + 1], [0.001, 0.999])
    steps = (log_odds - low) * ((_N_BINS - 2) / max(high - low, 1e-9)) + 1
    return steps.clip(0, _N_BINS - 1).astype(np.intp)


def _auc(negatives: Floats, positives: Floats) -> tuple[Floats, Floats]:
    """Of weights by [group, bin], and its variance (DeLong, DeLong and Clarke-Pearson 1988)."""
    sizes = [own.sum(axis=1, keepdims=True).clip(1e-300) for own in (negatives, positives)]
    of_negatives, of_positives = negatives / sizes[0], positives / sizes[1]
    beaten = of_negatives.cumsum(axis=1) - of_negatives / 2
    beating = 1 - of_positives.cumsum(axis=1) + of_positives / 2
    auc = (of_positives * beaten).sum(axis=1, keepdims=True)
    variance = of_positives * (beaten - auc) ** 2 / sizes[1].clip(1)
    variance += of_negatives * (beating - auc) ** 2 / sizes[0].clip(1)
    return auc[:, 0], variance.sum(axis=1)


def _expected_auc(negatives: Floats, positives: Floats, baseline: Baseline) -> Floats:
    """That which the probabilities imply for these rows, or the held-out one if that is lower."""
    implied = _auc(negatives, positives)[0]
    if baseline.held_out is None or not baseline.held_out.any(axis=1).all():
        return implied
    return np.minimum(implied, _auc(*baseline.held_out[:, np.newaxis])[0])


def _has_decayed(
    auc: Floats,
    expected: Floats,
    n_rows: Floats,
    positives: Floats,
    n_learnt: Floats,
    tail: float,
) -> NDArray[Any]:
    # The variance that the expected AUC would have (Hanley and McNeil 1982), since that of a few
    # rows that happen to agree is too small.
    n_positives = positives.sum(axis=1).clip(1)
    n_negatives = (n_rows - positives).sum(axis=1).clip(1)
    of_a_row = np.maximum(2 * expected**2 / (1 + expected), expected / (2 - expected)) - expected**2
    variance = of_a_row.clip(1e-3) * (1 / n_positives + 1 / n_negatives + 1 / n_learnt)
    loss = expected - auc
    return (loss > -ndtri(tail) * np.sqrt(variance)) & (
        loss > np.maximum(_LEAST_LOSS * (expected - 0.5), 0.02)
    )


def _is_off_level(
    observed: Floats, expected: Floats, n_learnt: Floats, tail: float
) -> NDArray[Any]:
    """The count is taken as Poisson's, about a level that is itself known from a count."""
    distribution = nbinom(n_learnt, n_learnt / (n_learnt + expected.clip(1e-9)))
    is_high = (observed > _LEAST_RATIO * expected) & (distribution.sf(observed - 1) < tail)
    is_low = (observed < expected / _LEAST_RATIO) & (distribution.cdf(observed) < tail)
    return is_high | is_low


def _calibration(observed: Floats, expected: Floats) -> list[Estimate]:
    """Observed over expected, with Garwood's (1936) interval for a count."""
    low = np.where(observed > 0, gammaincinv(observed.clip(1e-9), 0.025), 0)
    ends = [ratios(count, expected) for count in (observed, low, gammaincinv(observed + 1, 0.975))]
    return [
        UNKNOWN if np.isnan(one[0]) else Estimate(*one) for one in np.column_stack(ends).tolist()
    ]
