"""The private attributes of earlier versions, which a subclass may have pickled as they were.

Such a pickle carries no version, so the names of the attributes tell its age.
"""

from importlib import import_module

import numpy as np

from csboost._store.migrations import policy
from csboost._store.migrations.costboost import split_importances
from csboost._utils.typing import Fields

_POLICY_STATE = {
    "rule": "_fitted_rule",
    "dropped_columns": "_dropped",
    "select_threshold": "_select_threshold",
}


def upgrade_vars(attributes: Fields) -> Fields:
    """Change the attributes in place, and return any state that is still to be unpacked."""
    if "_ensemble" in attributes:
        _join_into_model(attributes)
    if "_fitted_rule" not in attributes:
        return {}
    state = {key: attributes.pop(name) for key, name in _POLICY_STATE.items()}
    policy.to_version_3(attributes, state)
    return state


def _join_into_model(attributes: Fields) -> None:
    """Format 1 held the parts of a `TreeModel` apart."""
    models = import_module("csboost._model")
    ensemble, schema = attributes.pop("_ensemble"), attributes.pop("_schema", None)
    link, others = models.Link.IDENTITY, {}
    if "_votes" in attributes:
        attributes["_max_score"] = attributes.pop("_reach")
        if ensemble is None:
            attributes["_model"] = None
            return
        schema = attributes["estimators_"][0]._model.schema
        link, others = models.Link.VOTE, {"max_score": attributes["_max_score"][-1]}
    elif "_intercept" in attributes:
        link, others = models.Link.LOGIT, {"intercept": attributes.pop("_intercept")}
        trees = {
            name: np.concatenate([getattr(tree, name) for tree in ensemble.trees])
            for name in ("feature", "n_children", "class_weights")
        }
        trees["sizes"] = np.array([len(tree.feature) for tree in ensemble.trees], np.int32)
        attributes["_importances"] = split_importances(
            trees, np.concatenate(ensemble.tables), attributes["n_features_in_"]
        )
    attributes["_model"] = models.TreeModel.of(schema, ensemble, link, **others)
