"""One row's score, built up column by column."""

from typing import Any, Self

import numpy as np
from scipy.special import expit

from csboost._costs.forms import OUTCOME_COSTS
from csboost._pages import literal
from csboost._utils.params import check_integer
from csboost.inspection._explain import explain
from csboost.inspection._explanation import LOG_ODDS, Explanation
from csboost.plot._canvas import Display

_FOR, _AGAINST = "C3", "C0"


class ExplanationDisplay(Display):
    """A waterfall from the baseline to one row's score, largest contribution first.

    Parameters
    ----------
    explanation : result of `csboost.inspection.explain`

    Attributes
    ----------
    bars_ : BarContainer
    ax_, figure_
    """

    def __init__(self, explanation: Explanation) -> None:
        if not isinstance(explanation, Explanation):
            raise TypeError(
                f"explanation must be the result of explain; got {type(explanation).__name__}."
            )
        self.explanation = explanation

    @classmethod
    def from_explanation(cls, explanation: Explanation, *, ax: Any = None, **options: Any) -> Self:
        """Draw the result of `explain`. The options are those of `plot`."""
        return cls(explanation).plot(ax, **options)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, label: Any = None, ax: Any = None, **options: Any
    ) -> Self:
        """Explain X, and draw one row of it.

        The options are those of `plot`, and the `method` and costs of `explain`. `label=None` is
        the positive of two classes (a tree's rarer), else the row's best class.
        """
        for_explain = options.keys() & {"method", "cost", *OUTCOME_COSTS}
        explanation = explain(estimator, X, **{name: options.pop(name) for name in for_explain})
        if label is None and len(explanation.classes) == 2:
            label = explanation._pos_label
        return cls(explanation if label is None else explanation.toward(label)).plot(ax, **options)

    def plot(self, ax: Any = None, *, row: int = 0, max_columns: int = 10) -> Self:
        """Draw the row at position `row`, with one bar for all but the `max_columns` largest."""
        check_integer("max_columns", max_columns, 1)
        explanation = self.explanation
        n_rows = len(explanation.scores)
        check_integer("row", row, -n_rows, n_rows - 1)
        if explanation.label is None:
            best = explanation.scores[row].argmax()
            explanation = explanation.toward(explanation.classes.tolist()[best])
        reasons = explanation.reasons(row)
        if len(reasons) > max_columns + 1:
            rest = [part for _, part in reasons[max_columns:]]
            reasons[max_columns:] = [(f"{len(rest)} other columns", sum(rest))]
        parts = np.array([part for _, part in reasons])
        baseline, score = explanation.baseline, explanation.scores[row]
        starts = baseline + np.cumsum(parts) - parts

        ax = self._axes(ax, (7, 1.6 + 0.3 * len(parts)))
        colors = [_FOR if part > 0 else _AGAINST for part in parts]
        self.bars_ = ax.barh(range(len(parts)), parts, 0.65, starts, color=colors)
        texts, backing = [f"{part:+.2g}" for part in parts], {"color": "white", "pad": 0.5}
        ax.bar_label(self.bars_, texts, padding=3, fontsize="small", bbox=backing)
        threshold = explanation.threshold
        marks = {
            "baseline": (baseline, {"color": "grey", "linestyle": ":"}),
            "threshold": (threshold[row] if np.ndim(threshold) else threshold, {"color": "C2"}),
            "score": (score, {"color": "black", "linestyle": "--"}),
        }
        is_log_odds = explanation.scale == LOG_ODDS and len(explanation.classes) == 2
        lines = []
        for name, (x, style) in marks.items():
            if x is not None and np.isfinite(x):
                text = f"{name} {x:.3g}" + (f"\n(p = {100 * expit(x):.3g}%)" if is_log_odds else "")
                lines.append(ax.axvline(x, linewidth=1, zorder=0, label=text, **style))
        ax.set_yticks(range(len(parts)), [literal(text, 44) for text, _ in reasons])
        ax.set_ylim(max(len(parts), 1) - 0.4, -0.6)
        ax.use_sticky_edges = False
        ax.margins(x=0.14)
        ax.set_xlabel(f"{explanation.scale.capitalize()} for {literal(explanation.label)}")
        # Flush right, as long names leave the axes narrower than the legend.
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
        ax.legend(handles=lines, ncols=3, frameon=False, columnspacing=1.2, **place)
        return self
