"""The blocks of text and figures on a page. Every string in them is plain text, never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from csboost._utils.text import one_line


@dataclass(frozen=True)
class Figure:
    """A value as it is written, with its interval or another detail in small print below it."""

    text: str
    detail: str = ""
    is_marked: bool = False  # in the colour of an alert

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    """A paragraph. "lead" is larger and "note" smaller; "good" and "alert" are coloured boxes."""

    text: str
    style: Literal["plain", "lead", "note", "good", "alert"] = "plain"


@dataclass(frozen=True)
class Bullets:
    """An item is a text, or a term in bold and the text that follows it."""

    items: Sequence[str | tuple[str, str]]


@dataclass(frozen=True)
class Headline:
    """The few figures that matter most, each in a box with its label."""

    figures: Sequence[tuple[str, Figure]]


@dataclass(frozen=True)
class PageTable:
    """The first `n_text_columns` are aligned left and may wrap. The others hold numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str | Figure]]
    n_text_columns: int = 1

    def without_details(self) -> "PageTable":
        rows = [[cell if isinstance(cell, str) else cell.text for cell in row] for row in self.rows]
        return PageTable(self.headings, rows, self.n_text_columns)

    def __str__(self) -> str:
        """The table for a terminal."""
        rows = [[one_line(cell) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = []
        for row in rows:
            cells = [
                cell.ljust(width) if k < self.n_text_columns else cell.rjust(width)
                for k, (cell, width) in enumerate(zip(row, widths, strict=True))
            ]
            lines.append("  ".join(cells).rstrip())
        return "\n".join(lines)
