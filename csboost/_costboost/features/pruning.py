"""Takes out of a fitted model the categories that are rare, and what it has no use for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from csboost._costboost.features.base import FeatureEncoder, FeatureMap
from csboost._costboost.features.categories import FEW_CATEGORIES
from csboost._costboost.features.frequency import Frequency
from csboost._costboost.features.lookup import Lookup
from csboost._costboost.features.vocabulary import Vocabulary
from csboost._costboost.features.words import WordScore
from csboost._costboost.sample import Sample, dense, word_columns
from csboost._data.schema import ColumnKind, ColumnType
from csboost._model import UNSEEN, Submodel, TreeModel, append_columns

_Kind = TypeVar("_Kind", bound=FeatureEncoder)


def prune(
    model: TreeModel, vocabularies: list[Vocabulary], sample: Sample, frequency: Frequency
) -> tuple[TreeModel, Sample]:
    """The model with only what it needs, and the sample as that model would encode it."""
    texts = sample.rows.texts
    text_of = {} if texts is None else dict(zip(word_columns(model.schema), texts.T, strict=True))
    model = _with_used_vocabularies(model, vocabularies)
    model, new_levels = _with_kept_categories(model, frequency)
    X = _recoded(sample.rows.X, new_levels)
    for j in new_levels:
        if model.schema.columns[j].kind is ColumnKind.TEXT:
            X[:, [j]] = np.array([[len(text) if text else np.nan] for text in text_of[j]])
    X = append_columns(X, [one.scores(text_of[one.column]) for one in model.vocabularies])
    return model, replace(sample, rows=replace(sample.rows, X=X))


def _with_used_vocabularies(model: TreeModel, vocabularies: list[Vocabulary]) -> TreeModel:
    scores = [one for submodel in model.submodels for one in _encoders(submodel, WordScore)]
    used = {one.column for one in scores}
    n_dropped, shifts = 0, {}
    for vocabulary in vocabularies:
        shifts[vocabulary.column] = n_dropped
        if vocabulary.column not in used:
            n_dropped += vocabulary.width
    columns = list(model.schema.columns)
    for j in set(word_columns(model.schema)) - used:
        column = columns[j]._replace(has_words=False)
        columns[j] = column if column.categories else column.with_categories([])

    def moved(score: WordScore) -> WordScore:
        return replace(score, position=score.position - shifts[score.column])

    return replace(
        model,
        schema=replace(model.schema, columns=tuple(columns)),
        submodels=tuple(_changed(submodel, WordScore, moved) for submodel in model.submodels),
        vocabularies=tuple(one for one in vocabularies if one.column in used),
    )


def _with_kept_categories(
    model: TreeModel, frequency: Frequency
) -> tuple[TreeModel, dict[int, NDArray[np.intp]]]:
    """Also returns the `new_levels` of `Lookup.pruned`.

    The many categories of a column that no tree uses, such as an identifier, all go.
    """
    used = {
        j for one in model.submodels for lookup in _encoders(one, Lookup) for j in lookup.columns
    }
    columns, new_levels = list(model.schema.columns), {}
    for j, is_kept in frequency.is_kept.items():
        kept = np.flatnonzero(is_kept[1:])
        if j not in used and len(kept) > FEW_CATEGORIES:
            kept = kept[:0]
        if len(kept) == len(is_kept) - 1:
            continue
        if j in used and not len(kept):
            columns[j] = _with_stand_in(columns[j])
        else:
            columns[j] = columns[j].with_categories(kept.tolist())
        new_levels[j] = np.full(len(is_kept), -1)
        new_levels[j][np.append(0, kept + 1)] = np.arange(len(kept) + 1)
    submodels = tuple(
        _changed(submodel, Lookup, lambda lookup: lookup.pruned(new_levels))
        for submodel in model.submodels
    )
    schema = replace(model.schema, columns=tuple(columns))
    return replace(model, schema=schema, submodels=submodels), new_levels


def _with_stand_in(column: ColumnType) -> ColumnType:
    """Still categorical, so that the model can tell a missing value from any other."""
    stand_in = "(rare)" if isinstance(column.categories[0], str) else 0
    return column.with_categories([0])._replace(categories=(stand_in,))


def _encoders(submodel: Submodel, kind: type[_Kind]) -> list[_Kind]:
    encoders = submodel.features.encoders if isinstance(submodel.features, FeatureMap) else ()
    return [one for one in encoders if isinstance(one, kind)]


def _changed(submodel: Submodel, kind: type[_Kind], change: Callable[[_Kind], _Kind]) -> Submodel:
    """With each encoder of one kind changed."""
    if not isinstance(submodel.features, FeatureMap):
        return submodel
    encoders = [change(one) if isinstance(one, kind) else one for one in submodel.features.encoders]
    return replace(submodel, features=FeatureMap(tuple(encoders)))


def _recoded(X: Any, new_levels: dict[int, NDArray[np.intp]]) -> Any:
    if not new_levels:
        return X
    recoded = X.tolil() if issparse(X) else X.copy(order="K")
    for j, levels in new_levels.items():
        codes = np.where(levels > 0, levels - 1, UNSEEN)
        codes[0] = np.nan
        recoded[:, [j]] = codes[np.fmax(dense(X[:, [j]]), -1).astype(np.intp) + 1]
    return recoded.tocsc() if issparse(X) else recoded
