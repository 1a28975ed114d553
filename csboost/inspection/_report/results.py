"""What `report` returns."""

from os import PathLike
from typing import Any

import narwhals as nw

from csboost.inspection._report import page
from csboost.inspection._report.findings import ReportFindings


class Report(ReportFindings):
    """The result of `report`. It prints as a table, and shows as a page in a notebook.

    Attributes
    ----------
    overall : figures
        `overall[measure]` is a named tuple `(value, low, high)`. It also has `name`, `n_rows` and
        `n_positives`.
    subgroups : list of figures
        For each value of `by`, or each combination of values if it has several columns.
    subgroups_by : dict from column to list of figures
        For each column of `by` on its own.
    baseline : figures or None
    at_prevalence : figures or None
        What the rows would give at the model's `prevalence`, if their own rate is far from it.
    by_capacity : list of figures
        For a policy, at each of `capacities` and at its own.
    by_class, by_action : list of figures
        For a classifier of more than two classes, and for an `ActionPolicy`.
    confusion_matrix : ndarray of shape (len(classes), len(actions))
    classes, actions : list
    effects : list of named tuples (column, share, values, contributions)
        The main columns' mean Shapley values, on up to 1,000 of the rows.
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
        self, path: str | PathLike[str] | None = None, *, title: str | None = None
    ) -> str | None:
        """Write one self-contained page, or return it if there is no path.

        Its charts need matplotlib. It holds no row of the table.
        """
        return page.build_page(self, title).to_html(path)

    def __repr__(self) -> str:
        return page.as_text(self)

    def _repr_html_(self) -> str:
        return page.build_page(self).fragment()
