"""The reference needs nothing but Python, and its README is true to it."""

import ast
import doctest
import sys
from pathlib import Path

import pytest

from csboost import reference as ref

FOLDER = Path(ref.__file__).parent


@pytest.mark.parametrize(
    "path", sorted(p.relative_to(FOLDER) for p in FOLDER.rglob("*.py")), ids=str
)
def test_imports_only_itself_and_the_standard_library(path):
    modules = []
    for node in ast.walk(ast.parse((FOLDER / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level <= len(path.parts), "reaches up into csboost"
            modules += [] if node.level else [node.module]
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names


def test_readme():
    readme = FOLDER / "README.md"
    failed, attempted = doctest.testfile(str(readme), module_relative=False, encoding="utf-8")
    assert attempted
    assert not failed
    text = readme.read_text(encoding="utf-8")
    assert [name for name in ref.__all__ if f"`{name}`" not in text] == []
