"""What `backtest` returns."""

from os import PathLike
from typing import Any

import narwhals as nw
import numpy as np

from csboost._utils.typing import Fields
from csboost.model_selection._backtest import page
from csboost.model_selection._backtest.findings import BacktestFindings


class Backtest(BacktestFindings):
    """The result of `backtest`. It prints as a table, and shows as a page in a notebook.

    The measures are `money_saved`, `cost`, `flagged`, `recall`, `precision`, `false_alarm_rate`,
    `calibration` (the positives observed over those expected) and `log_loss`.

    Attributes
    ----------
    periods : list of dates or numbers
        The start of each period that was scored.
    pos_label : label
    decided_by : dict from name to str
        What made each model's decisions: "predict", "select", "break-even" or "rule".
    """

    def to_frame(self, backend: Any = "pandas") -> Any:
        """Return a "pandas", "polars" or "pyarrow" table, with a row for each model and period."""
        columns: Fields = {
            "model": [name for name in self.names for _ in self.periods],
            "period": self.periods * len(self.names),
        }
        for count in ("n_rows", "n_positives"):
            columns[count] = np.tile(self._per_period(count).astype(np.int64), len(self.names))
        for measure in self.measures:
            columns[measure] = np.concatenate([self.by_period(one, measure) for one in self.names])
        return nw.from_dict(columns, backend=backend).to_native()

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str = "Backtest",
        currency: str | None = None,
    ) -> str | None:
        """Write one self-contained page, or return it if there is no path.

        `currency` is a symbol such as "$" or a code such as "EUR". The charts need matplotlib.
        """
        return page.build_page(self, title, currency).to_html(path)

    def __repr__(self) -> str:
        return page.as_text(self)

    def _repr_html_(self) -> str:
        return page.build_page(self, "Backtest", None).fragment()
