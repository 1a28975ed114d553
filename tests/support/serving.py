"""Runs an exported model as a server would."""

import warnings

import numpy as np
import onnx
import onnxruntime
from numpy.testing import assert_allclose

from csboost.export import to_onnx


def open_session(model):
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def feeds(session, X):
    """From an array or a pandas frame."""
    inputs = session.get_inputs()
    if isinstance(X, np.ndarray):
        return {"X": X if inputs[0].type == "tensor(string)" else X.astype(float)}
    return {
        one.name: (
            column.to_numpy(object, na_value="")
            if one.type == "tensor(string)"
            else column.astype("Float64").to_numpy(float, na_value=np.nan)
        ).reshape(-1, 1)
        for one, (_, column) in zip(inputs, X.items(), strict=True)
    }


def assert_serves_alike(model, X, session=None):
    """The rows are chosen to be awkward, and so may be unlike the training rows."""
    session = session or open_session(model)
    labels, proba = session.run(None, feeds(session, X))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This batch is unlike")
        assert labels.tolist() == model.predict(X).tolist()
        # The scores are the same sums; only the exponential is another library's.
        assert_allclose(proba, model.predict_proba(X), rtol=1e-14, atol=0)
    return labels, proba
