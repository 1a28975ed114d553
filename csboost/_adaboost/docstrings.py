"""The parts of the boosters' docstrings that they all share."""

from collections.abc import Callable
from inspect import cleandoc
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_FIRST = """estimator : classifier, default=None
    The base estimator; None is `C45Classifier()`. One that takes no `sample_weight` is fitted
    on a weighted resample.
n_estimators : int, default=10
    The maximum number of boosting rounds."""

COST = """cost : float, dict or "balanced", default=1.25
    C_P / C_N, so the paper's 1:0.8 is 1.25; or each label's cost of being misclassified; or the
    inverse class weights. Only ratios matter. Tune it: it is not a real price."""

START = """start : {"uniform", "cost"}, default="uniform"
    The first distribution: that of Sun et al. 2007, or proportional to the costs."""

_LAST = """pos_label : label, default=None
    The positive class; None is the class of least total weight.
learning_rate : float, default=1.0
    Multiplies each alpha, in the update and in the vote.
n_jobs : int, default=None
    Threads, for our own base estimators too; None is the available cores. The model does not
    depend on it.
random_state : int or RandomState, default=None
    Seeds the base estimators and any resampling; None is that of `estimator`.
verbose : int, default=0
    1 shows a progress bar.

Attributes
----------
estimators_ : list of classifiers
estimator_weights_ : ndarray
    Each round's vote: the paper's alpha, with its 1/2, times `learning_rate`.
pos_label_ : label
stop_reason_ : {"n_estimators", "perfect", "no_edge"}
    All rounds were run; or a learner made no error; or one had an alpha of 0 or less, and was
    dropped unless it was the first.
history_ : dict of ndarrays
    For each round `alpha`, `Z`, `error`, and the share of that round's distribution on `TP`,
    `FP`, `TN` and `FN`.
feature_importances_ : ndarray of shape (n_features_in_,)
    Those of the base estimators, weighted by their votes.
classes_ : ndarray of shape (n_classes,)
n_features_in_ : int
feature_names_in_ : ndarray of shape (n_features_in_,)
    Only where the columns of X have text names."""


def with_parameters(*own: str) -> Callable[[_Class], _Class]:
    """Complete a booster's docstring, given the entries of its own parameters."""

    def complete(booster: _Class) -> _Class:
        summary = cleandoc(booster.__doc__ or "")
        booster.__doc__ = "\n".join([summary, "\nParameters\n----------", _FIRST, *own, _LAST])
        return booster

    return complete
