"""A table's text as the inputs of a graph, which takes it already split into terms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.features.vocabulary import Vocabulary, split_terms
from csboost._data.kinds import ColumnKind
from csboost._data.table import Table
from csboost._model import TreeModel


def vocabularies_by_input(model: TreeModel, names: Any) -> dict[str, Vocabulary]:
    """A column of prose gives its name to its terms. Any other keeps it for its own input."""
    taken, found = set() if names is None else set(map(str, names)), {}
    for vocabulary in model.vocabularies:
        assert isinstance(vocabulary, Vocabulary)
        j = vocabulary.column
        name, column = f"x{j}" if names is None else str(names[j]), model.schema.columns[j]
        if names is None or column.kind is not ColumnKind.TEXT or column.quantity:
            name += "_terms"
            while name in taken:
                name += "_"
        taken.add(name)
        found[name] = vocabulary
    return found


def feed_words(model: TreeModel, table: Table, names: Any) -> dict[str, NDArray[np.object_]]:
    """[row, term] for each vocabulary, padded with empty text."""
    inputs = {}
    for name, vocabulary in vocabularies_by_input(model, names).items():
        texts, text_of_row = model.schema.texts(table, vocabulary.column)
        each = [split_terms(text) for text in texts]
        padded = np.full((len(each), max(*map(len, each), 1)), "", object)
        for row, terms in zip(padded, each, strict=True):
            row[: len(terms)] = terms
        inputs[name] = padded[text_of_row]
    return inputs
