"""What `compare` and `cost_sweep` return."""

from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from csboost._utils.text import one_line
from csboost.model_selection._measures import HEADINGS, LOWER_IS_BETTER
from csboost.model_selection._methods import BREAK_EVEN, SELECT
from csboost.model_selection._splits import Split

_RULES = {
    BREAK_EVEN: "Judged by the break-even of predict_proba, which saves more than predict",
    SELECT: "Judged by select, within the capacity",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The scores of several methods on the same splits. It prints as a table.

    Attributes
    ----------
    names : list of str
        The methods, in the order of the rows of `scores`.
    scores : dict from measure to ndarray of shape (n_methods, n_splits)
        NaN where a fit failed or the measure is undefined on that split.
    splits : list of (train, test)
        The row numbers of each split.
    decided_by : dict from name to str
        What made each method's decisions: its "predict", a policy's "select", or the
        "break-even" of its probabilities at the true costs.
    errors : dict from name to str
        Why a method failed.
    warnings : dict from name to list of str
        The distinct warnings that a method gave.
    pos_label, base, measure, corrected
        The positive class, the name of the base, and the defaults of `best` and `p_values`.
    """

    names: list[str]
    scores: dict[str, NDArray[np.float64]]
    splits: list[Split]
    errors: dict[str, str]
    warnings: dict[str, list[str]]
    pos_label: Any
    base: str | None
    measure: str
    corrected: bool
    decided_by: dict[str, str] | None = field(default=None, kw_only=True)

    def mean(self, measure: str | None = None) -> dict[str, float]:
        """Return each method's mean over the splits on which the measure is defined.

        It is NaN for a method that failed on any split, whose other splits are no fair sample.
        """
        return {
            name: float(values.mean()) if len(values) else np.nan
            for name, values in self._defined(measure).items()
        }

    def std(self, measure: str | None = None) -> dict[str, float]:
        """Return each method's sample standard deviation over the splits of `mean`."""
        return {
            name: float(values.std(ddof=1)) if len(values) > 1 else np.nan
            for name, values in self._defined(measure).items()
        }

    def best(self, measure: str | None = None) -> str:
        """Return the name of the method with the best mean; the first on a tie."""
        return self.names[self._best(measure, 0)]

    def p_values(
        self, measure: str | None = None, *, corrected: bool | None = None
    ) -> dict[str, float]:
        """Return the two-sided p-value of each method's paired t-test against the base.

        `corrected=False` is the plain test of Sun et al. (2007). True widens the variance for
        the overlap of the training sets, from 1/J to 1/J + n_test/n_train over J splits (Nadeau
        and Bengio 2003). The value is NaN for the base itself and for a method that failed.
        """
        if self.base is None:
            raise ValueError("There is no base to test against; pass base.")
        scores = self._scores(measure)
        overlap = 0.0
        if self.corrected if corrected is None else corrected:
            overlap = float(np.mean([len(test) / len(train) for train, test in self.splits]))
        gains = scores - scores[self.names.index(self.base)]
        return {
            name: np.nan if name == self.base else _t_test(gain[~np.isnan(gain)], overlap)
            for name, gain in zip(self.names, gains, strict=True)
        }

    def to_frame(self, *, per_split: bool = False, backend: Any = "pandas") -> Any:
        """Return the means and p-values by method, or with `per_split` every split's scores.

        `backend` is "pandas" (where "method" and "split" are the index), "polars" or "pyarrow".
        """
        columns: dict[str, Any]
        if per_split:
            columns = {
                "method": [name for name in self.names for _ in self.splits],
                "split": np.tile(np.arange(len(self.splits)), len(self.names)),
            }
            index = list(columns)
            columns |= {measure: values.flatten() for measure, values in self.scores.items()}
        else:
            columns, index = {"method": self.names}, ["method"]
            columns |= {measure: list(self.mean(measure).values()) for measure in self.scores}
            if self.base is not None:
                columns["p_value"] = list(self.p_values().values())
        return nw.maybe_set_index(nw.from_dict(columns, backend=backend), index).to_native()

    def __repr__(self) -> str:
        names = ["", *map(one_line, self.names)]
        columns = [
            [HEADINGS[measure], *(_cell(value, measure) for value in self.mean(measure).values())]
            for measure in self.scores
        ]
        if self.base is not None:
            columns.append(["p", *(_cell(value, "p") for value in self.p_values().values())])
        padded = [[name.ljust(max(map(len, names))) for name in names]]
        padded += [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
        return "\n".join([*map("  ".join, zip(*padded, strict=True)), "", *self._notes()])

    def _notes(self) -> list[str]:
        notes = [f"Means of {len(self.splits)} splits; the positive class is {self.pos_label!r}."]
        if self.base is not None:
            test = "corrected" if self.corrected else "plain"
            notes.append(f"p: {test} paired t-test of {self.measure} against {self.base!r}.")
        for rule, text in _RULES.items():
            if names := [name for name, own in (self.decided_by or {}).items() if own == rule]:
                notes.append(one_line(f"{text}: {', '.join(names)}."))
        working = [name not in self.errors for name in self.names]
        if lacking := np.isnan(self.scores["recall"][working]).any(axis=0).sum():
            notes.append(f"{lacking} splits with no positive test row count only where defined.")
        notes += [one_line(f"{name} {error}") for name, error in self.errors.items()]
        warned: dict[str, list[str]] = {}
        for name, (first, *others) in self.warnings.items():
            more = f" (and {len(others)} more, in .warnings)" if others else ""
            warned.setdefault(first.splitlines()[0] + more, []).append(name)
        return notes + [one_line(f"{', '.join(who)}: {what}") for what, who in warned.items()]

    def _scores(self, measure: str | None) -> NDArray[np.float64]:
        measure = measure or self.measure
        check_measure(measure, list(self.scores))
        failed = np.array([[name in self.errors] for name in self.names])
        return np.where(failed, np.nan, self.scores[measure])

    def _defined(self, measure: str | None) -> dict[str, NDArray[np.float64]]:
        rows = zip(self.names, self._scores(measure), strict=True)
        return {name: values[~np.isnan(values)] for name, values in rows}

    def _best(self, measure: str | None, first: int) -> int:
        """Return the best row, counting from the row `first`."""
        measure = measure or self.measure
        means = np.array(list(self.mean(measure).values()))[first:]
        if np.isnan(means).all():
            raise ValueError(f"No method has a value of {measure}; see .errors.")
        return int(np.nanargmin(means if measure in LOWER_IS_BETTER else -means))


@dataclass(frozen=True, eq=False, repr=False)
class CostSweep(Comparison):
    """A `Comparison` with a row for each of `costs`, after the base's if there is one."""

    costs: list[Any]

    def best(self, measure: str | None = None) -> str:
        """Return the name of the row of `best_cost`, which is never the base."""
        first = len(self.names) - len(self.costs)
        return self.names[first + self._best(measure, first)]

    def best_cost(self, measure: str | None = None) -> Any:
        """Return the cost with the best mean; the first on a tie.

        Its score is optimistic, because the same test rows chose it.
        """
        return self.costs[self._best(measure, len(self.names) - len(self.costs))]

    def _notes(self) -> list[str]:
        try:
            best = [one_line(f"Best {self.measure}: {self.best()}.")]
        except ValueError:
            best = []
        return best + super()._notes()


def check_measure(measure: str, known: list[str]) -> None:
    """Refuse a measure that is not among those computed."""
    if measure not in known:
        hint = (
            f" {measure!r} needs cost, or costs by row such as fn_cost."
            if measure in HEADINGS
            else ""
        )
        raise ValueError(f"measure must be one of {known}; got {measure!r}.{hint}")


def _t_test(gains: NDArray[np.float64], overlap: float) -> float:
    if len(gains) < 2:
        return np.nan
    error = np.sqrt(gains.var(ddof=1) * (1 / len(gains) + overlap))
    if error == 0:
        return 0.0 if gains.mean() else 1.0
    return float(2 * stdtr(len(gains) - 1, -abs(gains.mean()) / error))


def _cell(value: float, measure: str) -> str:
    if np.isnan(value):
        return "-"
    if measure == "p" and value < 0.001:
        return "<0.001"
    return f"{value:#.4g}".rstrip(".") if measure == "cost" else f"{value:.3f}"
