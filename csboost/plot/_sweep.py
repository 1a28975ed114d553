"""Measures against the cost (Sun et al. 2007, Figs. 2 to 5)."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from csboost._pages import literal
from csboost.model_selection._compare import _PAPER_COSTS, cost_sweep
from csboost.model_selection._measures import HEADINGS
from csboost.model_selection._results import CostSweep
from csboost.plot._canvas import Display, line_style

_PAPER_MEASURES = ("f_measure", "recall", "precision")
_MARKERS = "os^vDPX*<>"


class CostSweepDisplay(Display):
    """The mean scores of a `cost_sweep` at each cost, with its base as dashed lines.

    Parameters
    ----------
    sweep : result of `csboost.model_selection.cost_sweep`

    Attributes
    ----------
    lines_, base_lines_ : dict from measure to Line2D
    ax_, figure_
    """

    def __init__(self, sweep: CostSweep) -> None:
        if not isinstance(sweep, CostSweep):
            raise TypeError(f"sweep must be the result of cost_sweep; got {type(sweep).__name__}.")
        self.sweep = sweep

    @classmethod
    def from_sweep(cls, sweep: CostSweep, *, ax: Any = None, **options: Any) -> Self:
        """Draw the result of `cost_sweep`. The options are those of `plot`."""
        return cls(sweep).plot(ax, **options)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        ax: Any = None,
        measures: str | Sequence[str] = _PAPER_MEASURES,
        name: str | None = None,
        **options: Any,
    ) -> Self:
        """Run `cost_sweep` and draw it. The options are those of `cost_sweep` and of `plot`."""
        own = options.keys() & signature(cost_sweep).parameters.keys()
        sweep = cost_sweep(estimator, X, y, **{key: options.pop(key) for key in own})
        return cls(sweep).plot(ax, measures=measures, name=name, **options)

    def plot(
        self,
        ax: Any = None,
        *,
        measures: str | Sequence[str] = _PAPER_MEASURES,
        name: str | None = None,
        std: bool = False,
        legend: bool = True,
        **line_options: Any,
    ) -> Self:
        """Draw a line for each measure.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        measures : str or list of str, default=("f_measure", "recall", "precision")
        name : str, default=None
            Put before each measure in the legend, to tell sweeps on the same axes apart.
        std : bool, default=False
            Shade one standard deviation of the splits on each side.
        legend : bool, default=True
        **line_options
            For `Axes.plot`.
        """
        sweep = self.sweep
        measures = [measures] if isinstance(measures, str) else list(measures)
        means = {measure: np.array(list(sweep.mean(measure).values())) for measure in measures}
        first = len(sweep.names) - len(sweep.costs)
        x = np.arange(len(sweep.costs))
        ax = self._axes(ax)
        self.lines_, self.base_lines_ = {}, {}
        for number, (measure, mean) in enumerate(means.items()):
            heading = "F-measure" if measure == "f_measure" else HEADINGS[measure]
            label = heading if name is None else f"{literal(name)}: {heading}"
            style = {"marker": _MARKERS[number % len(_MARKERS)], "markersize": 4, "label": label}
            (line,) = ax.plot(x, mean[first:], **line_style(style, line_options))
            self.lines_[measure], color = line, line.get_color()
            if std:
                spread = np.array(list(sweep.std(measure).values()))
                low, high = (mean - spread)[first:], (mean + spread)[first:]
                ax.fill_between(x, low, high, color=color, alpha=0.15, linewidth=0)
            if first:
                self.base_lines_[measure] = ax.axhline(mean[0], color=color, ls="--", lw=1)
        if first and "base" not in ax.get_legend_handles_labels()[1]:
            ax.plot([], [], color="grey", ls="--", lw=1, label="base")
        self._label_costs(first)
        ax.set_ylabel(f"Mean of {len(sweep.splits)} splits")
        if legend:
            ax.legend()
        return self

    def _label_costs(self, first: int) -> None:
        names, costs = self.sweep.names[first:], self.sweep.costs
        title, ticks = names[0].partition("=")[0], [name.partition("=")[2] for name in names]
        is_float = all(isinstance(cost, float) for cost in costs)
        if title == "cost" and is_float and set(costs) <= set(_PAPER_COSTS):
            self.ax_.set_xticks(range(len(costs)), [f"{1 / cost:.1f}" for cost in costs])
            self.ax_.set_xlabel("Cost of the negative class, with 1 for the positive (1 / cost)")
            return
        slanted = {"rotation": 30, "ha": "right"} if sum(map(len, ticks)) > 50 else {}
        self.ax_.set_xticks(range(len(costs)), [literal(tick) for tick in ticks], **slanted)
        self.ax_.set_xlabel(literal(title))
