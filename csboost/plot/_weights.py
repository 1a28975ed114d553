"""Where a booster's weight lies, round by round (Sun et al. 2007, section 5)."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from csboost._pages import literal
from csboost._utils.wrappers import unwrap
from csboost.plot._canvas import Display, line_style

# A class has a colour, and its mistakes are dashed.
_STYLES = {"TP": ("C3", "-"), "FN": ("C3", "--"), "TN": ("C0", "-"), "FP": ("C0", "--")}


class WeightHistoryDisplay(Display):
    """The share of each round's weight on true and false positives and negatives.

    Parameters
    ----------
    history : dict
        A booster's `history_`, with "TP", "FP", "TN" and "FN".
    pos_label : label, default=None
        Named on the axis.

    Attributes
    ----------
    lines_ : dict from "TP", "FN", "TN" and "FP" to Line2D
    ax_, figure_
    """

    def __init__(self, history: Mapping[str, ArrayLike], *, pos_label: Any = None) -> None:
        self.history = history
        self.pos_label = pos_label

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **line_options: Any) -> Self:
        """Draw the `history_` of a fitted booster, which may end a pipeline or win a search."""
        booster, _ = unwrap(estimator)
        history = getattr(booster, "history_", {})
        if not set(_STYLES) <= set(history):
            raise TypeError(
                f"{type(booster).__name__} has no history_ of the weight on TP, FP, TN and FN."
            )
        return cls(history, pos_label=booster.pos_label_).plot(ax, **line_options)

    def plot(self, ax: Any = None, **line_options: Any) -> Self:
        """Draw on `ax`, or on a new figure. The options go to `Axes.plot`."""
        ax = self._axes(ax)
        self.lines_ = {}
        for cell, (color, dashes) in _STYLES.items():
            shares = np.asarray(self.history[cell])
            marker = "o" if len(shares) <= 30 else ""
            style = {"color": color, "linestyle": dashes, "marker": marker, "markersize": 3}
            style = line_style(style | {"label": cell}, line_options)
            (self.lines_[cell],) = ax.plot(np.arange(1, len(shares) + 1), shares, **style)
        positive = "" if self.pos_label is None else f" (positive: {literal(self.pos_label)})"
        ax.set(xlabel="Round", ylabel=f"Share of the weight{positive}", ylim=(0, 1))
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        ax.legend(ncols=2)
        return self
