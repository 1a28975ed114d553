"""The Python in the README, the manual and the docstrings runs, and prints what they show."""

import doctest
import importlib
import inspect
import re

import pytest
from manual import PAGES, ROOT, run_examples

import csboost

PUBLIC_MODULES = ["csboost"] + [
    f"csboost.{path.parent.name}" for path in sorted(ROOT.glob("csboost/[a-z]*/__init__.py"))
]
MODULES = [
    ".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for source in sorted(ROOT.glob("csboost/**/*.py"))
    if ">>> " in source.read_text(encoding="utf-8")
]


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    importlib.import_module("matplotlib.pyplot").close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    for example, printed in run_examples(page):
        if example["output"] is None:
            continue
        # Words are compared, since pandas changes its spacing from version to version.
        assert printed.split() == example["output"].split(), (
            f"{page.name} shows another output for\n{example['code']}"
            "If the new one is right, run `python tests/support/manual.py` and reread the page."
        )


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_the_api_page_lists_every_public_name(name):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    section = page.split(f"\n## `{name}`\n")[1].split("\n## ")[0]
    listed = set(re.findall(r"^\| `(\w+)` \|", section, re.M))
    assert listed == set(importlib.import_module(name).__all__) - {"__version__"}


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+)\.md", (ROOT / "README.md").read_text("utf-8")))
    assert {page.stem for page in ROOT.glob("docs/*.md")} - linked == {"index"}


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    module = importlib.import_module(name)
    assert not doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE).failed


@pytest.mark.parametrize(
    "name", [name for name in csboost.__all__ if hasattr(getattr(csboost, name), "fit")]
)
def test_every_parameter_is_documented(name):
    estimator = getattr(csboost, name)
    for parameter in inspect.signature(estimator).parameters:
        assert re.search(rf"^(\w+, )*{parameter}(, \w+)* :", inspect.getdoc(estimator), re.M)
