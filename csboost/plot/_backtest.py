"""The models of a backtest, period by period."""

from typing import Any, Self

from numpy.typing import ArrayLike

from csboost.model_selection import Backtest, backtest
from csboost.model_selection._backtest.page import draw_periods
from csboost.plot._canvas import Display


class BacktestDisplay(Display):
    """A line for each model, with a point for each period.

    Parameters
    ----------
    result : result of `csboost.model_selection.backtest`

    Attributes
    ----------
    lines_ : dict from name to Line2D
    ax_, figure_
    """

    def __init__(self, result: Backtest) -> None:
        if not isinstance(result, Backtest):
            raise TypeError(f"result must come from backtest; got {type(result).__name__}.")
        self.result = result

    @classmethod
    def from_backtest(cls, result: Backtest, *, ax: Any = None, **options: Any) -> Self:
        """Draw the result of `backtest`. The options are those of `plot`."""
        return cls(result).plot(ax, **options)

    @classmethod
    def from_estimators(
        cls, models: Any, X: Any, y: ArrayLike, *, ax: Any = None, **backtest_options: Any
    ) -> Self:
        """Run `backtest`, which gets the other options, and draw it."""
        return cls(backtest(models, X, y, **backtest_options)).plot(ax)

    def plot(self, ax: Any = None, *, measure: str | None = None, cumulative: bool = False) -> Self:
        """Draw the models.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
        measure : str, default=None
            None is "money_saved", or "recall" if there are no costs.
        cumulative : bool, default=False
            Draw the running total, of money or of cases flagged.
        """
        measure = measure or self.result.default_measure
        if cumulative and measure not in ("money_saved", "cost", "flagged"):
            raise ValueError(f"{measure!r} is a rate, so it has no running total.")
        self.lines_ = draw_periods(self._axes(ax), self.result, measure, cumulative)
        return self
