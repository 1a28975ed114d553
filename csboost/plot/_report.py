"""The pictures of a report, each as a display of its own."""

from collections.abc import Callable
from inspect import signature
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from csboost._pages import literal
from csboost.inspection import Report, report
from csboost.inspection._report import pictures
from csboost.plot._canvas import Display, line_style

_SHARED = """

    Parameters
    ----------
    report : result of `csboost.inspection.report`

    Attributes
    ----------
    line_ : Line2D
        The model's curve.
    ax_, figure_
    """


class _ReportDisplay(Display):
    _draw: ClassVar[Callable[..., Any]]

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__doc__ = f"{cls.__doc__}{_SHARED}"

    def __init__(self, report: Report) -> None:
        if not isinstance(report, Report):
            raise TypeError(f"report must be the result of report; got {type(report).__name__}.")
        self.report = report

    @classmethod
    def from_report(cls, report: Report, *, ax: Any = None, **options: Any) -> Self:
        """Draw the result of `report`. The options are those of `plot`."""
        return cls(report).plot(ax, **options)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike, *, ax: Any = None, **options: Any
    ) -> Self:
        """Report on held-out rows, and draw. The options are those of `report` and of `plot`."""
        names = options.keys() & signature(report).parameters
        found = report(estimator, X, y, **{name: options.pop(name) for name in names})
        return cls(found).plot(ax, **options)

    def plot(self, ax: Any = None, *, name: Any = "Model", **options: Any) -> Self:
        """Draw the curve, as `name` in the legend. The options are matplotlib's, for its line."""
        style = line_style({"label": literal(name)}, options)
        self.line_ = type(self)._draw(self._axes(ax), self.report, style)
        return self


class MoneyCurveDisplay(_ReportDisplay):
    """The money saved against the number of cases flagged, with the operating point marked."""

    _draw = pictures.draw_money


class CumulativeGainsDisplay(_ReportDisplay):
    """A gains chart: the share of positives caught against the share of cases flagged."""

    _draw = pictures.draw_gains


class DecisionCurveDisplay(_ReportDisplay):
    """Net benefit against the threshold probability (Vickers and Elkin 2006)."""

    _draw = pictures.draw_net_benefit


class CalibrationCurveDisplay(_ReportDisplay):
    """Observed against predicted probability with intervals, on log scales that show rare ones."""

    _draw = pictures.draw_calibration
