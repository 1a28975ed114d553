"""The decisions of each group of rows, and what the probabilities expect of them.

An interval allows for the chance in the rows' outcomes, and for the model's own error in the level
of the risks, which is that of a count of the positive rows that it learnt from.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from csboost._utils.intervals import UNKNOWN, Estimate
from csboost._utils.typing import Floats
from csboost.inspection._monitor.decisions import UNLABELLED, DecidedRows

Z = 1.959964  # for intervals of 95%


class RowGroups:
    """All the rows, which are the first group, and then each period."""

    def __init__(self, periods: NDArray[np.intp] | None, n_periods: int) -> None:
        self._periods, self._n_periods = periods, n_periods

    def __len__(self) -> int:
        return 1 + self._n_periods

    def take(self, rows: NDArray[np.intp]) -> "RowGroups":
        return RowGroups(None if self._periods is None else self._periods[rows], self._n_periods)

    def totals(self, values: NDArray[np.number | np.bool_]) -> Floats:
        if self._periods is None:
            return np.array([values.sum()], np.float64)
        by_period = np.bincount(self._periods, values, self._n_periods)
        return np.append(by_period.sum(), by_period)

    def histograms(self, bins: NDArray[np.intp], n_bins: int, weights: Floats | None) -> Floats:
        """[group, bin]."""
        if self._periods is None:
            return np.bincount(bins, weights, n_bins)[np.newaxis].astype(np.float64)
        counts = np.bincount(self._periods * n_bins + bins, weights, self._n_periods * n_bins)
        by_period = counts.reshape(-1, n_bins).astype(np.float64)
        return np.vstack([by_period.sum(axis=0), by_period])


Measures = dict[str, list[Estimate]]  # for each group


def exactly(values: Floats) -> list[Estimate]:
    return [Estimate(value, value, value) for value in values.tolist()]


def ratios(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.full(len(above), np.nan), where=below > 0)


def workload(decided: DecidedRows, groups: RowGroups) -> Measures:
    """The flags, against the capacity if there is one."""
    measures = {"flagged": exactly(groups.totals(decided.flagged).round(6))}
    if (capacities := decided.capacities) is not None:
        # A capacity's period may lie across two of these, which then share it by their rows.
        by_row = (capacities.limits / np.bincount(capacities.periods)[:, np.newaxis].clip(1)).T
        room = [groups.totals(limits[capacities.periods]) for limits in by_row]
        loads = [
            groups.totals(decided.shares[:, action] * efforts)
            for action, efforts in zip(capacities.actions, capacities.efforts.T, strict=True)
        ]
        if len(room) == 1:
            measures["capacity"] = exactly(room[0].round(6))
        used = np.fmax.reduce(list(map(ratios, loads, room)))
        measures["capacity_used"] = exactly(used.round(9))
    if decided.is_over_threshold is not None:
        measures["flagged_by_predict"] = exactly(groups.totals(decided.is_over_threshold))
    return measures


def expectations(decided: DecidedRows, groups: RowGroups, n_learnt: float) -> Measures:
    """`n_learnt` is the number of positive rows behind the level of the probabilities."""
    if not decided.are_probabilities:
        return {}
    p, n_learnt = decided.probability, max(n_learnt, 1)
    acted = np.flatnonzero(decided.shares[:, decided.actions.default] < 1)
    of_acted, flagged = groups.take(acted), decided.flagged[acted]
    positives, spread = groups.totals(p), groups.totals(p * (1 - p))
    n_flagged, caught = of_acted.totals(flagged), of_acted.totals(flagged * p[acted])
    caught_spread = of_acted.totals(flagged * p[acted] * (1 - p[acted]))
    missed, missed_spread = (positives - caught).clip(0), (spread - caught_spread).clip(0)
    recall, precision = ratios(caught, positives), ratios(caught, n_flagged)

    # The variances of the logarithms of the positives that are caught, and of those missed.
    model_caught = np.nan_to_num(ratios(ratios(caught_spread, caught), n_learnt * recall))
    model_missed = np.nan_to_num(ratios(ratios(missed_spread, missed), n_learnt * (1 - recall)))
    of_caught = ratios(caught_spread, caught**2) + model_caught
    of_missed = ratios(missed_spread, missed**2) + model_missed
    measures = {}
    if decided.costs is not None:
        measures["expected_savings"] = _savings(decided, acted, of_acted, model_caught)
    return measures | {
        "expected_precision": _shares(precision, ratios(of_caught, (1 - precision) ** 2)),
        "expected_recall": _shares(recall, of_caught + of_missed),
        "expected_positives": _around(positives, spread + positives * spread / n_learnt, least=0),
    }


def savings_by_class(decided: DecidedRows, rows: NDArray[np.intp]) -> Floats:
    """[row, class]: what the decisions save on the default action, if the row is of that class."""
    assert decided.costs is not None
    costs, shares = decided.costs.take(rows), decided.shares[rows]
    by_class = []
    for k in range(len(decided.classes)):
        given = costs.given(np.full(len(rows), k))
        by_class.append(given[:, decided.actions.default] - (given * shares).sum(axis=1))
    return np.column_stack(by_class)


def observations(decided: DecidedRows, groups: RowGroups) -> Measures:
    """What came of the rows whose labels are known, beside what was expected of those same rows."""
    known = np.flatnonzero(decided.true != UNLABELLED)
    if not len(known):
        return {}
    of_known, flagged = groups.take(known), decided.flagged[known]
    has_labels = of_known.totals(np.ones(len(known))) > 0
    is_positive = decided.true[known] == decided.positive
    positives, caught = of_known.totals(is_positive), of_known.totals(flagged * is_positive)
    totals = {}
    if decided.costs is not None:
        acted = known[decided.shares[known, decided.actions.default] < 1]
        savings, of_acted = savings_by_class(decided, acted), groups.take(acted)
        totals["savings"] = of_acted.totals(savings[np.arange(len(acted)), decided.true[acted]])
        if decided.are_probabilities:
            expected = (savings * decided.proba[acted]).sum(axis=1)
            totals["expected_savings_labelled"] = of_acted.totals(expected)
    totals["precision"] = ratios(caught, of_known.totals(flagged))
    totals["recall"], totals["positives"] = ratios(caught, positives), positives
    return {name: exactly(np.where(has_labels, own, np.nan)) for name, own in totals.items()}


def _savings(
    decided: DecidedRows, acted: NDArray[np.intp], groups: RowGroups, model_variance: Floats
) -> list[Estimate]:
    savings, proba = savings_by_class(decided, acted), decided.proba[acted]
    means = (savings * proba).sum(axis=1)
    deviations = savings - means[:, np.newaxis]
    by_chance = groups.totals((deviations**2 * proba).sum(axis=1))
    # How much the savings gain when every risk rises by the same small factor.
    p = proba[:, decided.positive]
    slope = groups.totals(p * deviations[:, decided.positive] / (1 - p).clip(1e-12))
    return _around(groups.totals(means), by_chance + slope**2 * model_variance)


def _around(values: Floats, variances: Floats, least: float = -np.inf) -> list[Estimate]:
    margins = Z * np.sqrt(variances)
    ends = values, np.maximum(values - margins, least), values + margins
    return [Estimate(*one) for one in np.column_stack(ends).tolist()]


def _shares(shares: Floats, log_odds_variances: Floats) -> list[Estimate]:
    log_odds = logit(shares.clip(0, 1))
    margins = Z * np.sqrt(np.nan_to_num(log_odds_variances))
    ends = shares, expit(log_odds - margins), expit(log_odds + margins)
    return [
        UNKNOWN if np.isnan(one[0]) else Estimate(*one) for one in np.column_stack(ends).tolist()
    ]
