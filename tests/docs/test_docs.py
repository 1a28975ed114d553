"""The Python in the README, the manual and the docstrings runs as written."""

import doctest
import importlib
import inspect
import os
import re
from pathlib import Path

import pytest

import csboost

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]
MODULES = [
    ".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for source in sorted(ROOT.glob("csboost/**/*.py"))
    if ">>> " in source.read_text(encoding="utf-8")
]

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    importlib.import_module("matplotlib.pyplot").close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Padded, so that a traceback gives the line of the page.
        padding = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(padding + block[1], str(page), "exec"), namespace)


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+)\.md", (ROOT / "README.md").read_text("utf-8")))
    assert {page.stem for page in ROOT.glob("docs/*.md")} - linked == {"index"}


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    module = importlib.import_module(name)
    assert not doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE).failed


@pytest.mark.parametrize(
    "name", [name for name in csboost.__all__ if inspect.isclass(getattr(csboost, name))]
)
def test_every_parameter_is_documented(name):
    estimator = getattr(csboost, name)
    for parameter in inspect.signature(estimator).parameters:
        assert re.search(rf"^(\w+, )*{parameter}(, \w+)* :", inspect.getdoc(estimator), re.M)
