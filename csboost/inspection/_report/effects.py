"""How the main columns act: their mean Shapley value in each range or category of their values."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._base import tree_model_of
from csboost._data.named import learn_column, read_amounts, read_keys, read_moments
from csboost._data.selection import table_of
from csboost._policy import queries
from csboost._utils.indexing import rows_of
from csboost._utils.typing import Floats
from csboost.inspection._explain import explain
from csboost.inspection._report.findings import Effect
from csboost.inspection._report.scored import ScoredRows
from csboost.inspection._report.subgroups import MIN_ROWS, MISSING

_N_ROWS = 1000
_N_COLUMNS = 6
_N_BINS = 6
_MOST_VALUES = 10  # that each get a bar of their own
_LEAST_SHARE = 0.01
_OTHER = "(other)"

# The bins' names, and each row's bin or -1.
Bins = tuple[list[str], NDArray[np.intp]]


def main_effects(scored: ScoredRows) -> tuple[list[Effect], str]:
    """With the scale of the contributions. There are none for another library's model."""
    estimator, _ = queries.estimator_of(scored.model)
    if tree_model_of(estimator) is None:
        return [], ""
    rows = np.flatnonzero(scored.weights)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_N_ROWS])
    X, weights = rows_of(scored.X, rows), scored.weights[rows]
    why = explain(scored.model, X, label=scored.classes.tolist()[scored.positive])
    features = table_of(queries.features_of(scored.model, X))
    sizes = weights @ np.abs(why.contributions)
    effects = []
    for j in np.argsort(-sizes, kind="stable")[:_N_COLUMNS].tolist():
        if sizes[j] <= _LEAST_SHARE * sizes.sum():
            break
        name = why.feature_names[j]
        labels, bins = _bins(features, name if name in features.names else features.names[j])
        shown = [k for k in range(len(labels)) if np.count_nonzero(bins == k) >= MIN_ROWS]
        means = [
            np.average(why.contributions[bins == k, j], weights=weights[bins == k]) for k in shown
        ]
        values = [labels[k] for k in shown]
        effects.append(Effect(name, float(sizes[j] / sizes.sum()), values, np.array(means)))
    return effects, why.scale


def _bins(table: Any, name: Any) -> Bins:
    kind = learn_column(table, name, "report")["kind"]
    if kind == "numeric":
        return _ranges(read_amounts(table, name, "report"), _number_text)
    if kind == "datetime":
        return _ranges(read_moments(table, name, "report"), _date_text)
    keys, codes = read_keys(table, name, "report")
    counts = np.bincount(codes)
    commonest = [k for k in np.argsort(-counts, kind="stable")[:_N_BINS] if counts[k] >= MIN_ROWS]
    bins = np.full(len(keys), len(commonest))
    bins[commonest] = np.arange(len(commonest))
    labels = [MISSING if keys[k] is None else str(keys[k]) for k in commonest]
    return [*labels, _OTHER], bins[codes]


def _ranges(values: Floats, text: Callable[[float], str]) -> Bins:
    """About equally full, with their ends rounded."""
    is_known = ~np.isnan(values)
    distinct = np.unique(values[is_known])
    if len(distinct) <= _MOST_VALUES:
        labels, bins = [text(value) for value in distinct], np.searchsorted(distinct, values)
    else:
        shares = np.arange(1, _N_BINS) / _N_BINS
        ends = np.unique(np.quantile(values[is_known], shares, method="lower"))
        ends = np.array(list({text(end): end for end in ends}.values()))
        texts = [text(end) for end in ends]
        between = [f"over {low}, to {high}" for low, high in pairwise(texts)]
        labels = [f"up to {texts[0]}", *between, f"over {texts[-1]}"]
        bins = np.searchsorted(ends, values)
    return [*labels, MISSING], np.where(is_known, bins, len(labels))


def _number_text(value: float) -> str:
    if 1000 <= abs(value) < 10_000:  # it may be a year
        return f"{value:.0f}"
    return f"{float(f'{value:.3g}'):,.12g}"


def _date_text(seconds: float) -> str:
    return str(np.datetime64(int(seconds // 86_400), "D"))
