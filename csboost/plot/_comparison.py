"""The methods of a comparison, ranked by one measure."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from csboost._pages import literal
from csboost.model_selection._compare import compare
from csboost.model_selection._measures import HEADINGS, LOWER_IS_BETTER
from csboost.model_selection._results import Comparison
from csboost.plot._canvas import Display

_LEVEL = 0.05


class ComparisonDisplay(Display):
    """A row for each method, best first: a dot for each split, and a marker at their mean.

    The marker is filled where the method differs from the base at p < 0.05. The base's mean is a
    dashed line, and a method that failed is listed last.

    Parameters
    ----------
    comparison : result of `csboost.model_selection.compare`

    Attributes
    ----------
    names_ : list of str
        The methods from top to bottom.
    means_, splits_ : PathCollection
        The markers, and the dots.
    ax_, figure_
    """

    def __init__(self, comparison: Comparison) -> None:
        if not isinstance(comparison, Comparison):
            raise TypeError(
                f"comparison must be the result of compare; got {type(comparison).__name__}."
            )
        self.comparison = comparison

    @classmethod
    def from_comparison(
        cls, comparison: Comparison, *, ax: Any = None, measure: str | None = None
    ) -> Self:
        """Draw the result of `compare`. The options are those of `plot`."""
        return cls(comparison).plot(ax, measure=measure)

    @classmethod
    def from_estimators(
        cls, estimators: Any, X: Any, y: ArrayLike, *, ax: Any = None, **compare_options: Any
    ) -> Self:
        """Run `compare`, which gets the other options, and draw it."""
        return cls(compare(estimators, X, y, **compare_options)).plot(ax)

    def plot(self, ax: Any = None, *, measure: str | None = None) -> Self:
        """Draw the methods.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure, as tall as the methods need.
        measure : str, default=None
            None is the comparison's own.
        """
        result = self.comparison
        measure = measure or result.measure
        means = result.mean(measure)
        lower = measure in LOWER_IS_BETTER
        order = np.argsort(np.array(list(means.values())) * (1 if lower else -1), kind="stable")
        self.names_ = names = [result.names[i] for i in order]
        rows = np.arange(len(names))
        p_values = {} if result.base is None else result.p_values(measure)

        ax = self._axes(ax, (7.5, 1.3 + 0.28 * len(names)))
        scores = result.scores[measure][order]
        scores[[name in result.errors for name in names]] = np.nan
        self.splits_ = ax.scatter(
            scores.ravel(), rows.repeat(scores.shape[1]), s=10, c="0.7", linewidths=0
        )
        fills = ["C0" if p_values.get(name, 1) < _LEVEL else "white" for name in names]
        self.means_ = ax.scatter(
            [means[name] for name in names], rows, s=45, c=fills, edgecolors="C0", zorder=3
        )
        for row, name in enumerate(names):
            if np.isnan(means[name]):
                note = "failed" if name in result.errors else "not defined"
                ax.text(0.01, row, note, transform=ax.get_yaxis_transform(), va="center", c="0.4")
        if result.base is not None and not np.isnan(means[result.base]):
            ax.axvline(means[result.base], color="0.4", ls="--", lw=1)
            title = f"Filled: differs from {literal(result.base, 30)} (dashed) at p < {_LEVEL}"
            ax.set_title(title, fontsize="medium")
        ax.set_yticks(rows, [literal(name, 45) for name in names])
        ax.set_ylim(len(names) - 0.5, -0.5)
        heading = "F-measure" if measure == "f_measure" else HEADINGS[measure]
        direction = "lower" if lower else "higher"
        ax.set_xlabel(f"{heading} on {len(result.splits)} splits; {direction} is better")
        return self
