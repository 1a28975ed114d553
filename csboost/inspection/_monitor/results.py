"""What `monitor` returns."""

from collections import Counter
from os import PathLike
from typing import Any

import narwhals as nw

from csboost.inspection._monitor import page, sentences
from csboost.inspection._monitor.findings import MonitorFindings

_WITH_INTERVALS = (
    "expected_savings",
    "expected_precision",
    "expected_recall",
    "expected_positives",
    "calibration",
    "auc",
)


class Monitoring(MonitorFindings):
    """The result of `monitor`. It prints as a summary, and shows as a page in a notebook.

    Attributes
    ----------
    action : "carry on", "check", "recalibrate" or "refit"
    advice : str
        The same in plain words, with the columns to check.
    alerts : list of named tuples (period, column, message, action, subject)
        Those of columns come first, led by the column that moves the decisions most. `period` is
        a period's start, or None for all the rows. `column` is None for an alert of the outcomes,
        whose `subject` is "level" or "ranking", and not "input".
    overall : figures
        `overall[measure]` is a named tuple `(value, low, high)`. It also has `n_rows`,
        `n_labelled`, and `is_doubtful`, which is true if an input has broken.
    periods : list of figures
        As `overall`, each with its start as `period`. Empty without `time`.
    columns : list of named tuples
        `(column, impact, missing, usual_missing, unseen, usual_unseen, shift)`, by falling
        `impact`: the share of the flags that would change if the column were as in training.
    pos_label : label
    """

    @property
    def advice(self) -> str:
        return sentences.advice(self)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return a "pandas", "polars" or "pyarrow" table, with a row for each period.

        Without `time` it has one row, for all the rows. Each measure has a column, and those with
        intervals two more, such as `expected_savings_low` and `expected_savings_high`.
        """
        periods = self.periods or [self.overall]
        n_alerts = Counter(alert.period for alert in self.alerts)
        columns: dict[str, list[Any]] = {
            name: [getattr(one, name) for one in periods]
            for name in ("period", "n_rows", "n_labelled", "is_doubtful")
        }
        columns["n_alerts"] = [n_alerts[one.period] for one in periods]
        for measure in self.overall.estimates:
            columns[measure] = [one[measure].value for one in periods]
            if measure in _WITH_INTERVALS:
                columns[f"{measure}_low"] = [one[measure].low for one in periods]
                columns[f"{measure}_high"] = [one[measure].high for one in periods]
        return nw.from_dict(columns, backend=backend).to_native()

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str = page.TITLE,
        currency: str | None = None,
    ) -> str | None:
        """Write one self-contained page, or return it if there is no path.

        Its charts need matplotlib. It holds no row of the table.
        """
        return page.build_page(self, title, currency).to_html(path)

    def __repr__(self) -> str:
        return page.as_text(self)

    def _repr_html_(self) -> str:
        return page.build_page(self, page.TITLE, None).fragment()
