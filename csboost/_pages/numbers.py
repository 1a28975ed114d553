"""How counts, money, shares and ratios are written, alone or with an interval."""

from collections.abc import Callable

import numpy as np

from csboost._pages.blocks import Figure
from csboost._utils.intervals import Estimate


def count_text(count: float) -> str:
    return f"{count:,.0f}"


def amount_figure(amount: float | Estimate, currency: str | None = None) -> Figure:
    """In whole units, or to three digits. A symbol stands before it, a word like EUR after."""
    decimals = _decimals(_largest(amount), 3)
    if not isinstance(amount, Estimate) and round(amount, decimals) % 1 == 0:
        decimals = 0
    if currency and decimals == 1:
        decimals = 2

    is_word = currency is not None and currency[-1:].isalpha()
    symbol = "" if is_word or currency is None else currency

    def write(number: float) -> str:
        number = round(number, decimals)
        sign, digits = "-" if number < 0 else "", f"{abs(number):,.{decimals}f}"
        return f"{sign}{symbol}{digits}"

    figure = _figure(amount, write)
    return Figure(f"{figure.text} {currency}", figure.detail) if is_word else figure


def share_figure(share: float | Estimate) -> Figure:
    decimals = max(_decimals(100 * _largest(share), 2), 1)
    return _figure(share, lambda number: f"{round(number, decimals + 2) + 0.0:.{decimals}%}")


def ratio_figure(ratio: float | Estimate, decimals: int = 2) -> Figure:
    return _figure(ratio, lambda number: f"{round(number, decimals) + 0.0:,.{decimals}f}")


def _figure(figure: float | Estimate, write: Callable[[float], str]) -> Figure:
    value, low, high = figure if isinstance(figure, Estimate) else (figure, np.nan, np.nan)
    if np.isnan(value):
        return Figure("n/a")
    return Figure(write(value), f"{write(low)} to {write(high)}" if low < high else "")


def _largest(figure: float | Estimate) -> float:
    sizes = np.abs(np.atleast_1d(np.asarray(figure, float)))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def _decimals(size: float, n_digits: int) -> int:
    """How many give a number of this size so many digits."""
    return int(np.clip(n_digits - 1 - np.floor(np.log10(size)), 0, 12)) if size else 0
