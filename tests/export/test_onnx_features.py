"""Trees that split on features made from the columns, under onnxruntime."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from serving import assert_serves_alike, open_session
from trees import as_flat, random_ensemble

from csboost import CostBoostClassifier
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.features.base import FeatureMap
from csboost._costboost.features.crossings import Crossing
from csboost._costboost.features.dates import CalendarPart, DatePart
from csboost._costboost.features.deviations import Deviation
from csboost._costboost.features.factors import Factor
from csboost._costboost.features.numbers import Number
from csboost._model import UNSEEN, Link, Submodel
from csboost.export import to_onnx
from csboost.export._features import FeatureWriter
from csboost.export._graph import Graph, declare


def in_runtime(features, X, used):
    graph = Graph(["X"])
    output = declare(FeatureWriter(graph, "X").write(features.select(used)), np.float64, len(used))
    inputs = [declare("X", np.float64, X.shape[1])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "features", inputs, [output], graph.constants),
        ir_version=9,
        opset_imports=[helper.make_opsetid(*opset) for opset in graph.opsets.items()],
    )
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"X": X})[0]


def test_calendar_parts():
    rng = np.random.default_rng(0)
    midnights = np.arange(-30_000, 50_000) * 86_400.0
    odd = [np.nan, 1e15, -1e15, 1e300, 1e15 - 1, -1e-9]
    seconds = np.concatenate([midnights, midnights - 0.5, rng.uniform(-1e15, 1e15, 9999), odd])
    features = FeatureMap((Number(0), *(DatePart(0, part) for part in CalendarPart)))
    X = seconds[:, np.newaxis]
    assert_array_equal(in_runtime(features, X, np.arange(5)), features.transform(X, ThreadPool()))


@pytest.mark.parametrize("kept", [0, 0.1, 0.8, 1])
def test_encodings_and_crossings(kept):
    rng = np.random.default_rng(0)
    shop, town = Factor(0, 8), Factor(1, 4)
    amount, filled = Factor(2, 5, np.array([-1.0, 0, 2])), Factor(2, 2, np.empty(0))
    encodings = []
    for factors in [(shop,), (shop, town), (town, amount), (amount, shop, town), (filled, shop)]:
        keys = np.flatnonzero(rng.random(np.prod([one.n_levels for one in factors])) < kept)
        encodings.append(Crossing(factors, keys, rng.random((len(keys) + 1, 2), np.float32)))
    encodings[0] = Deviation((shop,), encodings[0].keys, encodings[0].values, amount)
    features = FeatureMap((Number(2), Number(0), *encodings))
    choices = [[UNSEEN, *range(7)], [UNSEEN, *range(3)], [-2, -1, -0.5, 0, 1, 2, 3]]
    X = np.column_stack([rng.choice([np.nan, *values], 3000) for values in choices])
    expected = features.transform(X, ThreadPool())
    for used in (np.arange(12), np.array([1, 3, 6, 7])):
        assert_array_equal(in_runtime(features, X, used), expected[:, used])


def with_random_trees(n_classes, splits, scale=1.0):
    rng = np.random.default_rng(0)
    X = rng.integers(-3, 4, (300, 4)).astype(float)
    model = CostBoostClassifier(n_estimators=2).fit(X, np.arange(300) % n_classes)
    thresholds = [[-2, -0.5, 0, 1, np.inf]] * 4
    ensembles = [
        as_flat(random_ensemble(rng, thresholds, splits))
        for _ in range(n_classes - (n_classes == 2))
    ]
    model._model = replace(
        model._model,
        submodels=tuple(map(Submodel, ensembles)),
        link=Link.LOGIT if n_classes == 2 else Link.ONE_VS_REST,
        intercept=scale * -rng.uniform(1, 2, len(ensembles)),
    )
    return model, np.where(rng.random(X.shape) < 0.2, np.nan, X)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("splits", [[0], [1], [0, 5, 0, 127, 1], [20] * 100], ids=len)
def test_trees_that_share_no_row_take_one_node(n_classes, splits):
    model, X = with_random_trees(n_classes, splits)
    kinds = [node.op_type for node in to_onnx(model).graph.node]
    assert kinds.count("TreeEnsemble") == any(splits) * len(model._model.submodels)
    session = open_session(model)
    for rows in (X, X[:1]):
        assert_serves_alike(model, rows, session)
    assert session.run(None, {"X": X[:0]})[1].shape == (0, n_classes)
    with pytest.raises(InvalidArgument, match="X contains infinity"):
        session.run(None, {"X": X + np.inf})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_classes_that_are_all_unlikely_still_have_probabilities():
    model, X = with_random_trees(3, [3], scale=1000)
    assert_allclose(open_session(model).run(None, {"X": X})[1], model.predict_proba(X), rtol=1e-12)
