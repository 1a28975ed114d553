"""A page as HTML that needs nothing else: no script, no font and no other file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from csboost._pages.blocks import Bullets, Heading, Headline, PageTable, Text
from csboost._pages.charts import Charts
from csboost._utils.text import one_line

Block = Heading | Text | Bullets | Headline | PageTable | Charts


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    blocks: Sequence[Block]

    def to_html(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write the whole document, or return it if there is no path."""
        text = self._render(is_document=True)
        if path is None:
            return text
        Path(path).write_text(text, encoding="utf-8")
        return None

    def fragment(self) -> str:
        """The page for a cell of a notebook."""
        return self._render(is_document=False)

    def _render(self, is_document: bool) -> str:
        can_draw = find_spec("matplotlib") is not None
        return _template().render(page=self, is_document=is_document, can_draw=can_draw)


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("csboost._pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["one_line"] = one_line
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html")
