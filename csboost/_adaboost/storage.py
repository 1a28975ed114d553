"""A fitted booster as plain data, and its checks (docs/model-format.md)."""

from operator import is_

import numpy as np
from sklearn.utils import Bunch

from csboost._c45.classifier import C45Classifier
from csboost._model import Link, TreeModel
from csboost._store.checks import Stored
from csboost._store.field_checks import array, finite, require
from csboost._tree.ensemble import Ensemble
from csboost._tree.storage import by_tree, pack_trees, unpack_trees
from csboost._utils.typing import Fields, Floats


def pack(attributes: Fields) -> Fields:
    if isinstance(attributes.get("history_"), Bunch):
        attributes["history_"] = dict(attributes["history_"])
    state: Fields = {"votes": np.array(attributes.pop("_votes")), "scoring": "members"}
    if (model := attributes.pop("_model")) is None:
        return state
    ensemble = model.ensemble
    state["scoring"] = "votes" if ensemble.by_vote else "nodes"
    if not ensemble.by_vote:
        # Not worked out again on loading, as logarithms differ from one machine to the next.
        state["node_scores"] = np.concatenate(ensemble.tables)
    trees = [getattr(member, "_tree", None) for member in attributes.get("estimators_", ())]
    if len(trees) != len(ensemble.trees) or not all(map(is_, trees, ensemble.trees)):
        state["trees"] = pack_trees(ensemble.trees)  # someone has changed `estimators_`
    return state


def unpack(attributes: Fields, state: Fields) -> Fields:
    votes = list(state["votes"])
    found: Fields = {"_votes": votes, "_model": None}
    if "history_" in attributes:
        found["history_"] = Bunch(**attributes["history_"])
    if state["scoring"] != "members":
        members = attributes["estimators_"]
        trees = unpack_trees(state["trees"]) if "trees" in state else [m._tree for m in members]
        by_vote = state["scoring"] == "votes"
        tables = votes if by_vote else by_tree(state["node_scores"], trees)
        found["_model"] = voting_model(members, Ensemble(trees, tables, by_vote), state["reach"])
    return found


def voting_model(members: list[C45Classifier], ensemble: Ensemble, max_score: Floats) -> TreeModel:
    return TreeModel.of(members[0]._model.schema, ensemble, Link.VOTE, max_score=max_score[-1])


def check(stored: Stored, votes_softly: bool, vote_shape: tuple[int, ...], extra: str) -> None:
    """`vote_shape` is that of a round's `estimator_weights_`, and `extra` names more state."""
    fitted, state = stored.fitted, stored.state
    members = fitted.get("estimators_")
    require(type(members) is list and members, "estimators_ is not a list of learners")
    assert members is not None
    scoring = "nodes" if votes_softly else "votes"
    if type(members[0]) is not C45Classifier:
        scoring = "members"
    n_classes, n_features = stored.has(
        "estimators_ estimator_weights_ history_ pos_label_ stop_reason_",
        f"votes reach scoring {extra}" + " node_scores" * (scoring == "nodes"),
    )
    stored.check_members(members, n_features, same_classes=True)
    require(str(state["scoring"]) == scoring, "scoring does not suit the learners")
    n_rounds, n_outputs = len(members), 1 if n_classes == 2 else n_classes
    finite(state, "votes", n_rounds, n_classes, n_outputs)
    finite(state, "reach", n_rounds, low=0)
    finite(fitted, "estimator_weights_", n_rounds, *vote_shape)
    if scoring == "nodes":
        n_nodes = sum(len(member._tree.feature) for member in members)
        finite(state, "node_scores", n_nodes, n_outputs)
    history = fitted["history_"]
    require(type(history) is dict and type(fitted["stop_reason_"]) is str, "history_ is wrong")
    for name in history:
        array(history, name, np.float64, n_rounds)
