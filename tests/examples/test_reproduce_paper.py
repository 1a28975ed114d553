"""examples/reproduce_paper.py at small size."""

import importlib.util
import io
import re
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import ShuffleSplit, cross_val_score

from csboost import AdaC2Classifier, C45Classifier, CostSearchCV, HPWRClassifier, datasets
from csboost.model_selection import compare

_spec = importlib.util.spec_from_file_location(
    "reproduce_paper", Path(__file__).parents[2] / "examples" / "reproduce_paper.py"
)
script = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(script)
script.INNER_COSTS = [1.25, 2.5]  # nine would take too long


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    options = ["--sets", "Hepatitis", "Sick", "--splits", "1", "--jobs", "1", "--inner", "--exact"]
    with redirect_stdout(io.StringIO()) as output:
        script.main([*options, "--data-home", str(folder), "--figures", str(folder / "figures")])
    return output.getvalue(), folder


def test_prints_both_tables_and_draws(small_run):
    output, folder = small_run
    assert "Sick is left out" in output
    assert re.findall(r"^Hepatitis, (\S+)", output, re.M) == ["C4.5", "HPWR"] * 2
    assert [output.count(f"\n  {title} ") for title in ("G", "F, inner", "F, exact")] == [2] * 3
    assert [path.name for path in folder.rglob("*.*")] == ["fig3_hepatitis.png"]
    assert (folder / "figures" / "fig3_hepatitis.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore:.*(same answer|stopped after one round):UserWarning")
def test_the_figures_are_those_of_the_raw_table(small_run):
    X, y = datasets.load_hepatitis(return_X_y=True, as_frame=True)
    cv, scorer = (
        ShuffleSplit(1, test_size=0.2, random_state=0),
        make_scorer(f1_score, pos_label="DIE"),
    )

    def f(model):
        return f"{100 * cross_val_score(model, X, y, cv=cv, scoring=scorer).mean():.1f}"

    block = small_run[0].split("Hepatitis, ")[2]
    costs, scores = (re.findall(r"(\S+) \((\S+)\)", line) for line in block.splitlines()[1:3])
    assert scores[0] == (f(HPWRClassifier()), "56.45")
    booster = AdaC2Classifier(HPWRClassifier(), cost=1 / float(costs[1][0].removeprefix("1:")))
    assert scores[3] == (f(booster), "65.19")
    inner = re.search(r"F, inner(.*)", small_run[0])[1].split()
    assert inner[1] == f(CostSearchCV(AdaC2Classifier(), costs=script.INNER_COSTS, cv=3))


@pytest.mark.parametrize(
    ("gains", "text"),
    [([0.1, 0.12, 0.08], "60.0*"), ([0.3, -0.2, 0.2], "60.0"), ([-0.1, -0.12, -0.08], "40.0")],
)
def test_a_star_marks_a_significant_gain(gains, text):
    base = np.array([0.4, 0.5, 0.6])
    cells = [script.Cell("", {"f_measure": scores}) for scores in (base + gains, base)]
    assert script.starred(*cells, "f_measure") == text


def test_both_tests_are_those_of_compare():
    X, y = datasets.load_hepatitis(return_X_y=True)
    result = compare([C45Classifier(), HPWRClassifier()], X, y)
    seen = set()
    for gain in np.linspace(0, 0.4, 41):
        base, noise = result.scores["recall"]
        scores = np.array([base, noise - noise.mean() + base.mean() + gain])
        cells = [script.Cell("", {"recall": row}) for row in scores[::-1]]
        moved = replace(result, scores={"recall": scores})
        verdicts = tuple(script.beats(*cells, "recall", flag) for flag in (False, True))
        for flag, verdict in zip((False, True), verdicts, strict=True):
            assert verdict == (moved.p_values("recall", corrected=flag)["HPWR"] < 0.05)
        seen.add(verdicts)
    assert seen == {(False, False), (True, False), (True, True)}


def test_the_tally_follows_from_the_table(small_run):
    table, tally = small_run[0].split("Over all those rows")

    def figures(title, text):
        lines = re.findall(rf"^{title}  (.*)", text, re.M)
        return np.array([re.sub(r"\(.*?\)", "", line).split() for line in lines], float)

    f, inner = figures("  F", table), figures("  F, inner", table)
    for title, ours in (("Mean gain in F", f[:, 1:]), ("Mean gain in F, inner", inner)):
        # Three roundings to one decimal lie between the two.
        assert figures(title, tally)[0] == pytest.approx((ours - f[:, :1]).mean(axis=0), abs=0.15)
    wins = (f == f.max(axis=1, keepdims=True)).sum(axis=0)
    assert figures("Best of its row", tally)[0].tolist() == wins[1:].tolist()


@pytest.mark.parametrize(("options", "allowed"), [([], False), (["--download"], True)])
def test_downloads_only_when_asked(monkeypatch, options, allowed):
    calls = []

    def fetch(data_home, download_if_missing):
        calls.append(download_if_missing)
        raise OSError("no connection")

    monkeypatch.setattr(datasets, "fetch_sick_euthyroid", fetch)
    with pytest.raises(SystemExit, match="no connection"):
        script.main(["--sets", "Sick", *options])
    assert calls == [allowed]


def test_the_page_is_in_step_with_the_script_and_the_paper():
    page = (Path(__file__).parents[2] / "docs" / "paper.md").read_text(encoding="utf-8")
    table = page.split("## Table 4")[1].split("## By G-mean")[0]
    printed = [cell for row in list(script.published().values())[1:] for cell in row if cell]
    assert re.findall(r"\(([\d:.]+)\)", table) == printed

    data = script.load(["Hepatitis"], None, False)["Hepatitis"]
    for learner in script.LEARNERS:
        jobs = (script.Job("Hepatitis", learner, method) for method in ("Base", "AdaBoost"))
        cells = [script.best_cell(script.run(job, data, 10, 0)[1], "f_measure") for job in jobs]
        line = table.split(f"Hepatitis, {learner}")[1].splitlines()[1].replace("\\", "")
        ours = [script.starred(cell, cells[0], "f_measure") for cell in cells]
        assert re.findall(r"(\S+) \(", line)[:2] == ours
