"""Runs the manual's examples. As a script, it rewrites their printed outputs and their pictures.

python tests/support/manual.py [PAGE ...]

A `text` block right after a `python` block is its output, and an image after that is its figure.
"""

import io
import os
import re
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("MPLBACKEND", "Agg")

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?"
    r"(?:\n!\[[^\]]*\]\((?P<image>[^)]+)\))?",
    re.MULTILINE | re.DOTALL,
)
PAGES = [
    page
    for page in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")))
    if EXAMPLE.search(page.read_text(encoding="utf-8"))
]


def run_examples(page):
    """Yields each example's match and what it printed. Those of a page share their names."""
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        # Padded, so that a traceback gives the line of the page.
        padding = "\n" * text.count("\n", 0, example.start("code"))
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(padding + example["code"], str(page), "exec"), namespace)
        yield example, "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())


def refresh(page):
    import matplotlib.pyplot as plt

    text, pieces, end = page.read_text(encoding="utf-8"), [], 0
    with TemporaryDirectory() as folder, chdir(folder):
        for example, printed in run_examples(page):
            if example["output"] is not None:
                pieces += [text[end : example.start("output")], printed]
                end = example.end("output")
            if example["image"]:
                plt.gcf().savefig(page.parent / example["image"], dpi=90, bbox_inches="tight")
            plt.close("all")
    page.write_text("".join(pieces) + text[end:], encoding="utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
