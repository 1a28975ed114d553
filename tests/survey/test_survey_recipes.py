"""The recipes in examples/survey run as scripts, and the page about them is in step."""

import importlib
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from tables import CONTAINERS, mixed

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "examples" / "survey"
SCRIPTS = sorted({path.stem for path in FOLDER.glob("*.py")} - {"recipe_kit", "make_table"})


@pytest.fixture(autouse=True)
def _as_scripts(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", ["script", "--splits", "1"])


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_recipe_beats_chance_on_raw_data(script, monkeypatch):
    results = []
    monkeypatch.setattr("recipe_kit.print", results.append, raising=False)
    methods = runpy.run_path(FOLDER / f"{script}.py", run_name="__main__")["METHODS"]
    (result,) = results
    assert result.names[1:] == list(methods)
    assert (result.errors, result.warnings) == ({}, {})
    assert min(result.mean("balanced_accuracy").values()) > 0.5


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=list(CONTAINERS))
def test_every_container_and_kind_of_gap_gives_one_table(container):
    kit, columns = importlib.import_module("recipe_kit"), mixed()[0]
    table = kit.plain(container(columns)).set_axis(list(columns), axis=1)
    expected = pd.DataFrame(columns).astype({"ward": object, "smokes": object})
    assert table.select_dtypes("category").columns.tolist() == ["ward", "smokes"]
    assert_array_equal(table.astype(object).fillna("gap"), expected.astype(object).fillna("gap"))


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("samplers", "SMOTE"),
        ("samplers", "Budget-sensitive sampling"),
        ("brute", "In the style of Brute"),
        ("ripper", "RIPPER"),
    ],
)
def test_a_recipe_takes_any_table_and_a_row_of_gaps(script, name):
    model = clone(importlib.import_module(script).METHODS[name])
    model.set_params(**{key: 0 for key in model.get_params() if key.endswith("random_state")})
    columns, y = mixed()
    answers = []
    for kind in ("pandas nullable", "polars", "numpy"):
        X, gaps = (CONTAINERS[kind](one) for one in (columns, {key: [None] for key in columns}))
        answers.append([*model.fit(X, y).predict(X), *model.predict(gaps)])
    assert answers[0] == answers[1] == answers[2]
    assert np.mean(answers[0][:-1] == y) > np.mean(y == "well")


def test_a_recipe_names_a_wrong_positive_class():
    with pytest.raises(ValueError, match=r"pos_label is 'ill'.*\['sick', 'well'\]"):
        importlib.import_module("brute").BruteStyle(pos_label="ill").fit(
            [[0], [1]], ["sick", "well"]
        )


def test_brute_finds_a_planted_rule():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(["p", "q"], 200) for name in "abcde"})
    y = np.where((X["a"] == "p") & (X["c"] == "q") & (X["d"] == "p"), "flaw", "sound")
    ((rule, _),) = importlib.import_module("brute").BruteStyle().fit(X, y).rules_
    assert rule == [("a", "==", "p"), ("c", "==", "q"), ("d", "==", "p")]


def test_boundary_alignment_moves_the_boundary_away_from_the_positives():
    rng, y = np.random.default_rng(0), np.arange(1000) % 10 == 0
    X = rng.normal(size=(1000, 2)) + 1.2 * y[:, None]
    kind = importlib.import_module("boundary_alignment").BoundaryAlignmentStyle
    plain, aligned = (kind(n).fit(X[:400], y[:400]).predict(X[400:]) for n in (0, 1))
    assert aligned[y[400:]].mean() > plain[y[400:]].mean()


def test_the_genetic_search_climbs():
    model = importlib.import_module("genetic").GeneticMultistrategyStyle(20, 30)
    assert model.evolve(np.mean, 20, np.random.default_rng(0)).mean() > 0.8  # chance gives 0.7


def test_the_table_is_that_of_the_page(tmp_path, monkeypatch, capsys):
    table = importlib.import_module("make_table")
    page = (ROOT / "docs" / "survey.md").read_text(encoding="utf-8")
    methods = {name: m for section in table.SECTIONS.values() for name, m in section.items()}
    assert all(recipe.METHODS.keys() <= methods.keys() for recipe in table.RECIPES)
    assert sorted(recipe.__name__ for recipe in table.RECIPES) == SCRIPTS
    assert [name for name, m in methods.items() if table.row_start(name, m) not in page] == []
    assert "nan / nan" not in page  # a method that failed

    options = ["--data-home", str(tmp_path), "--methods", "SHRINK"]
    monkeypatch.setattr(sys, "argv", ["script", *options])
    table.main()
    printed = capsys.readouterr()
    assert "Sick is left out" in printed.err
    assert printed.out.splitlines()[-1].count(" / ") == 6
    assert printed.out.splitlines()[-1] in page
