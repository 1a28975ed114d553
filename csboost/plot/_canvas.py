"""What every display needs of matplotlib, which is imported only to draw."""

from typing import Any


class Display:
    """After `plot`, `ax_` and `figure_` are what it drew on."""

    ax_: Any
    figure_: Any

    def _axes(self, ax: Any, figsize: tuple[float, float] | None = None) -> Any:
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError(
                    f'{type(self).__name__} needs matplotlib: pip install "csboost[plot]"'
                ) from error
            _, ax = plt.subplots(figsize=figsize, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def line_style(defaults: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Our style with the user's options over it, by whichever name, such as `c` or `color`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return normalize_kwargs(defaults, Line2D) | normalize_kwargs(options, Line2D)
