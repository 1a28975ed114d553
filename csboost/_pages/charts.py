"""Charts for a page. Each is drawn on matplotlib axes, so that a display can share the drawing."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np

from csboost._utils.text import one_line

# The browser sets the text, so any script shows. A fixed salt makes the file repeatable.
_SVG_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "csboost"}


@dataclass(frozen=True)
class Chart:
    """`draw` takes the axes. Users' text that it writes must pass through `literal`."""

    title: str
    caption: str
    draw: Callable[[Any], object]
    size: tuple[float, float] = (4.8, 3.4)  # in inches; it must stay legible 340 pixels wide

    def source(self) -> str:
        """The chart as SVG, in a data URL."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        image = BytesIO()
        with rc_context(_SVG_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure(self.size, layout="constrained")
            ax = figure.subplots()
            ax.spines[["top", "right"]].set_visible(False)
            self.draw(ax)
            figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"


@dataclass(frozen=True)
class Charts:
    """Side by side where the window is wide enough."""

    charts: Sequence[Chart]
    n_columns: int = 2


def literal(value: Any, limit: int = 60) -> str:
    """Text that matplotlib shows as it is: not as maths, and not hidden from a legend."""
    text = one_line(value)
    if len(text) > limit:  # from the middle, since long names tend to differ at an end
        text = f"{text[: limit // 2]}…{text[len(text) - (limit - 1) // 2 :]}"
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def amount_axis(axis: Any) -> None:
    """Label the ticks as 1,200,000."""
    axis.set_major_formatter(lambda value, _: f"{value + 0.0:,.12g}")


def percent_axis(axis: Any) -> None:
    """Label the ticks as 0.5%. Call it once the scale and the limits are set."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axis.set_major_formatter(
        lambda value, _: np.format_float_positional(100 * value + 0.0, 9, trim="-") + "%"
    )
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_minor_formatter(NullFormatter())
