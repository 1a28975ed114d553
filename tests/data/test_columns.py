"""Awkward columns, in every estimator."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from estimators import every_classifier, scores_of
from numpy.testing import assert_array_equal
from tables import CONTAINERS, FRAMES, N, mixed, numeric, objects

from csboost import C45Classifier, CostBoostClassifier


def test_every_column_of_the_mixed_table_matters():
    columns, y = mixed()
    assert C45Classifier().fit(objects(columns), y).feature_importances_.min() > 0.05


@every_classifier("gaps")
def test_four_rows_with_a_missing_value(make):
    X = np.array([[1], [np.nan], [3], [4]] * 5)
    model = make().fit(X, [0, 0, 1, 1] * 5)
    assert_array_equal(model.predict([[1], [4]]), [0, 1])
    assert np.isfinite(scores_of(model, [[np.nan]])).all()


@every_classifier("gaps", "text")
def test_every_container_and_kind_of_missing_value_gives_one_model(make):
    columns, y = mixed()
    expected = scores_of(make().fit(objects(columns), y), objects(columns))
    for name, container in (CONTAINERS if make.has("large") else FRAMES).items():
        X = container(columns)
        model = make().fit(X, y)
        assert_array_equal(scores_of(model, X), expected, name)
        assert_array_equal(scores_of(model, X[:20]), expected[:20], name)


@every_classifier("gaps", "text")
def test_empty_and_constant_columns_are_ignored(make):
    columns, y = mixed()
    idle = {"none": [None] * N, "nan": [np.nan] * N, "seven": [7] * N, "word": ["same"] * N}
    expected = scores_of(make().fit(objects(columns), y), objects(columns))
    for frame in FRAMES.values():
        model = make().fit(frame(columns | idle), y)
        assert not np.any(getattr(model, "feature_importances_", [])[4:])
        later = {"none": ["text"] * N, "nan": [1.0] * N, "seven": [8] * N, "word": ["other"] * N}
        scores = scores_of(model, frame(columns | later))
        assert_array_equal(scores, scores_of(model, frame(columns | idle)))
        if make.has("no_draws"):
            assert_array_equal(scores, expected)


@every_classifier("gaps", "text")
def test_a_column_that_arrives_empty_may_have_any_type(make):
    columns, y = mixed()
    model = make().fit(pd.DataFrame(columns), y)
    row = {"dose": [np.nan], "visits": [3], "ward": ["b"], "smokes": [True]}
    expected = scores_of(model, pd.DataFrame(row))
    no_words = pa.array([None], pa.string()).dictionary_encode()
    for X in [
        *(frame(row | {"dose": [None]}) for frame in FRAMES.values()),
        *(pd.DataFrame(row | {"dose": [cell]}) for cell in (pd.NA, pd.NaT, "")),
        pd.DataFrame(row | {"dose": pd.Categorical([None])}),
        pl.DataFrame(row | {"dose": pl.Series([None], dtype=pl.String)}),
        pa.table(row | {"dose": no_words}),
    ]:
        assert_array_equal(scores_of(model, X), expected)


@every_classifier()
def test_text_in_a_numeric_column_is_named(make):
    X, y = numeric()
    model = make().fit(pd.DataFrame(X, columns=["a", "b", "c"]), y)
    for frame in FRAMES.values():
        with pytest.raises(ValueError, match=r"'b'.*'old'"):
            model.predict(frame({"a": [0, 0], "b": ["1.5", "old"], "c": [0, 0]}))


@every_classifier("gaps", "text")
def test_a_table_of_text_gives_the_typed_tables_model(make):
    columns, y = mixed()
    days = [dt.date(2024, 1, 1) + dt.timedelta(row * 7 % 90) for row in range(N)]
    typed = pd.DataFrame(columns | {"day": days})
    text = {
        "dose": [None if dose is None else f"{dose:.2f} mg" for dose in columns["dose"]],
        "visits": ["?" if count is None else str(count) for count in columns["visits"]],
        "ward": [
            w and (f" {w.upper()}" if row < 4 else w) for row, w in enumerate(columns["ward"])
        ],
        "day": [f"{day:%d/%m/%Y}" for day in days],
    }
    clean = make().fit(typed, y)
    expected = scores_of(clean, typed)
    for frame in FRAMES.values():
        X = frame(columns | text)
        model = make().fit(X, y)
        assert_array_equal(scores_of(model, X), expected)
    assert_array_equal(scores_of(model, typed), expected)
    assert_array_equal(scores_of(model, X.to_pylist()[:3]), expected[:3])


@every_classifier("gaps", "text")
@pytest.mark.filterwarnings("ignore:This batch is unlike")
def test_categories_match_by_value_and_an_unseen_one_is_taken(make):
    columns, y = mixed()
    model = make().fit(CONTAINERS["pandas categorical"](columns), y)

    def scores(ward, frame=pd.DataFrame):
        return scores_of(model, frame(columns | {"ward": ward}))

    b = ["b"] * N
    assert (scores(b) != scores(["a"] * N)).any()
    assert (scores(b) != scores([None] * N)).any()
    for levels in (["a", "b"], ["b"], ["z", "c", "b"]):
        assert_array_equal(scores(pd.Categorical(b, levels)), scores(b))
        assert_array_equal(scores(pl.Series(b, dtype=pl.Enum(levels)), pl.DataFrame), scores(b))
        coded = pa.DictionaryArray.from_arrays([levels.index("b")] * N, levels)
        assert_array_equal(scores(coded, pa.table), scores(b))
    # To CostBoost an unseen category has no evidence, and missing values may have some.
    is_missing = (scores(["unheard of"] * N) == scores([None] * N)).all()
    assert is_missing != make.name.startswith("CostBoost")


@every_classifier()
def test_columns_are_matched_by_name(make):
    X, y = numeric()
    columns = dict(zip(["age", "dose", "pulse"], X.T, strict=True))
    model = make().fit(pd.DataFrame(columns), y)
    expected = scores_of(model, pd.DataFrame(columns))
    others = {"id": [f"p{row}" for row in range(N)], **dict(reversed(columns.items()))}
    others["Unnamed: 10"] = [None] * N
    assert_array_equal(scores_of(model, pd.DataFrame(others).to_dict("records")), expected)
    for frame in FRAMES.values():
        assert_array_equal(scores_of(model, frame(others)), expected)
        with pytest.raises(ValueError, match=r"(?s)- Pulse.*yet now missing:\n- pulse"):
            model.predict(frame(dict.fromkeys(["age", "dose", "Pulse"], X[:, 0])))


@every_classifier()
def test_columns_whose_names_are_not_text_are_matched_too(make):
    X, y = numeric()
    frame = pd.DataFrame(X, columns=[2021, 2022, 2023])
    model = make().fit(frame, y)
    with pytest.raises(ValueError, match="yet now missing:\n- 2021"):
        model.predict(frame.set_axis([2022, 2023, 2024], axis=1))
    for other in (X, pd.DataFrame(X), frame[[2022, 2021, 2023]]):
        assert_array_equal(scores_of(model, other), scores_of(model, frame))
    model.fit(X, y).predict(frame.set_axis([7, 8, 9], axis=1))  # the old names are forgotten


@every_classifier()
def test_infinity_is_refused_by_name(make):
    X, y = numeric()
    bad = X.copy()
    bad[5, 1] = -np.inf
    with pytest.raises(ValueError, match="infinity, in column 1"):
        make().fit(X, y).predict(bad)
    with pytest.raises(ValueError, match="infinity, in column 1"):
        make().fit(bad, y)
    for frame in FRAMES.values():
        with pytest.raises(ValueError, match="infinity, in column 'b'"):
            make().fit(frame(dict(zip("abc", bad.T, strict=True))), y)


@every_classifier("any_scale")
def test_the_scale_of_a_column_does_not_matter(make):
    X, y = numeric()
    steps = np.round(X * 10).clip(-30, 30)
    expected = scores_of(make().fit(steps, y), steps)
    for scaled in (steps * 1e-9, steps * 1e300, steps * 5e306, steps * 5e-324):
        assert_array_equal(scores_of(make().fit(scaled, y), scaled), expected)


@every_classifier("any_scale")
def test_neighbouring_floats_are_split_like_any_others(make):
    X, y = numeric()
    steps = np.round(X * 10)[:, :1]
    model = make().fit(steps, y)
    assert len(set(model.predict(steps))) == 2
    for dtype in (np.float64, np.float32):
        close = (1.5 + steps * np.finfo(dtype).eps).astype(dtype)
        assert_array_equal(scores_of(make().fit(close, y), close), scores_of(model, steps))


def test_costboost_takes_any_scale_and_splits_neighbouring_floats():
    """Its linear term also uses the gaps between values, which need room for their midpoints."""
    X, y = numeric()
    steps, model = np.round(X * 10).clip(-30, 30), CostBoostClassifier(n_estimators=40)
    expected = model.fit(steps, y).predict_proba(steps)
    for scaled in (steps * 1e-9, steps * 1e300, steps * 5e306):
        assert_array_equal(model.fit(scaled, y).predict_proba(scaled), expected)
    first = steps[:, :1]
    labels = model.fit(first, y).predict(first)
    for close in (first * 5e-324, 1.5 + first * 2.0**-52, np.float32(1.5 + first * 2.0**-23)):
        assert_array_equal(model.fit(close, y).predict(close), labels)


@every_classifier()
def test_sparse_input_is_read_as_dense_or_refused(make):
    X, y = numeric()
    model = make().fit(X, y)
    frame = pd.DataFrame(X).astype(pd.SparseDtype(float))
    for sparse in (scipy.sparse.csr_matrix(X), scipy.sparse.coo_array(X), frame):
        if getattr(model, "_allow_sparse", False):
            assert_array_equal(scores_of(model, sparse), scores_of(model, X))
            assert_array_equal(scores_of(make().fit(sparse, y), X), scores_of(model, X))
            continue
        with pytest.raises(TypeError, match="sparse"):
            make().fit(sparse, y)
        with pytest.raises(TypeError, match="sparse"):
            model.predict(sparse)


@every_classifier()
def test_the_callers_arrays_are_left_alone_and_their_layout_does_not_matter(make):
    X, y = numeric()
    rng = np.random.default_rng(0)
    extras = {"sample_weight": rng.integers(0, 3, N) / 4, "sample_cost": rng.uniform(4, 5, N)}
    plain = {"X": X, "y": y, **{name: v for name, v in extras.items() if make.has(name)}}
    expected = scores_of(make().fit(**{name: v.copy() for name, v in plain.items()}), X.copy())

    def read_only(array):
        array = array.copy()
        array.flags.writeable = False
        return array

    for layout in (
        np.copy,
        read_only,
        lambda array: np.array(array, order="F"),
        lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
        lambda array: np.flip(np.flip(array).copy()),
        lambda array: array.astype(array.dtype.newbyteorder()),
    ):
        given = {name: layout(values) for name, values in plain.items()}
        assert_array_equal(scores_of(make().fit(**given), given["X"]), expected)
        for name, values in plain.items():
            assert_array_equal(given[name], values)
