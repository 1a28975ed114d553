"""The shared page: it stands alone, keeps users' text as text, and writes numbers plainly."""

import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from html_pages import ParsedPage

from csboost._pages import (
    Bullets,
    Chart,
    Charts,
    Figure,
    Heading,
    Headline,
    Page,
    PageTable,
    Text,
    amount_figure,
    literal,
    share_figure,
)
from csboost._utils.intervals import Estimate

NAME = '</td><script>"é" 東京 $a$ {{ 1 }}</script>&amp;\n'
SHOWN = NAME[:-1] + "\\n"
FIGURE = Figure(NAME, NAME, is_marked=True)
PAGE = Page(
    NAME,
    NAME,
    [
        Heading(NAME),
        Text(NAME, "alert"),
        Bullets([NAME, (NAME, NAME)]),
        Headline([(NAME, FIGURE)]),
        PageTable([NAME, NAME], [[NAME, FIGURE]]),
        Charts([Chart(NAME, NAME, lambda ax: ax.set_xlabel(literal(NAME)))]),
    ],
)


def test_users_text_stays_text_in_every_block(tmp_path):
    PAGE.to_html(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert html == PAGE.to_html()
    for page, n_places in ((ParsedPage(html), 18), (ParsedPage(PAGE.fragment()), 17)):
        assert page.stands_alone
        assert page.text.count(SHOWN) == n_places
        assert SHOWN in ElementTree.fromstring(page.charts[0]).itertext()


def test_without_matplotlib_the_page_keeps_its_tables(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    page = ParsedPage(PAGE.to_html())
    assert "need matplotlib" in page.text
    assert "table" in page.tags


def test_a_table_prints():
    table = PageTable(["Site", "Saved"], [["north\n", Figure("5", "1 to 9")], ["x", "12"]])
    assert str(table).splitlines() == [
        "Site          Saved",
        "north\\n  5 (1 to 9)",
        "x                12",
    ]


@pytest.mark.parametrize(
    ("figure", "text"),
    [
        (amount_figure(Estimate(1234.5, -0.2, 20_000), "$"), "$1,234 ($0 to $20,000)"),
        (amount_figure(-12.5, "EUR"), "-12.50 EUR"),
        (amount_figure(-1500, "£"), "-£1,500"),
        (amount_figure(Estimate(0.01234, np.nan, np.nan)), "0.0123"),
        (amount_figure(np.nan), "n/a"),
        (share_figure(Estimate(0.00021, 0.0001, 0.0004)), "0.021% (0.010% to 0.040%)"),
        (share_figure(0.5), "50.0%"),
    ],
)
def test_numbers(figure, text):
    assert str(figure) == text
