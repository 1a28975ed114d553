"""The one HTML page that reports, backtests and monitoring fill with blocks of their own."""

from csboost._pages.blocks import Bullets, Figure, Heading, Headline, PageTable, Text
from csboost._pages.charts import Chart, Charts, amount_axis, literal, percent_axis
from csboost._pages.numbers import amount_figure, count_text, ratio_figure, share_figure
from csboost._pages.page import Block, Page

__all__ = [
    "Block",
    "Bullets",
    "Chart",
    "Charts",
    "Figure",
    "Heading",
    "Headline",
    "Page",
    "PageTable",
    "Text",
    "amount_axis",
    "amount_figure",
    "count_text",
    "literal",
    "percent_axis",
    "ratio_figure",
    "share_figure",
]
