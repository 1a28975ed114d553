"""Categories and labels that are spelt or typed in another way."""

import string
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import every_classifier, scores_of
from numpy.testing import assert_array_equal
from tables import FRAMES, N, mixed, numeric

from csboost import C45Classifier, CostBoostClassifier, PolicyClassifier
from csboost._data.schema import learn_schema
from csboost._data.table import read_table

COLOURS = ["red", "green", "dark blue", "café"]


def column(values, n_rows=600):
    return pd.DataFrame({"x": pd.Series(list(values) * n_rows).iloc[:n_rows]})


def fitted(values, n_rows=600, **parameters):
    X = column(values, n_rows)
    y = X["x"].isin(values[::2])
    return C45Classifier(categorical_features=["x"], **parameters).fit(X, y)


def identifiers(count, seed):
    letters = list(string.ascii_letters + string.digits)
    return list(map("".join, np.random.default_rng(seed).choice(letters, (count, 3))))


@every_classifier("gaps", "text")
def test_every_classifier_reads_another_spelling_as_the_category(make):
    columns, y = mixed()
    model = make().fit(pd.DataFrame(columns), y)
    loud = [ward and f" {ward.upper()}" for ward in columns["ward"]]
    for frame in FRAMES.values():
        expected = scores_of(model, frame(columns))
        assert_array_equal(scores_of(model, frame(columns | {"ward": loud})), expected)


@pytest.mark.parametrize("n_rows", [1, 600])
@pytest.mark.parametrize(
    ("known", "given", "meant"),
    [
        *((COLOURS, one, "red") for one in ("RED", "red ", "\u00a0red", "\uff52ed")),
        (COLOURS, "CAFE\u0301", "café"),
        (COLOURS, " ", None),
        (["2134", "10001"], "2134.0", "2134"),
        (["yes", "no"], True, "yes"),
        (["yes", "no"], 0, "no"),
        ([True, False], "no", False),
        (["A", "a", "b"], " a", "a"),
        (["ab", "AB", "b"], "aB", "unheard of"),
        (["A", "A+", "B"], "A-", "unheard of"),
        (["02134", "10001"], "2134", "unheard of"),
    ],
    ids=ascii,
)
def test_what_another_spelling_stands_for(known, given, meant, n_rows):
    model = fitted(known)
    expected = model.predict_proba(column([meant], n_rows))
    for X in (column([given], n_rows), [{"x": given}] * n_rows):
        assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize(
    ("counts", "categories"),
    [
        ({"MANUAL": 50, "Manual": 1, "AUTO": 9}, ("AUTO", "MANUAL")),
        ({"red ": 2, "red": 2, " ": 5}, ("red",)),
        ({"A": 500, "a": 10, "a ": 1}, ("A", "a")),
        ({"A": 4, "a": 3}, ("A", "a")),
        ({"\u00e9": 9, "e\u0301": 2}, ("\u00e9",)),
    ],
)
def test_spellings_are_one_unless_each_is_seen_often(counts, categories):
    repeated = given_frame(np.repeat(list(counts), list(counts.values())))
    weighted = given_frame(list(counts)), np.array(list(counts.values()), float)
    for X, weights in ((repeated, np.ones(len(repeated))), weighted):
        schema, codes = learn_schema(read_table(X), None, weights)
        assert schema.columns[0].categories == categories
        assert_array_equal(np.isnan(codes[:, 0]), X["x"] == " ")


@every_classifier()
def test_a_rare_spelling_of_a_label_is_the_label(make):
    X, y = numeric()
    clean = np.where(y, "ckd", "good").astype(object)
    typed = clean.copy()
    typed[np.flatnonzero(y)[:2]], typed[np.argmin(y)] = "ckd\t", "Good"
    expected = scores_of(make().fit(X, clean), X)
    for labels in (typed, np.char.encode(typed.astype(str))):
        model = make().fit(X, labels)
        assert model.classes_.tolist() == ["ckd", "good"]
        assert_array_equal(scores_of(model, X), expected)


def test_new_rows_may_spell_their_labels_in_another_way():
    X, y = numeric()
    labels = np.where(y, "bad", "good")
    first, second = (CostBoostClassifier(n_estimators=9).fit(X, labels) for _ in range(2))
    first.recalibrate(X, labels)
    second.recalibrate(X, np.char.upper(labels))
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))


@pytest.mark.parametrize("as_text", [False, True])
def test_long_codes_that_a_missing_value_made_floats_are_refused(as_text):
    codes = [2**60 + k for k in range(4)]
    model = fitted(list(map(str, codes)) if as_text else codes)
    assert_array_equal(model.predict(given_frame(codes)), [True, False] * 2)
    for X in (column([codes[1], np.nan]).astype(float), {"x": float(codes[1])}):
        with pytest.raises(ValueError, match=r"'x' holds codes above 2\*\*53 as floats"):
            model.predict(X)


def test_long_codes_that_were_floats_in_fit_match_their_integers():
    codes = [2**60 + 10**6 * k + 1 for k in range(4)]
    model = fitted(list(map(float, codes)))
    for given in (codes, list(map(float, codes))):
        assert_array_equal(model.predict(given_frame(given)), [True, False] * 2)


def test_pandas_types_keep_their_meaning_in_arrow():
    ages = np.arange(N) % 90 + 1
    months = pd.period_range("2020-01", periods=N, freq="M")
    X = pd.DataFrame({"age": pd.cut(ages, [0, 18, 65, 90]), "month": months})
    expected_schema, expected = learn_schema(read_table(X), None, np.ones(N))
    schema, found = learn_schema(read_table(pa.Table.from_pandas(X)), None, np.ones(N))
    assert schema.columns == expected_schema.columns
    assert_array_equal(found, expected)


def test_one_row_of_arrow_views_in_pandas():
    columns, y = mixed()
    plain = pd.DataFrame(columns)
    views = pd.arrays.ArrowExtensionArray(pa.array(columns["ward"], pa.string_view()))
    X = plain.assign(ward=views)
    for model in (
        C45Classifier(),
        PolicyClassifier(CostBoostClassifier(n_estimators=9), fn_cost=3),
    ):
        expected = model.fit(plain, y).predict_proba(plain[:1])
        assert_array_equal(model.fit(X, y).predict_proba(X[:1]), expected)


@pytest.mark.parametrize(
    "values",
    [
        [f"{k:05}" for k in range(0, 99999, 997)],
        [*(f"{k}" for k in range(200, 290)), "250.01", "V57", "E909"],
        [f"10.0.{k}.1" for k in range(100)],
        [*identifiers(100, 0), "aBc", "AbC"],
    ],
    ids=["postcodes", "diagnoses", "addresses", "case-sensitive codes"],
)
def test_sound_codes_draw_no_warning_in_fit(values):
    X = column(values)
    assert C45Classifier().fit(X, X["x"].isin(values[::2])).get_n_leaves() == len(values)


@every_classifier()
@pytest.mark.filterwarnings("ignore:The classes overlap")
@pytest.mark.parametrize("levels", [[0.1, 0.2, 0.3, 0.7], [-1 / 3, 1 / 7, 2 / 7, 5e6 + 0.3]])
def test_the_size_of_a_float_changes_no_decision(make, levels):
    draws = np.random.default_rng(0).integers(0, 4, (N, 2))
    wide, y = np.array(levels)[draws], np.isin(draws[:, 0], [1, 2]) & (draws[:, 1] > 0)
    narrow = wide.astype(np.float32)
    for X, other in ((wide, narrow), (narrow, wide)):
        model = make().fit(X, y)
        for table in (np.asarray, pd.DataFrame):
            assert_array_equal(model.predict(table(other)), model.predict(X))


def test_categories_match_across_float_sizes():
    levels = np.array([0.1, 0.2, 0.3, 0.7])
    for known, given in ((levels, np.float32(levels)), (np.float32(levels), levels)):
        assert_array_equal(fitted(known).predict(given_frame(given)), [True, False] * 2)
    assert_array_equal(fitted(levels).predict_proba({"x": 0.1 + 1e-12}), 0.5)


def given_frame(values):
    return pd.DataFrame({"x": values})


@every_classifier("text")
def test_intervals_match_whatever_the_type_of_their_edges(make):
    ages = np.arange(N) % 90 + 1
    X = given_frame(pd.cut(ages, [0, 18, 65, 90]))
    model = make().fit(X, ages > 65)
    later = given_frame(pd.cut(ages, [0.0, 18.0, 65.0, 90.0]))
    assert len(set(model.predict(X))) == 2
    assert_array_equal(scores_of(model, later), scores_of(model, X))
    assert_array_equal(scores_of(model, later.astype(str)[60:70]), scores_of(model, X[60:70]))


@every_classifier("gaps", "text")
def test_frames_that_trip_their_own_libraries(make):
    columns, y = mixed()
    frame = pl.DataFrame(columns, strict=False, nan_to_null=True)
    wards = frame["ward"].drop_nulls().unique().sort()
    flags = pa.array(frame["smokes"].cast(pl.Int8).to_list(), pa.int8()).cast(pa.bool8())
    enum = pa.table(frame.cast({"ward": pl.Enum(wards)}))
    swapped = pd.DataFrame(columns).astype({"dose": ">f8"})
    for X in (
        pa.table(frame.cast({"ward": pl.Categorical})),
        enum,
        pa.table(frame).set_column(3, "smokes", flags),
        pa.table(frame).to_batches()[0],
        frame.rename({"ward": "^a.*$", "dose": "*"}),
        swapped,
    ):
        plain = pd.DataFrame(columns)
        if X is enum:
            plain["ward"] = pd.Categorical(plain["ward"], wards.to_list(), ordered=True)
        expected = scores_of(make().fit(plain, y), plain)
        assert_array_equal(scores_of(make().fit(X, y), X), expected)
        if make.has("sample_weight"):
            assert len(make().fit(X, y, sample_weight=np.arange(N) > 0).predict(X)) == N


def test_arrow_bool8_is_nominal():
    X = pa.table({"x": pa.array([0, 1, 5, None] * 5, pa.int8()).cast(pa.bool8())})
    model = C45Classifier().fit(X, [0, 1, 1, 0] * 5)
    assert model._model.schema.columns[0].categories == (False, True)


def test_a_record_batch_has_its_columns_matched():
    X, y = numeric()
    batch = pa.record_batch(list(X.T), ["a", "b", "c"])
    model = C45Classifier().fit(batch, y)
    assert_array_equal(model.predict(batch.select(["b", "a", "c"])), model.predict(batch))


@pytest.mark.parametrize("names", [["\x1b[2J", "a\nb"], [("\x1b[2J", 1), ("a\nb", 2)]], ids=ascii)
def test_names_in_an_error_are_escaped(names):
    X = pd.DataFrame(np.eye(2), columns=names)
    model = C45Classifier().fit(X, [0, 1])
    for other in (X.iloc[:, :1], X.iloc[:, 1:], {"\x1b": 0}):
        with pytest.raises(ValueError, match=r"\\x1b|\\n") as caught:
            model.predict(other)
        assert "\x1b" not in str(caught.value)
        assert "a\nb" not in str(caught.value)


def test_one_long_cell_does_not_widen_the_others():
    rows = [[k % 7, "ab"[k % 2]] for k in range(20_000)]
    rows[5][1] = "1" + 5_000 * " " + "x"
    tracemalloc.start()
    C45Classifier().fit(rows, np.arange(20_000) % 2).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_long_runs_in_a_cell_are_read_in_one_pass():
    """A pattern that backtracks would take many minutes on these."""
    cells = [f"1{run * 200_000}x" for run in (" ", "1", ".", "a")] + ["1" + " 111" * 50_000 + "x"]
    X = column(["a", "b", *cells], 70)
    model = C45Classifier().fit(X, X["x"] == "a")
    assert not model.predict(column([f"({cell}!" for cell in cells] + ["b"] * 9, 70)).any()


def test_an_amount_given_as_y_draws_a_warning():
    X = np.arange(200.0)[:, np.newaxis]
    with pytest.warns(UserWarning, match="y has 120 classes in 200 rows"):
        C45Classifier().fit(X, np.arange(200) % 120)
    C45Classifier().fit(X, np.arange(200) // 5)
