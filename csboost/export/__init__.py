"""Fitted models in a form that runs without Python."""

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from csboost.export._feed import feed

if TYPE_CHECKING:
    import onnx

__all__ = ["onnx_inputs", "to_onnx"]


def to_onnx(model: Any) -> "onnx.ModelProto":
    """Convert a fitted model to an ONNX graph that gives the same labels and probabilities.

    There is one input for each column, named after it and shaped (n, 1). A column of text is a
    string tensor, with "" for a missing value. Any other is a double tensor, with NaN for a missing
    value, 0 and 1 for booleans, and seconds for dates, times and durations. A model fitted on an
    array takes one matrix, `X`. `onnx_inputs` makes these from a table.

    The outputs are `label`, of shape (n,), and `probabilities`, of shape (n, n_classes) in the
    order of `classes_`. An output whose name a column has taken gains a trailing underscore.

    Parameters
    ----------
    model : fitted classifier
        A `C45Classifier`, a booster of them or a `CostBoostClassifier`, alone or as the best of a
        search such as `CostSearchCV`. CostBoost's labels are those of its present `cost`. It may
        also be a `PolicyClassifier` round one of these, whose labels are those of its `predict`;
        its `per` column is no input.

    Returns
    -------
    onnx.ModelProto

    Raises
    ------
    ImportError
        Without the extra: ``pip install "csboost[onnx]"``.
    TypeError
        If the model is of another kind.
    ValueError
        If ONNX cannot hold its columns or labels exactly, or it is too large for one file.

    Examples
    --------
    >>> from csboost import AdaC2Classifier
    >>> from csboost.datasets import load_hepatitis
    >>> from csboost.export import to_onnx
    >>> X, y = load_hepatitis(return_X_y=True, as_frame=True)
    >>> exported = to_onnx(AdaC2Classifier().fit(X, y))
    >>> [output.name for output in exported.graph.output]
    ['label', 'probabilities']
    """
    try:
        import onnx  # noqa: F401
    except ImportError as error:
        raise ImportError('to_onnx needs onnx: pip install "csboost[onnx]"') from error
    from csboost.export._model import convert

    return convert(model)


def onnx_inputs(model: Any, X: Any) -> dict[str, NDArray[Any]]:
    """Convert a table to the inputs of a model's ONNX graph, for ``session.run(None, inputs)``.

    The table is read as `predict` reads it, with the same errors and warnings. Each category is
    written as it was in `fit`, and those that `fit` did not see become one placeholder.

    Parameters
    ----------
    model : fitted classifier
        As in `to_onnx`. If it ends a pipeline, the rows pass through the earlier steps.
    X : DataFrame, array, dict or list of dicts
        Anything that the model predicts on. A sparse table becomes dense, as the graph needs.

    Returns
    -------
    dict of str to ndarray

    Examples
    --------
    >>> import pandas as pd
    >>> from csboost import C45Classifier
    >>> from csboost.export import onnx_inputs
    >>> X = pd.DataFrame({"age": [34, 61], "ward": ["03", "07"]})
    >>> inputs = onnx_inputs(C45Classifier().fit(X, [0, 1]), {"age": None, "ward": 7})
    >>> {name: values.tolist() for name, values in inputs.items()}
    {'age': [[nan]], 'ward': [['07']]}
    """
    return feed(model, X)
