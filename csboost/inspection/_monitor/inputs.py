"""Compares each column with the baseline, overall and by period.

A change raises an alert only if it is beyond chance, is large, and moves the decisions. The first
keeps small periods quiet, and the others large ones.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from csboost._data.kinds import ColumnKind
from csboost._data.profile import MISSING, UNSEEN, ColumnProfile
from csboost._utils.typing import Floats
from csboost.inspection._monitor.baselines import Baseline, draw_rows
from csboost.inspection._monitor.decisions import DecidedRows
from csboost.inspection._monitor.findings import Change, ColumnChange, Trace
from csboost.inspection._monitor.repairing import repaired

FALSE_ALARM_RATE = 0.02  # of runs, shared among all the tests of inputs

# The least change that counts, as a share of the rows, beyond what the training rows showed.
_LEAST_CHANGE = {"missing": 0.03, "unseen": 0.03, "outside": 0.03, "shifted": 0.12}
_LEAST_NEW_OPEN = 0.3  # of the known rows, where new categories keep coming
_GROSS_CHANGE = 0.25
# The least share of the flags that it must move; less if it is gross, and so likely to be a fault.
_LEAST_IMPACT = 0.1
_LEAST_GROSS_IMPACT = {"missing": 0.05, "unseen": 0.05, "outside": 0.03}
_ROWS_SCORED = (300, 4000)  # the least and the most for one impact
_ROWS_SCORED_IN_ALL = 200_000
_LEAST_FLAGS = 20
_MOST_RANKED = 30  # columns whose impact is worked out though they raise no alert


class BrokenInput(NamedTuple):
    group: int
    column: Any
    change: Change
    share: float
    usual: float
    impact: float
    usual_range: tuple[str, str] | None
    feeds_costs: bool


class InputFindings(NamedTuple):
    broken: list[BrokenInput]
    columns: list[ColumnChange]
    traces: list[Trace]


@dataclass(frozen=True, eq=False)
class _Comparison:
    """Of one column. A group is all the rows, which is the first, or one period."""

    profile: ColumnProfile
    shares: dict[Change, Floats]  # by group
    usual: dict[Change, float]
    # By group: how far beyond the usual it is, where that is large and beyond chance; else 0.
    excess: dict[Change, Floats]
    is_steady: bool  # whether its known values should stay as they were

    @property
    def size(self) -> float:
        return max(abs(self.shares[name][0] - usual) for name, usual in self.usual.items())

    def cause(self, group: int) -> Change | None:
        """The largest change. A shift may only follow from another, so it must be far larger."""
        sizes = {name: excess[group] for name, excess in self.excess.items() if excess[group]}
        if "shifted" in sizes:
            sizes["shifted"] /= 3
        return max(sizes, key=sizes.__getitem__, default=None)


class InputCheck:
    """`groups` has, for all the rows and then for each period, positions among those `drawn`."""

    def __init__(
        self,
        baseline: Baseline,
        decided: DecidedRows,
        drawn: NDArray[np.intp],
        groups: list[NDArray[np.intp]],
        cost_columns: set[Any],
    ) -> None:
        self._baseline, self._decided, self._drawn = baseline, decided, drawn
        self._groups, self._cost_columns = groups, cost_columns
        self._rows = np.concatenate(groups)
        self._sizes = np.array(list(map(len, groups)))
        self._group_of_row = np.repeat(np.arange(len(groups)), self._sizes)
        n_tests = 4 * len(groups) * max(len(baseline.profiles), 1)
        self._least_surprise = np.log(2 * n_tests / FALSE_ALARM_RATE)

    def run(self) -> InputFindings:
        comparisons = [self._compare(profile) for profile in self._baseline.profiles]
        suspects = [
            (one, int(group))
            for one in comparisons
            for group in np.flatnonzero(sum(one.excess.values()))
        ]
        n_scored = int(np.clip(_ROWS_SCORED_IN_ALL // max(len(suspects), 1), *_ROWS_SCORED))
        ranked = sorted(comparisons, key=lambda one: -one.size * self._weight(one))[:_MOST_RANKED]
        impacts = {one: self._impact(one, 0, _ROWS_SCORED[1]) for one in ranked}
        broken: dict[tuple[Any, int], BrokenInput] = {}
        traces: dict[Any, Trace] = {}
        for one, group in suspects:
            is_known = group == 0 and one in impacts
            impact = impacts[one] if is_known else self._impact(one, group, n_scored)
            if (found := self._if_broken(one, group, impact)) is None:
                continue
            # A column of digit codes is compared both as categories and as numbers.
            rival = broken.get((found.column, group))
            if rival is None or found.impact > rival.impact:
                broken[found.column, group] = found
            trace = Trace(found.column, found.change, one.shares[found.change][1:], found.usual)
            traces.setdefault(found.column, trace)
        changes: dict[Any, ColumnChange] = {}
        for one in sorted(comparisons, key=lambda one: (-impacts.get(one, 0), -one.size)):
            change = self._summary(one, impacts.get(one, 0.0))
            changes.setdefault(change.column, change)
        return InputFindings(list(broken.values()), list(changes.values()), list(traces.values()))

    def _weight(self, comparison: _Comparison) -> float:
        return self._baseline.importance_of(comparison.profile.column) + 0.01

    def _compare(self, profile: ColumnProfile) -> _Comparison:
        column, n_groups = self._baseline.type_of(profile.column), len(self._groups)
        cells = self._baseline.cells(profile.column)
        places = self._group_of_row * profile.n_bins + profile.bins(cells)[self._rows]
        counts = np.bincount(places, minlength=n_groups * profile.n_bins).reshape(n_groups, -1)
        shares, trained = counts / self._sizes[:, np.newaxis], profile.shares
        found: dict[Change, Floats] = {"missing": shares[:, MISSING]}
        usual: dict[Change, float] = {"missing": float(trained[0, MISSING])}
        low, high = trained[:, MISSING].min(), trained[:, MISSING].max()
        excess: dict[Change, Floats] = {
            "missing": self._beyond(found["missing"], high, _LEAST_CHANGE["missing"])
            + self._beyond(1 - found["missing"], 1 - low, _LEAST_CHANGE["missing"])
        }
        if profile.edges is None:
            found["unseen"], usual["unseen"] = shares[:, UNSEEN], float(trained[0, UNSEEN])
            high, least = trained[:, UNSEEN].max(), _LEAST_CHANGE["unseen"]
            if profile.has_open_categories(column):
                least = _LEAST_NEW_OPEN * (1 - high) + high / 2 * (1 - high)
            excess["unseen"] = self._beyond(found["unseen"], high, least)
        if (margin := profile.range_margin(column)) is not None:
            is_outside = profile.is_outside(cells, margin)[self._rows]
            found["outside"] = np.bincount(self._group_of_row, is_outside) / self._sizes
            high = usual["outside"] = profile.usual_outside
            least = _LEAST_CHANGE["outside"] + (0 if margin else profile.usual_distance)
            excess["outside"] = self._beyond(found["outside"], high, least)
        is_steady = column.kind is not ColumnKind.DATETIME and profile.usual_distance < 0.5
        if is_steady:
            found["shifted"], usual["shifted"] = profile.distance(shares), 0.0
            n_known = counts[:, :UNSEEN].sum(axis=1)
            excess["shifted"] = self._shifted(found["shifted"], n_known, profile)
        return _Comparison(profile, found, usual, excess, is_steady)

    def _beyond(self, shares: Floats, usual: float, least: float) -> Floats:
        """By Chernoff's bound on the likelihood ratio of two binomials, as `usual` is one too."""
        n_rows, n_usual = self._sizes, self._baseline.n_rows
        pooled = (n_rows * shares + n_usual * usual) / (n_rows + n_usual)
        surprise = n_rows * _divergence(shares, pooled) + n_usual * _divergence(usual, pooled)
        return np.where(
            (shares > usual + least) & (surprise > self._least_surprise), shares - usual, 0
        )

    def _shifted(self, distances: Floats, n_known: NDArray[Any], profile: ColumnProfile) -> Floats:
        """By Massart's (1990) inequality for numbers, and McDiarmid's (1989) for categories."""
        trained = profile.shares[0, :UNSEEN]
        variance = 1 / n_known.clip(1) + 1 / max(self._baseline.n_rows * trained.sum(), 1)
        chance = np.sqrt(self._least_surprise / 2 * variance)
        if profile.edges is None and trained.any():
            trained = trained / trained.sum()
            chance += np.sqrt(trained * (1 - trained)).sum() / 2 * np.sqrt(variance)
        # Later rows lie further from the training rows' middle than any of those did.
        least = np.maximum(chance, _LEAST_CHANGE["shifted"] + 2 * profile.usual_distance)
        return np.where(distances > least, distances, 0)

    def _impact(self, comparison: _Comparison, group: int, n_scored: int) -> float:
        """The share of the flags that a repair of the column changes."""
        profile, decided = comparison.profile, self._decided
        rows = draw_rows(self._groups[group], n_scored)
        cells = self._baseline.cells(profile.column, rows)
        n_categories = len(self._baseline.type_of(profile.column).categories)
        keep_values = not comparison.is_steady and comparison.cause(group) != "outside"
        new = repaired(cells, profile, n_categories, keep_values)
        changed = np.flatnonzero((new != cells) & ~(np.isnan(new) & np.isnan(cells)))
        if not len(changed):
            return 0.0
        proba = self._baseline.proba_with(rows[changed], profile.column, new[changed])
        if proba is None:
            return self._baseline.importance_of(profile.column) * len(changed) / len(rows)
        in_table = self._drawn[rows]
        before = decided.urgency(decided.proba[in_table], in_table)
        after = before.copy()
        after[changed] = decided.urgency(proba, in_table[changed])
        # Where the model flags next to nothing, the rows that it ranks first stand in.
        n_flags = round((1 - decided.shares[in_table, decided.actions.default]).sum())
        n_flags = max(n_flags, min(_LEAST_FLAGS, len(rows) // 4), 1)
        was_flagged = _first(before, n_flags, before)
        # A capacity would fill again. Without one, the cut-off stays where it is.
        is_flagged = _first(after, n_flags, before if decided.capacities is None else after)
        return float((was_flagged != is_flagged).sum() / (was_flagged.sum() + is_flagged.sum()))

    def _if_broken(self, comparison: _Comparison, group: int, impact: float) -> BrokenInput | None:
        change, profile = comparison.cause(group), comparison.profile
        assert change is not None
        name = self._baseline.name_of(profile.column)
        is_gross = change != "shifted" and comparison.excess[change][group] >= _GROSS_CHANGE
        feeds_costs = is_gross and name in self._cost_columns
        if (
            impact < (_LEAST_GROSS_IMPACT[change] if is_gross else _LEAST_IMPACT)
            and not feeds_costs
        ):
            return None
        usual_range = None
        if change == "outside":
            low, high = (f"{value:,.6g}" for value in profile.values[[0, -1]])
            usual_range = low, high
        share, usual = float(comparison.shares[change][group]), comparison.usual[change]
        return BrokenInput(group, name, change, share, usual, impact, usual_range, feeds_costs)

    def _summary(self, comparison: _Comparison, impact: float) -> ColumnChange:
        now = {name: float(shares[0]) for name, shares in comparison.shares.items()}
        return ColumnChange(
            column=self._baseline.name_of(comparison.profile.column),
            impact=impact,
            missing=now["missing"],
            usual_missing=comparison.usual["missing"],
            unseen=now.get("unseen", np.nan),
            usual_unseen=comparison.usual.get("unseen", np.nan),
            shift=now.get("shifted", np.nan),
        )


def _divergence(share: Any, other: Any) -> Floats:
    other = np.clip(other, 1e-300, 1 - 1e-16)
    return rel_entr(share, other) + rel_entr(np.maximum(1 - share, 0), 1 - other)


def _first(urgency: Floats, n_flags: int, ranked: Floats) -> NDArray[np.bool_]:
    """The rows at or above the cut-off at which `ranked` has so many; ties go by position."""
    last = np.argsort(-ranked, kind="stable")[n_flags - 1]
    is_tied = (urgency == ranked[last]) & (np.arange(len(urgency)) <= last)
    return (urgency > ranked[last]) | is_tied
