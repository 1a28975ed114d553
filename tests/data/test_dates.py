"""Dates, times and durations mean the same in every unit, zone and library."""

import datetime as dt
import pickle
import time
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import every_classifier, scores_of
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from tables import FRAMES

import csboost
from csboost import C45Classifier
from csboost._data.deciding import Abilities, decide_type
from csboost._data.groups_and_time import read_local_time, read_time
from csboost._data.schema import ColumnKind, learn_schema
from csboost._data.summary import ColumnSummary, Declared
from csboost._data.table import read_table

PARIS = ZoneInfo("Europe/Paris")
MOMENTS = [dt.datetime(2024, 3, 31, 0, 59, 59, 123000), dt.datetime(1969, 7, 20, 20, 17), None]
SECONDS = [1711846799.123, -14182980, np.nan]


def learn(X, **arguments):
    table = read_table(X)
    return learn_schema(table, None, np.ones(table.shape[0]), **arguments)


def frame_of(values):
    if isinstance(values, pl.Series):
        return pl.DataFrame({"x": values})
    if isinstance(values, pa.Array):
        return pa.table({"x": values})
    if isinstance(values, pd.Series):
        return values.to_frame("x")
    return values[:, np.newaxis] if isinstance(values, np.ndarray) else [[v] for v in values]


def naive(values):
    yield from (values, pd.Series(values, dtype=object), pd.Series(values).astype("category"))
    yield from (list(pd.Series(values)), pa.array(values).dictionary_encode())
    yield list(np.array(values, "M8[ms]"))
    for unit in ("ms", "us", "ns"):
        yield np.array(values, f">M8[{unit}]")
        yield pd.Series(values, dtype=f"M8[{unit}]")
        yield pd.Series(values, dtype=f"timestamp[{unit}][pyarrow]")
        yield pl.Series(values, dtype=pl.Datetime(unit))
        yield pa.array(values, pa.timestamp(unit))


def aware(values, zone):
    series = pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(zone)
    yield from (series, series.dt.as_unit("ns"), series.astype(object), series.astype("category"))
    yield [None if v is pd.NaT else v.to_pydatetime() for v in series]
    yield pa.array(series)
    if "/" in zone:
        yield pl.from_pandas(series)
        yield series.dt.tz_convert(f"dateutil/{zone}")


def assert_read_as(forms, kind, expected):
    for values in forms:
        schema, X = learn(frame_of(values))
        assert schema.columns[0].kind is kind, values
        assert schema.is_numeric == [True]
        assert_array_equal(X[:, 0], expected, repr(type(values)))
        assert_array_equal(schema.encode(read_table(frame_of(values))), X)


@pytest.mark.parametrize("repeats", [1, 100])
def test_a_moment_is_one_cell_in_every_unit_and_library(repeats):
    assert_read_as(naive(MOMENTS * repeats), ColumnKind.DATETIME, SECONDS * repeats)


def test_days_and_periods_count_from_their_start():
    days = [dt.date(2024, 2, 1), dt.date(1960, 1, 1), None]
    months = pd.Series(["2024-02", "1960-01", None], dtype="period[M]")
    forms = [days, np.array(days, "M8[D]"), np.array(days, "M8[M]"), pl.Series(days)]
    forms += [pa.array(days), pa.array(days, pa.date64()), pd.Series(days), months, list(months)]
    assert_read_as(forms, ColumnKind.DATETIME, [1706745600, -315619200, np.nan])


def test_times_of_day_and_durations():
    times = [dt.time(13, 30, 1, 500000), dt.time(0), None]
    forms = [times, pd.Series(times), pl.Series(times), pa.array(times, pa.time32("ms"))]
    assert_read_as([*forms, pa.array(times)], ColumnKind.TIME, [48601.5, 0, np.nan])
    spans = [dt.timedelta(2, 3, 250000), dt.timedelta(seconds=-0.5), None]
    forms = [spans, pd.Series(spans), list(pd.Series(spans)), pl.Series(spans), pa.array(spans)]
    forms += [np.array(spans, "m8[ms]"), np.array(spans, "m8[ns]")]
    assert_read_as(forms, ColumnKind.DURATION, [172803.25, -0.5, np.nan])


def test_an_instant_is_read_by_the_clock_of_the_zone_in_fit():
    # The clocks of Paris went forward between the first two.
    moments = [dt.datetime(2024, 3, 31, 0, 59), dt.datetime(2024, 3, 31, 1), None]
    moments += [dt.datetime(2024, 7, 1, 22, 30), dt.datetime(2024, 12, 1)]
    wall = ["2024-03-31T01:59", "2024-03-31T03:00", "NaT", "2024-07-02T00:30", "2024-12-01T01:00"]
    expected = (pd.to_datetime(wall) - pd.Timestamp(0)).total_seconds().to_numpy()
    assert_read_as(aware(moments, "Europe/Paris"), ColumnKind.DATETIME, expected)
    schema, _ = learn(frame_of(next(aware(moments, "Europe/Paris"))))
    for zone in ("UTC", "Asia/Kolkata", "-08:00"):
        for values in aware(moments, zone):
            assert_array_equal(schema.encode(read_table(frame_of(values)))[:, 0], expected)
    assert schema.columns[0].text(expected[3]) == "2024-07-02 00:30:00 Europe/Paris"


def test_iso_text_is_read_where_fit_had_dates():
    schema, X = learn(frame_of(MOMENTS))
    text = ["2024-03-31T00:59:59.123", "1969/07/20 20:17", ""]
    assert_array_equal(schema.encode(read_table(frame_of(text))), X)


NOON = dt.datetime(2024, 1, 1, 12)


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        (NOON, NOON.replace(tzinfo=PARIS), "no time zone in fit.*zone Europe/Paris"),
        (NOON.replace(tzinfo=PARIS), NOON, "zone Europe/Paris in fit.*no time zone"),
        (NOON, 1704110400, "dates.*holds numbers"),
        (1704110400, NOON, "numeric in fit.*dates"),
        (NOON, dt.timedelta(1), "dates.*holds durations"),
        (NOON, "01/02/2024", "'01/02/2024'"),
    ],
)
def test_what_is_ambiguous_at_prediction_is_named(fitted, given, message):
    for frame in FRAMES.values():
        model = C45Classifier().fit(frame({"x": [fitted] * 2}), [0, 1])
        with pytest.raises(ValueError, match=f"'x'.*{message}"):
            model.predict(frame({"x": [given]}))
        assert_array_equal(model.predict_proba(frame({"x": [None]})), 0.5)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([NOON, NOON.replace(tzinfo=PARIS)], "both dates with no time zone and"),
        ([NOON, 3], "3 among dates"),
        (np.array([1, 2], "m8[M]"), "months or years"),
        ([dt.time(1, tzinfo=dt.UTC)] * 2, "times of day with a time zone"),
    ],
)
def test_what_is_ambiguous_in_fit_is_named(values, message):
    with pytest.raises(ValueError, match=f"Column 0.*{message}"):
        learn(frame_of(values))


def test_dates_that_are_declared_categories_match_in_any_unit():
    schema, X = learn(frame_of(MOMENTS), categorical_features=[0])
    assert schema.columns[0].categories == ("1969-07-20 20:17:00", "2024-03-31 00:59:59.123000")
    for values in naive(MOMENTS):
        assert_array_equal(schema.encode(read_table(frame_of(values))), X)


def test_partitions_in_several_zones_merge_as_one_table_does():
    cells = [NOON.replace(tzinfo=PARIS), None, NOON.replace(tzinfo=ZoneInfo("Asia/Tokyo"))]
    tables = [read_table([[cell]]) for cell in cells]
    each = [ColumnSummary.of_numbers(table, 0, None, table.column(0)) for table in tables]
    merged = decide_type(ColumnSummary.merge(each), 0, Declared(), Abilities())
    schema, X = learn(frame_of(cells))
    assert merged == schema.columns[0]
    assert_array_equal(X[:, 0] % 86_400, [43_200, np.nan, 43_200])


def test_moments_with_offsets_keep_their_own_clocks():
    clock = pd.Series(pd.to_datetime(["2024-01-15 23:30", "2024-07-15 00:30", None]))
    zoned = clock.dt.tz_localize("America/New_York")
    text = [None if moment is pd.NaT else moment.isoformat() for moment in zoned]
    objects = [cell and dt.datetime.fromisoformat(cell) for cell in text]
    expected = learn(frame_of(clock))[1]
    unnamed = dateutil.tz.tzstr("EST5EDT")  # as tzlocal() is, and like it follows the seasons
    forms = [text, objects, pl.Series(text)]
    forms.append([cell and cell.astimezone(unnamed) for cell in objects])
    for fitted in forms:
        schema, X = learn(frame_of(fitted))
        assert_array_equal(X, expected)
        for given in (*forms, zoned):
            assert_array_equal(schema.encode(read_table(frame_of(given))), expected)
        assert_array_equal(read_local_time(fitted[:2], 2)[0], expected[:2, 0])
        with pytest.raises(ValueError, match=r"offsets -04:00,-05:00 in fit.*zone UTC"):
            schema.encode(read_table(frame_of(zoned.dt.tz_convert("UTC"))))
    in_winter = learn(frame_of(text[:1]))[0]
    assert_array_equal(in_winter.encode(read_table(frame_of(text))), expected)
    assert in_winter.encode(read_table([["2024-01-16T04:30Z"]])) == expected[0]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the local zone cannot be set")
def test_the_machines_own_zone_is_read_by_its_clock(monkeypatch):
    clock = pd.Series(pd.to_datetime(["2024-01-15 23:30", "2024-07-15 00:30", None]))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        local = clock.dt.tz_localize("America/New_York").dt.tz_convert(dateutil.tz.tzlocal())
        found = learn(frame_of(local))[1]
    time.tzset()
    assert_array_equal(found, learn(frame_of(clock))[1])


def test_time_is_read_as_a_column_is():
    text = ["2024-03-31 00:59:59.123", "1969-07-20 20:17"]
    written = ["31/03/2024 12:59:59.123 AM", "20/7/1969 8:17 PM"]
    for values in (*naive(MOMENTS[:2]), *aware(MOMENTS[:2], "Asia/Tokyo"), text, written):
        assert_array_equal(read_time(values, 2), SECONDS[:2])
    for values in ([3, 20], ["3", "20"], pl.Series([3, 20])):
        assert_array_equal(read_time(values, 2), [3, 20])
    for values, message in [(["01/02/2024"] * 2, "which number is the day"), (["a", "3"], "'a'")]:
        with pytest.raises(ValueError, match=f"time.*{message}"):
            read_time(values, 2)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (dt.date(2024, 5, 1), "2024-05-01"),
        (dt.datetime(1950, 5, 1, 13, 30), "1950-05-01 13:30:00"),
        (dt.time(7, 5), "07:05:00"),
        (dt.timedelta(2), "2 days"),
        (-dt.timedelta(hours=1), "-1:00:00"),
        (np.float32(0.1), "0.1"),
        ("red", "red"),
    ],
)
def test_a_cell_is_shown_as_it_would_be_written(cell, text):
    schema, X = learn(np.array([[cell]], object))
    assert schema.columns[0].text(X[0, 0]) == text


@every_classifier("gaps")
def test_every_classifier_learns_from_dates_and_keeps_their_meaning(make, tmp_path):
    hours = np.random.default_rng(0).integers(0, 1000, 200)
    y = hours > 750
    spans = pd.Series(pd.to_timedelta(hours, "h")).mask(hours % 17 == 0)
    X = pd.DataFrame({"seen": pd.Timestamp("2024-03-10", tz=PARIS) + spans, "wait": spans})
    model = make().fit(X, y)
    predicted = model.predict(X)
    assert predicted[hours > 900].mean() > 0.8 > 0.2 > predicted[hours < 500].mean()
    other = pl.from_pandas(X).with_columns(
        pl.col("seen").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ms")
    )
    csboost.save(model, tmp_path / "model.json")
    for copy in (model, csboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(scores_of(copy, other), scores_of(model, X))


@pytest.mark.parametrize("kind", [csboost.SMOTEBoostClassifier, csboost.DataBoostIMClassifier])
def test_another_librarys_estimator_gets_dates_among_synthetic_rows(kind):
    days = np.random.default_rng(0).integers(0, 100, 200)
    X = pd.DataFrame({"seen": pd.Timestamp("2024") + pd.to_timedelta(days, "D")})
    month = FunctionTransformer(lambda frame: frame["seen"].dt.month.to_frame())
    base = make_pipeline(month, DecisionTreeClassifier())
    predicted = kind(base, n_estimators=2, random_state=0).fit(X, days > 80).predict(X)
    assert predicted[days > 90].all()
    assert not predicted[days < 60].any()
