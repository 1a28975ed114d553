"""A column that changes its type or spelling after fit is read rightly, or draws a warning."""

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

from csboost import C45Classifier

COLOURS = ["red", "green", "dark blue", "café"]
MONTHS = pd.date_range("2024", periods=12, freq="MS")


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
def test_every_classifier_warns_once_at_the_users_line(make):
    columns, y = mixed()
    model = make().fit(pd.DataFrame(columns), y)
    for changed, message in [
        ({"ward": ["B", "a"] * (N // 2)}, "'ward'.* 50% .*'B', which fit had as 'b'"),
        ({"ward": [0, 1] * (N // 2)}, "'ward'.* 100% .*Fit had text"),
    ]:
        for frame in FRAMES.values():
            with pytest.warns(UserWarning, match=message) as caught:
                model.predict(frame(columns | changed))
            assert [one.filename for one in caught] == [__file__]


@pytest.mark.parametrize("n_rows", [1, 600])
@pytest.mark.parametrize(
    ("known", "given", "near"),
    [
        *(
            (COLOURS, one, "red")
            for one in ("RED", "red ", "\u00a0red", '"red"', "b'red'", "red\0")
        ),
        *((COLOURS, one, "dark blue") for one in ("dark_blue", "Dark-Blue", "dark  blue")),
        *((COLOURS, one, "café") for one in ("cafe", "cafÃ©")),
        (["02134", "10001"], "2134", "02134"),
        (["2134", "10001"], "2134.0", "2134"),
        (["SKU-12", "SKU-13"], "sku12", "SKU-12"),
        (["yes", "no"], "Y", "yes"),
        (["yes", "no"], True, "yes"),
        (["yes", "no"], 0, "no"),
        ([True, False], "no", False),
        ([1, 2], " '2'", 2),
    ],
    ids=ascii,
)
def test_another_spelling_is_named_with_the_known_one(known, given, near, n_rows):
    model = fitted(known)
    for X in (column([given], n_rows), [{"x": given}] * n_rows):
        with pytest.warns(UserWarning, match="'x'.* 100% ") as caught:
            model.predict(X)
        assert f"{given!r}, which fit had as {near!r}" in str(caught[0].message)


@pytest.mark.parametrize(
    ("known", "given", "message"),
    [
        (COLOURS, ["red", "nan"], "'nan', which may be a missing value"),
        (COLOURS, ["red"] * 599 + ["RED"], "under 1%"),
        (COLOURS, ["rouge", "vert", "bleu", "café"], "75%.*Fit had values such as 'café'"),
        (COLOURS, ["re", "gr", "da", "ca"], "Fit had values"),
        (COLOURS, list("0123"), "Fit had values"),
        ([1, 2, 3], [0, 1, 2], "codes of categories"),
        ([f"{k}" for k in range(10000, 10100)], range(60), "codes of categories"),
        ([f"C{k}" for k in range(100)], [f"{k}" for k in range(100)], "Fit had values"),
        (range(100), [f"shop {k}" for k in range(100)], "Fit had values"),
        (["(0, 1]", "(1, 2]"], [0.5, 1.5], "Fit had text"),
        (["(0, 1]", "(1, 2]"], ["(0, 1.1]", "(1.1, 2]"], "Fit had values"),
        (identifiers(200, 0), [one.swapcase() for one in identifiers(200, 0)], "fit had as"),
        (["low", "high", "None"], ["low", "high", None], "33%.*never holds 'None'"),
        (COLOURS, ["red", None, None], "missing in 67%"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_batch_that_is_written_in_another_way_draws_a_warning(known, given, message):
    model = fitted(known)
    with pytest.warns(UserWarning, match=f"'x'.*{message}"):
        model.predict(column(given))


@pytest.mark.parametrize(
    ("known", "given"),
    [
        (COLOURS, ["purple"]),
        (COLOURS, [*COLOURS, "purple", "pink"]),
        (["A", "A+", "B"], ["A-"]),
        (["1.5", "2"], ["15"]),
        (list("abAB"), list("abCc")),
        (MONTHS[:8].month_name(), MONTHS[8:].month_name()),
        (MONTHS[:6].strftime("%Y-%m"), MONTHS[6:].strftime("%Y-%m")),
        (MONTHS[:6].strftime("%b-%y"), MONTHS[6:].strftime("%b-%y")),
        (range(1, 9), range(9, 13)),
        (range(6, 12), range(6)),
        (range(100, 300), range(100)),
        ([f"week {k}" for k in range(5)], [f"week {k}" for k in range(5, 15)]),
        ([f"p{k}" for k in range(100)], [f"q{k}" for k in range(100, 400)]),
        ([f"{k * 7919:06x}" for k in range(200)], [f"{k * 7919:06x}" for k in range(200, 400)]),
        (identifiers(250, 0), identifiers(600, 1)),
    ],
    ids=lambda values: str(values[0]),
)
def test_new_categories_draw_none(known, given):
    model = fitted(known)
    assert np.isfinite(model.predict_proba(column(given))).all()
    assert np.isfinite([model.predict_proba({"x": value}) for value in given]).all()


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


@every_classifier("gaps")
def test_a_full_column_that_arrives_mostly_missing_draws_a_warning(make):
    X, y = numeric()
    X[: N // 4, 0] = np.nan
    later = X.copy()
    later[N // 4 :, :2] = np.nan
    for table in (np.asarray, pd.DataFrame):
        model = make().fit(table(X), y)
        with pytest.warns(UserWarning, match="Column 1 is missing in 75%") as caught:
            model.predict(table(later))
        assert len(caught) == 1
        model.predict(table(later[-5:]))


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


def test_a_record_batch_has_its_columns_checked():
    X, y = numeric()
    batch = pa.record_batch(list(X.T), ["a", "b", "c"])
    with pytest.raises(ValueError, match="b is where a was"):
        C45Classifier().fit(batch, y).predict(batch.select(["b", "a", "c"]))


@pytest.mark.parametrize("names", [["\x1b[2J", "a\nb"], [("\x1b[2J", 1), ("a\nb", 2)]], ids=ascii)
def test_names_in_an_error_are_escaped(names):
    X = pd.DataFrame(np.eye(2), columns=names)
    model = C45Classifier().fit(X, [0, 1])
    for other in (X.iloc[:, ::-1], X.iloc[:, :1], X.iloc[:, 1:], {"\x1b": 0}):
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


def test_two_spellings_of_a_label_draw_a_warning():
    with pytest.warns(UserWarning, match="y holds both 'OK ' and 'ok'"):
        C45Classifier().fit([[1], [2], [3]], ["ok", "fraud", "OK "])
