"""What a model's decisions achieve on held-out rows, with confidence intervals."""

import re
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._data.alignment import check_aligned
from csboost._data.groups_and_time import distinct_groups, one_per_row
from csboost._policy.columns import named_column
from csboost._policy.rule import check_share
from csboost._utils.intervals import Estimate, Sample
from csboost._utils.text import one_line
from csboost.inspection._curves import Curve, calibration_curve, cumulative_curve, net_benefit_curve
from csboost.inspection._decisions import Decisions, read_decisions
from csboost.inspection._figures import ALL, HEADINGS, Figures, Findings, count_text, estimate_texts
from csboost.inspection._names import cell_texts
from csboost.inspection._page import fragment, page, scope

_MAX_SUBGROUPS = 1000
_TITLE = "Decision report"


class Report(Findings):
    """The result of `report`. It prints as a table, and shows as a page in a notebook.

    Attributes
    ----------
    overall : figures
        `overall[measure]` is a named tuple `(value, low, high)`. It also has `n_rows` and
        `n_positives`.
    subgroups : list of figures
        Likewise for each value of `by`, which is its `name`.
    pos_label : label
    confidence : float
    money_curve, gains_curve, net_benefit_curve : named tuple of arrays (x, y)
        `money_curve` is None where there are no costs.
    calibration_curve : named tuple of arrays (predicted, observed, low, high)
    """

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return a "pandas", "polars" or "pyarrow" table, with a row for each subgroup and measure.

        Its columns are `subgroup`, which is "(all)" overall, `measure`, `value`, `low`, `high`,
        `n_rows` and `n_positives`.
        """
        names = ("subgroup", "measure", "value", "low", "high", "n_rows", "n_positives")
        rows = [
            (one.name, measure, *estimate, one.n_rows, one.n_positives)
            for one in (self.overall, *self.subgroups)
            for measure, estimate in one.estimates.items()
        ]
        columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        return nw.from_dict(columns, backend=backend).to_native()

    def to_html(
        self, path: str | PathLike[str] | None = None, *, title: str = _TITLE
    ) -> str | None:
        """Write one self-contained page, or return it if there is no path.

        Its pictures need matplotlib. It holds no row of the table.
        """
        text = page(self, title)
        if path is None:
            return text
        Path(path).write_text(text, encoding="utf-8")
        return None

    def __repr__(self) -> str:
        rows = [
            (HEADINGS[measure], *estimate_texts(measure, estimate))
            for measure, estimate in self.overall.estimates.items()
        ]
        lines = [scope(self), "", *_aligned(rows, "<><")]
        if self.subgroups:
            measures = ("money_saved", "flagged", "recall", "precision", "calibration")
            shown = [name for name in measures if name in self.overall.estimates]
            table = [(one_line(self._by_name), "Cases", *(HEADINGS[name] for name in shown))]
            for one in self.subgroups:
                cells = ("{} ({})".format(*estimate_texts(name, one[name])) for name in shown)
                cells = (cell.removesuffix(" ()") for cell in cells)
                table.append((one_line(one.name), count_text(one.n_rows), *cells))
            lines += ["", *_aligned(table, "<>" + ">" * len(shown))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return fragment(self, _TITLE)


def report(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    by: Any = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    cost: Any = None,
    fn_cost: Any = None,
    fp_cost: Any = None,
    tp_cost: Any = None,
    tn_cost: Any = None,
    pos_label: Any = None,
    confidence: float = 0.95,
) -> Report:
    """Measure a model's decisions on rows that it was not fitted on, each with an interval.

    The measures are `money_saved` (against flagging no row), `money_saved_over_flagging_all`,
    `flagged`, `recall`, `precision`, `false_alarm_rate` and `calibration` (the positives observed
    over those expected). The first two need costs, and the second is left out under a capacity.

    Parameters
    ----------
    model : fitted classifier
        Any that has `predict_proba`. A row is flagged if `predict` gives the positive class, or
        for a `PolicyClassifier` if `select` takes it.
    X : array or DataFrame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    by : str, int or array-like of shape (n_rows,), default=None
        A column of X, or one value for each row. Each distinct value is reported on too.
    groups : array-like of shape (n_rows,), default=None
        Each row's entity. The intervals then take whole groups as the independent draws.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for.
    cost, fn_cost, fp_cost, tp_cost, tn_cost : default=None
        As in `CostBoostClassifier.predict`, or sums of `csboost.column`. A `predict` that takes
        them gets them. With none, those of a `PolicyClassifier` or `CostBoostClassifier` are used.
    pos_label : label, default=None
        For a model that has no `pos_label_`. None is the class of least weight in y.
    confidence : float, default=0.95
        The level of the intervals.

    Returns
    -------
    Report

    Examples
    --------
    >>> from csboost import CostBoostClassifier
    >>> from csboost.datasets import load_german_credit
    >>> X, y = load_german_credit(return_X_y=True, as_frame=True)
    >>> model = CostBoostClassifier(cost=5).fit(X[:700], y[:700])
    >>> saved = report(model, X[700:], y[700:], by="housing").overall["money_saved"]
    >>> 0 < saved.low < saved.value < saved.high
    True
    """
    confidence = check_share("confidence", confidence)
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    found = read_decisions(model, X, y, sample_weight, pos_label, cost, by_row)
    check_aligned(X=X, y=y, by=by, groups=groups, sample_weight=sample_weight, **by_row)
    n_rows, kept = len(found.weights), np.flatnonzero(found.weights)
    codes = None if groups is None else distinct_groups(groups, n_rows)[1]
    everything = Sample(found.weights, codes, confidence)
    subgroups = [] if by is None else list(_subgroups(by, X, n_rows, kept))
    sample = everything.take(kept)
    probability, is_positive = found.probability[kept], found.is_positive[kept]
    money = None
    if found.worth is not None:
        money = cumulative_curve(found.priority[kept], sample.weights, found.worth[kept])
    flagged, caught = cumulative_curve(probability, sample.weights, 1.0 * is_positive)
    by_name = by if np.isscalar(by) else getattr(by, "name", None)
    return Report(
        _measure(ALL, found, everything, kept),
        [_measure(name, found, everything, rows) for name, rows in subgroups],
        found.pos_label,
        confidence,
        money,
        Curve(flagged / flagged[-1], caught / (caught[-1] or np.nan)),
        net_benefit_curve(probability, is_positive, sample.weights),
        calibration_curve(probability, is_positive, sample),
        type(found.model).__name__,
        "subgroup" if by_name in (None, "") else str(by_name),
        None if sample.groups is None else int(sample.groups.max()) + 1,
        found.has_capacity,
    )


def _measure(name: str, found: Decisions, everything: Sample, rows: NDArray[np.intp]) -> Figures:
    sample = everything.take(rows)
    is_flagged, is_positive = found.is_flagged[rows], found.is_positive[rows]
    estimates = {}
    if found.worth is not None:
        estimates["money_saved"] = sample.total(found.worth[rows] * is_flagged)
    if found.worth is not None and not found.has_capacity:
        estimates["money_saved_over_flagging_all"] = sample.total(-found.worth[rows] * ~is_flagged)
    _, low, high = sample.share(is_flagged).times(sample.size)
    count = float(sample.weights @ is_flagged)
    estimates |= {
        "flagged": Estimate(
            count, min(low, count), max(min(high, float(found.most_flagged)), count)
        ),
        "recall": sample.take(is_positive).share(is_flagged[is_positive]),
        "precision": sample.take(is_flagged).share(is_positive[is_flagged]),
        "false_alarm_rate": sample.take(~is_positive).share(is_flagged[~is_positive]),
        "calibration": sample.ratio(is_positive, found.probability[rows]),
    }
    return Figures(name, sample.size, float(sample.weights @ is_positive), estimates)


def _subgroups(
    by: Any, X: Any, n_rows: int, kept: NDArray[np.intp]
) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each one's name and rows: numbers in their order, then text, then the missing value."""
    column = named_column(X, by, "by") if np.isscalar(by) else one_per_row(by, n_rows, "by")
    texts, inverse = cell_texts(column)
    names = list(dict.fromkeys(texts))
    if column.cells.dtype.kind == "O":
        names.sort(key=_natural)
    position = {name: k for k, name in enumerate(names)}
    codes = np.array([position[text] for text in texts])[inverse[kept]]
    present, sizes = np.unique(codes, return_counts=True)
    if len(present) > _MAX_SUBGROUPS:
        raise ValueError(
            f"by has {len(present):,} distinct values, and a report takes at most "
            f"{_MAX_SUBGROUPS:,}. Bin it first; or, if it names entities, pass it as groups."
        )
    parts = np.split(kept[np.argsort(codes, kind="stable")], np.cumsum(sizes)[:-1])
    for code, rows in zip(present.tolist(), parts, strict=True):
        yield names[code] or "(missing)", rows


def _natural(text: str | None) -> tuple[bool, float, str]:
    """Orders text by the number that it starts with, as in "(5, 10]" and "(10, 15]"."""
    number = re.match(r"[(\[]?(-?(\d+(\.\d+)?|inf\b))", text or "")
    return text is None, float(number[1]) if number else np.inf, text or ""


def _aligned(rows: Sequence[tuple[str, ...]], sides: str) -> Iterator[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, sides, widths, strict=True)
        yield "  ".join(f"{text:{side}{width}}" for text, side, width in cells).rstrip()
