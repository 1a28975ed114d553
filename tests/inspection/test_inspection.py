"""export_text, export_graphviz and explain."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import csboost
from csboost import AdaBoostClassifier, AdaC2Classifier, C45Classifier, CostSearchCV
from csboost.datasets import load_hepatitis
from csboost.inspection import explain, export_graphviz, export_text

HOSTILE = [
    'say "no"',
    "back\\slash\\N",
    "a\nb\x1b[0m",
    "<b>&amp;</b>",
    '"]; x -> y; //',
    "é|{日}\\",
]
SHOWN = [text.replace("\n", "\\n").replace("\x1b", "\\x1b") for text in HOSTILE]


def ward():
    """Eight wet rows are well. Of the dry, two that are cold are well and six that are hot sick."""
    X = pd.DataFrame(
        {"skin": ["wet"] * 8 + ["dry"] * 8, "heat": [39.5] * 8 + [36.6] * 2 + [39.5] * 6}
    )
    return X, np.array(["well"] * 10 + ["sick"] * 6)


def messy(n_classes, n_rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    kind = rng.integers(0, 6, n_rows)
    signal = X["a"] + X["b"] * X["c"] + kind % 3 + rng.normal(0, 0.5, n_rows)
    y = np.digitize(signal, np.quantile(signal, [0.7] if n_classes == 2 else [0.4, 0.7, 0.9]))
    X["kind"] = np.array(list("uvwxyz"))[kind]
    return X.mask(rng.random(X.shape) < 0.2).assign(constant=1.0), y


@pytest.fixture(scope="module")
def deep():
    X = np.arange(33000.0)[:, None]
    tree = C45Classifier(prune=False).fit(X, np.arange(len(X)) // 30 % 2)
    assert tree.get_depth() > 1000
    return X, tree


def hostile_tree():
    X = pd.DataFrame({HOSTILE[4]: np.repeat(HOSTILE, 3)})
    return C45Classifier(prune=False).fit(X, X[HOSTILE[4]])


def test_text():
    tree = C45Classifier().fit(*ward())
    assert export_text(tree).splitlines() == [
        "skin = dry",
        "|   heat <= 36.6: well (2)",
        "|   heat > 36.6: sick (6)",
        "skin = wet: well (8)",
    ]
    short = export_text(tree, max_depth=1, feature_names=["s", "h"])
    assert short == "s = dry: sick (8/2) ...\ns = wet: well (8)"
    assert export_text(C45Classifier().fit([[0]] * 3, [1, 1, 2])) == "1 (3/1)"


@pytest.mark.parametrize(
    ("low", "high", "dtype", "text"),
    [
        (0.1, 0.2, "f4", "0.1"),
        (1 + 1e-13, 1 + 2e-13, "f8", "1.0000000000001"),
        (1e300, 2e300, "f8", "1e+300"),
    ],
)
def test_thresholds_keep_the_digits_that_count(low, high, dtype, text):
    X = np.array([[low], [low], [high], [high]], dtype)
    assert export_text(C45Classifier().fit(X, [0, 0, 1, 1])).startswith(f"x0 <= {text}:")


def test_a_category_that_never_reached_a_test_is_shown_and_explained():
    X, y = ward()
    X["heat"] = ["hot"] * 7 + ["warm"] + ["cold"] * 2 + ["hot"] * 6
    tree = C45Classifier().fit(X, y)
    assert "|   heat is another category: sick (0)" in export_text(tree)
    row = pd.DataFrame({"skin": ["dry"], "heat": ["warm"]})
    assert tree.predict(row) == "sick"
    # The vote's mean is -1/4 at the root and 1/2 among the dry, where the empty leaf votes 1.
    booster = AdaBoostClassifier(n_estimators=1).fit(X, y)
    found = explain(booster, row, label="sick")
    assert_allclose(found.contributions / booster.estimator_weights_, [[0.75, 0.5]])


def test_names_stay_on_their_lines():
    lines = export_text(hostile_tree()).splitlines()
    assert sorted(lines) == sorted(f"{SHOWN[4]} = {text}: {text} (3)" for text in SHOWN)


def test_dot_escapes():
    dot = export_graphviz(hostile_tree())
    assert r'0 [label="\"]; x -> y; //"];' in dot
    assert r'[label=" = back\\slash\\N"];' in dot
    assert "&amp;amp;" in dot


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")
def test_dot_draws_the_users_text():
    source = export_graphviz(hostile_tree()).encode()
    svg = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
    texts = [node.text.strip() for node in ElementTree.fromstring(svg).findall(".//{*}text")]
    expected = [SHOWN[4], *(f"= {text}" for text in SHOWN), *(f"{text} (3)" for text in SHOWN)]
    assert sorted(texts) == sorted(expected)


def test_a_very_deep_tree(deep):
    X, tree = deep
    assert export_text(tree).count(": ") == tree.get_n_leaves()
    assert export_graphviz(tree).count(" -> ") == 2 * tree.get_n_leaves() - 2
    rows = np.vstack([X[::50], [[np.nan]]])
    found = explain(tree, rows)
    assert_allclose(
        found.baseline + found.contributions[:, 0], tree.predict_proba(rows)[:, 1], atol=1e-12
    )


def test_contributions_by_hand():
    tree = C45Classifier().fit(*ward())
    rows = pd.DataFrame(
        {"skin": ["dry", "wet", None, "new"], "heat": [40, 40, 40, None]}, index=list("abcd")
    )
    found = explain(tree, rows, label="sick", method="path")
    assert found.baseline == 6 / 16
    assert_allclose(found.contributions, [[3 / 8, 1 / 4], [-3 / 8, 0], [0, 1 / 8], [0, 0]])
    assert found.reasons(0) == [("skin = dry", 3 / 8), ("heat = 40", 1 / 4)]
    assert found.to_frame().loc["c", "heat"] == 1 / 8
    assert found.to_frame("polars").columns == ["skin", "heat"]


def test_the_missing_column_pays_for_a_whole_vote():
    booster = AdaBoostClassifier(n_estimators=1).fit(*ward())
    found = explain(booster, pd.DataFrame({"skin": [None], "heat": [40]}), label="sick")
    # Half of the row votes 1 and half -1; the tie of the blend goes to the first class, sick.
    (alpha,) = booster.estimator_weights_
    assert found.baseline == pytest.approx(-alpha / 4)
    assert found.reasons() == [
        ("skin is missing", pytest.approx(alpha)),
        ("heat = 40", pytest.approx(alpha / 4)),
    ]


MODELS = [
    C45Classifier(),
    C45Classifier(max_bins=8, prune=False),
    AdaBoostClassifier(),
    AdaC2Classifier(C45Classifier(max_bins=32), n_jobs=2),
    csboost.CSB2Classifier(vote="expected_cost"),
    CostSearchCV(AdaC2Classifier(n_estimators=3), costs=[1.1, 1.5], cv=2),
]


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [(model, k) for model in MODELS for k in (2, 4)]
    + [
        (csboost.RareBoostClassifier(), 2),
        (csboost.RealBoostClassifier(), 2),
        (csboost.SMOTEBoostClassifier(n_estimators=3, random_state=0), 2),
    ],
    ids=repr,
)
def test_contributions_add_up_to_the_score(model, n_classes):
    X, y = messy(n_classes)
    model.fit(X[:200], y[:200])
    X.loc[299] = np.nan
    found = explain(model, X)
    if isinstance(model, C45Classifier):
        scores = model.predict_proba(X)[:, 1] if n_classes == 2 else model.predict_proba(X)
    else:
        scores = model.decision_function(X)
    assert_allclose(found.scores, scores, atol=1e-12)
    assert_allclose(found.baseline + found.contributions.sum(axis=1), scores, atol=1e-12)
    assert found.contributions[:, 0].any()
    assert not found.contributions[:, -1].any()
    assert_array_equal(explain(model, X[7:8]).contributions[0], found.contributions[7])
    first = found.toward(0)
    assert_allclose(first.baseline + first.contributions.sum(axis=1), first.scores, atol=1e-12)
    assert np.corrcoef(first.scores, model.predict_proba(X)[:, 0])[0, 1] > 0.5


@pytest.mark.parametrize("n_classes", [2, 4])
def test_costboost_is_explained_in_log_odds(n_classes):
    X, y = messy(n_classes)
    X["tell"] = np.where((y == 1) & (np.arange(len(y)) % 2 == 0), np.nan, X["constant"])
    X.loc[:2, "kind"] = "rare"
    model = csboost.CostBoostClassifier(cost=3, pos_label=1, n_estimators=30).fit(X, y)
    X.loc[299] = np.nan
    found = explain(model, X)
    total = found.baseline + found.contributions.sum(axis=1)
    if n_classes == 2:
        assert_allclose(expit(total), model.predict_proba(X)[:, 1])
        assert_allclose(found.scores - found.threshold, model.decision_function(X))
        other = found.toward(0)
        assert_array_equal(other.scores > other.threshold, model.predict(X) == 0)
    else:
        rarest = np.bincount(y).argmin()
        assert_allclose(expit(total[:, rarest]), model.predict_proba(X)[:, rarest])
    # A gap that tells is credited, and the baseline is near the training rows' mean.
    parts = found.toward(1).to_frame()
    assert (parts["tell"][:299][X["tell"].isna()] > 0).all()
    assert not parts["constant"].any()
    assert abs(parts.sum(axis=1).mean()) < 0.2 * parts.sum(axis=1).std()


def test_a_missing_value_changes_nothing_in_a_tree():
    X, y = messy(4)
    found = explain(C45Classifier().fit(X, y), X, method="path")
    assert not found.contributions[X.isna().to_numpy()].any()


def test_a_pipeline_is_explained_in_its_last_columns():
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    scaler = make_column_transformer((StandardScaler(), ["age", "albumin"]))
    search = CostSearchCV(make_pipeline(scaler, AdaC2Classifier()), costs=[1.2], cv=2).fit(X, y)
    found = explain(search, X)
    assert found.feature_names == ["standardscaler__age", "standardscaler__albumin"]
    assert_allclose(found.scores, search.decision_function(X))


def test_refusals():
    X, y = ward()
    tree, booster = C45Classifier().fit(X, y), AdaBoostClassifier().fit(X, y)
    foreign = AdaBoostClassifier(DecisionTreeClassifier()).fit([[0], [1]], [0, 1])
    several = explain(hostile_tree(), pd.DataFrame({HOSTILE[4]: HOSTILE}))
    for call, error, message in [
        (lambda: explain(C45Classifier(), X), NotFittedError, "not fitted"),
        (lambda: explain(foreign, [[0]]), TypeError, "of DecisionTreeClassifier"),
        (lambda: explain(tree, X[["heat"]]), ValueError, "skin"),
        (lambda: explain(tree, X, label="ill"), ValueError, "'ill' is not one of"),
        (lambda: explain(tree, X).reasons(16), ValueError, "one of the 16 rows"),
        (several.reasons, ValueError, "toward"),
        (lambda: export_text(booster), TypeError, "one of its estimators_"),
        (lambda: export_text(tree, feature_names=["a"]), ValueError, "1 names for 2"),
        (lambda: export_graphviz(tree, max_depth=0), ValueError, "max_depth"),
    ]:
        with pytest.raises(error, match=message):
            call()
