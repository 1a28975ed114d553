"""An estimator as plain data, which pickles and saved files both hold (docs/model-format.md).

Private attributes get stable names here, and private classes become dicts of arrays. Any change
to fitted attributes or state raises VERSION and adds an entry to MIGRATIONS.
"""

from collections.abc import Callable
from functools import cache
from inspect import Parameter, signature
from itertools import pairwise
from operator import is_
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from csboost._hpwr.items import Items
from csboost._hpwr.rules import Rules
from csboost._schema import Schema
from csboost._store import is_public
from csboost._trees.ensemble import Ensemble
from csboost._trees.tree import Tree
from csboost._version import __version__

VERSION = 1

Fields = dict[str, Any]

# Entry v takes a public class's name, its attributes (with its parameters) and its state, and
# brings the last two from version v to v + 1 in place. A new parameter takes its default unaided.
MIGRATIONS: dict[int, Callable[[str, Fields, Fields], None]] = {}

TREE = ("feature", "threshold", "n_children", "branch", "class_weights", "missing_to")
RULES = ("conditions", "observed", "residuals", "evidence", "prior")
AXES = ("columns", "codes", "centres", "units")
PROTOTYPES = ("label", "points", "weights", "reach")

# Stored name -> attribute, for those that are plain data already.
_PLAIN = {
    "class_weights": "_class_weights",
    "column_labels": "_column_labels",
    "confidence_limit": "_limit",
    "insides": "_insides",
    "intercept": "_intercept",
    "k": "_k",
    "keeps_frames": "_keeps_frames",
    "normal": "_normal",
    "offset": "_offset",
    "reach": "_reach",
    "support": "_support",
}


@cache
def public_base(kind: type) -> type:
    """The estimator of ours that a class is, or derives from."""
    return next(filter(is_public, kind.__mro__), object)


@cache
def parameters_of(kind: type) -> Fields:
    """The constructor's arguments, with their defaults."""
    return {name: one.default for name, one in signature(kind).parameters.items()}


def check_version(version: int, release: Any, what: str) -> None:
    if version > VERSION:
        raise ValueError(
            f"{what} is from a newer csboost ({release!s:.40}, format version {version}). This is "
            f"csboost {__version__}, which reads up to version {VERSION}; upgrade it."
        )


def migrate(kind: type, version: int, attributes: Fields, state: Fields) -> None:
    """Bring what an earlier version stored up to date."""
    base = public_base(kind)
    for step in range(version, VERSION):
        MIGRATIONS[step](base.__name__, attributes, state)
    for name, default in parameters_of(base).items():
        if name not in attributes and default is not Parameter.empty and not hasattr(kind, name):
            attributes[name] = default


def pack(attributes: Fields) -> Fields:
    """Take our private attributes out of a copy of `vars(estimator)`, and return their state."""
    state = {key: attributes.pop(name) for key, name in _PLAIN.items() if name in attributes}
    if isinstance(attributes.get("_schema"), Schema):
        state["columns"] = attributes.pop("_schema").categories
    if isinstance(attributes.get("_items"), Items):
        items = attributes.pop("_items")
        state |= {"columns": items.schema.categories, "cuts": items.cuts}
        state["rules"] = _fields(attributes.pop("_rules"), RULES)
    has_trees = isinstance(attributes.get("_ensemble"), Ensemble)
    if attributes.keys() >= {"_votes", "_ensemble"}:
        state |= _pack_votes(attributes)
    elif has_trees and "intercept" in state:
        ensemble = attributes.pop("_ensemble")
        state["trees"] = _pack_trees(ensemble.trees)
        state["node_scores"] = np.concatenate(ensemble.tables)
    elif has_trees:
        state["tree"] = _fields(attributes.pop("_ensemble").trees[0], TREE)
    if "normal" in state or "k" in state:
        state |= _pack_points(attributes)
    return state


def unpack(attributes: Fields, state: Fields) -> Fields:
    """The inverse of `pack`: all of `vars(estimator)`."""
    found = attributes | {name: state[key] for key, name in _PLAIN.items() if key in state}
    if "rules" in state:
        found["_items"] = Items(Schema(state["columns"]), state["cuts"])
        found["_rules"] = Rules(**state["rules"])
    elif "axes" in state:
        found |= _unpack_points(state)
    elif "columns" in state:
        found["_schema"] = Schema(state["columns"])
    if "votes" in state:
        found |= _unpack_votes(attributes, state)
    elif "trees" in state:
        trees = _unpack_trees(state["trees"])
        found["_ensemble"] = Ensemble(trees, _by_tree(state["node_scores"], trees), by_vote=False)
    elif "tree" in state:
        tree = Tree(**state["tree"])
        found["_ensemble"] = Ensemble([tree], [tree.proba], by_vote=False)
    return found


def _fields(holder: Any, names: tuple[str, ...]) -> Fields:
    return {name: getattr(holder, name) for name in names}


def _pack_trees(trees: list[Tree]) -> Fields:
    """Laid end to end, since thousands of small arrays are slow to store."""
    packed: Fields = {"sizes": np.array([len(tree.feature) for tree in trees], np.int32)}
    for name in TREE:
        parts = [getattr(tree, name) for tree in trees]
        packed[name] = None if parts[0] is None else np.concatenate(parts)
    return packed


def _unpack_trees(packed: Fields) -> list[Tree]:
    arrays = {name: packed[name] for name in TREE if packed[name] is not None}
    return [
        Tree(**{name: array[part] for name, array in arrays.items()})
        for part in _parts(packed["sizes"])
    ]


def _parts(sizes: Any) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]


def _by_tree(by_node: NDArray[Any], trees: list[Tree]) -> list[NDArray[Any]]:
    return [by_node[part] for part in _parts([len(tree.feature) for tree in trees])]


def _pack_votes(attributes: Fields) -> Fields:
    if isinstance(attributes.get("history_"), Bunch):
        attributes["history_"] = dict(attributes["history_"])
    state: Fields = {"votes": np.array(attributes.pop("_votes")), "scoring": "members"}
    ensemble = attributes.pop("_ensemble")
    if ensemble is None:
        return state
    state["scoring"] = "votes" if ensemble.by_vote else "nodes"
    if not ensemble.by_vote:
        # Not worked out again on loading, as logarithms differ from one machine to the next.
        state["node_scores"] = np.concatenate(ensemble.tables)
    trees = [getattr(model, "_tree", None) for model in attributes.get("estimators_", ())]
    if len(trees) != len(ensemble.trees) or not all(map(is_, trees, ensemble.trees)):
        state["trees"] = _pack_trees(ensemble.trees)  # someone has changed `estimators_`
    return state


def _unpack_votes(attributes: Fields, state: Fields) -> Fields:
    votes = list(state["votes"])
    found: Fields = {"_votes": votes, "_ensemble": None}
    if "history_" in attributes:
        found["history_"] = Bunch(**attributes["history_"])
    if state["scoring"] != "members":
        if "trees" in state:
            trees = _unpack_trees(state["trees"])
        else:
            trees = [model._tree for model in attributes["estimators_"]]
        by_vote = state["scoring"] == "votes"
        tables = votes if by_vote else _by_tree(state["node_scores"], trees)
        found["_ensemble"] = Ensemble(trees, tables, by_vote=by_vote)
    return found


def _pack_points(attributes: Fields) -> Fields:
    if "_embedding" not in attributes:
        return {}
    embedding = attributes.pop("_embedding")
    state = {"columns": embedding.schema.categories, "axes": _fields(embedding, AXES)}
    if "_prototypes" in attributes:
        state["prototypes"] = [_fields(one, PROTOTYPES) for one in attributes.pop("_prototypes")]
    return state


def _unpack_points(state: Fields) -> Fields:
    # Here, since `import csboost` does without the survey.
    from csboost.survey._knn import Prototypes
    from csboost.survey._points import Embedding

    found: Fields = {"_embedding": Embedding(Schema(state["columns"]), **state["axes"])}
    if "prototypes" in state:
        found["_prototypes"] = [Prototypes(**one) for one in state["prototypes"]]
    return found
