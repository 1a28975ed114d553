"""What can be fitted on a cluster, and the order of the work."""

from collections.abc import Collection
from typing import Any, TypeVar

from dask import delayed
from dask.distributed import Client, get_client
from sklearn.base import clone

from csboost._adaboost import remote as remote_booster
from csboost._adaboost.base import Booster, CostSensitiveBooster
from csboost._adaboost.synthesis.boosters import DataBoostIMClassifier, SMOTEBoostClassifier
from csboost._base import is_own_learner
from csboost._c45.classifier import C45Classifier, settings_of_tree
from csboost._costboost import remote as remote_costboost
from csboost._costboost.classifier import CostBoostClassifier
from csboost._tree.binning import MAX_BINS
from csboost._utils.params import count_threads
from csboost._utils.warnings import collected, warn
from csboost.dask._actor_pool import ActorPool
from csboost.dask._adaboost import ClusterBoosterRows
from csboost.dask._collections import column_named
from csboost.dask._costboost import ClusterTable
from csboost.dask._partitions import align, as_rows
from csboost.dask._summary import Request, summarise
from csboost.dask._tasks import Tasks

_Model = TypeVar("_Model", bound=Booster | CostBoostClassifier)
_A_TREE = "C45Classifier(max_depth=3, max_bins=255, subtree_raising=False)"


def fit(
    estimator: _Model,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    sample_cost: Any = None,
    client: Client | None = None,
    *,
    groups: Any = None,
    time: Any = None,
) -> _Model:
    """Fit a copy of an estimator on rows that stay on the workers of a Dask cluster.

    Parameters
    ----------
    estimator : CostBoostClassifier, or a booster that only reweights
        A booster's base estimator must be a `C45Classifier` with `max_bins` and `max_depth` set.
        `n_jobs` is the threads on each worker; None is all that the worker has.
    X : Dask array or DataFrame of shape (n_samples, n_features)
        It is read a partition at a time, more than once, and need not fit in the workers' memory.
    y, sample_weight, sample_cost : Dask array or Series of shape (n_samples,)
        As in the estimator's own `fit`. They are paired with the rows of X by position, however
        they are partitioned.
    client : distributed.Client, default=None
        None is the current one.
    groups, time : column name, or Dask array or Series of shape (n_samples,), default=None
        As in `CostBoostClassifier.fit`, and paired with the rows like `y`.

    Returns
    -------
    model : an ordinary fitted estimator, which needs no cluster
    """
    if isinstance(time, str):
        time = column_named(X, time, "time")
    if isinstance(groups, str):
        groups, X = column_named(X, groups, "groups"), X.drop(columns=groups)
    optional = {"sample_weight": sample_weight, "sample_cost": sample_cost}
    optional |= {"groups": groups, "time": time}
    given = {"X": X, "y": y} | {k: v for k, v in optional.items() if v is not None}
    limits = _check_estimator(estimator, given.keys())
    given = {name: as_rows(name, values) for name, values in given.items()}
    model = clone(estimator)
    with Tasks(_checked_client(client), bool(model.verbose)) as tasks:
        parts, some_deleted = align(tasks, given)
        is_constrained = getattr(model, "monotonic_cst", None) is not None
        request = Request(
            *limits, some_deleted, is_constrained, getattr(model, "text_features", ())
        )
        summary, sample = summarise(tasks, parts, request)
        for message in summary.warnings:
            warn(message)
        n_jobs = model.n_jobs or (model.estimator.n_jobs if isinstance(model, Booster) else None)
        with ActorPool(tasks, parts, summary, n_jobs) as actors, actors.client_threads() as pool:
            if isinstance(model, CostBoostClassifier):
                source, has_costs = ClusterTable(actors), model.cost is not None
                remote_costboost.fit_source(
                    model, source, summary, summary.schema, summary.names, pool
                )
            else:
                rows = ClusterBoosterRows(actors, summary, pool, sample_cost is not None)
                has_costs = remote_booster.fit_source(model, rows)
        if has_costs:
            advice = delayed(_advice)(delayed(model, traverse=False), sample)
            for message in tasks.compute([advice])[0]:
                warn(message)
    return model


def _advice(model: Any, sample: Any) -> list[str]:
    with collected() as messages:
        if isinstance(model, CostBoostClassifier):
            remote_costboost.warn_if_constant(model, sample)
        else:
            remote_booster.warn_if_constant(model, sample)
    return messages


def _check_estimator(estimator: Any, given: Collection[str]) -> tuple[Any, int | None]:
    """Refuse what can be refused before a row is read; return the first fields of a Request."""
    name = type(estimator).__name__
    if isinstance(estimator, SMOTEBoostClassifier | DataBoostIMClassifier):
        raise ValueError(
            f"{name} makes new rows from the whole table, so it cannot be fitted on a cluster. Use "
            "a booster that only reweights, such as AdaC2Classifier, or CostBoostClassifier."
        )
    own_fits = (Booster.fit, CostSensitiveBooster.fit, CostBoostClassifier.fit)
    if getattr(type(estimator), "fit", None) not in own_fits:
        raise ValueError(
            "estimator must be a CostBoostClassifier or a booster that only reweights, such as "
            f"AdaC2Classifier({_A_TREE}), with no fit of its own; got {estimator!r}. For a search, "
            "use joblib's Dask backend."
        )
    if "sample_cost" in given and not isinstance(estimator, CostSensitiveBooster):
        remedy = "Use a booster with costs, such as AdaC2Classifier."
        if isinstance(estimator, CostBoostClassifier):
            remedy = "Give each row's costs to predict, as fn_cost and fp_cost."
        raise ValueError(f"{name} takes no sample_cost. {remedy}")
    count_threads(estimator.n_jobs)
    if isinstance(estimator, CostBoostClassifier):
        remote_costboost.check_parameters(estimator)
        return estimator.categorical_features, None
    if extra := [one for one in ("groups", "time") if one in given]:
        raise ValueError(f"{name} holds out no rows, so it takes no {extra[0]}. CostBoost does.")
    remote_booster.checked_rule(estimator)
    max_bins = _check_tree(estimator.estimator)
    return estimator.estimator.categorical_features, max_bins


def _check_tree(tree: Any) -> int:
    """Returns its `max_bins`."""
    if not isinstance(tree, C45Classifier) or not is_own_learner(tree):
        raise ValueError(
            "On a cluster the base estimator must be a C45Classifier with max_bins and max_depth; "
            f"got {tree!r}. Set estimator={_A_TREE}, for example."
        )
    count_threads(tree.n_jobs)
    settings = settings_of_tree(tree)
    faults = {
        "max_bins (255 is the finest)": settings.max_bins is None,
        "max_depth": settings.max_depth is None,
        # A stump has no subtree to raise.
        "subtree_raising=False": settings.raises and settings.max_depth != 1,
    }
    if changes := [change for change, is_needed in faults.items() if is_needed]:
        raise ValueError(
            "On a cluster trees are grown from histograms, to a bounded depth. In the base "
            f"estimator, set {' and '.join(changes)}."
        )
    return settings.max_bins or MAX_BINS


def _checked_client(client: Client | None) -> Client:
    if client is None:
        try:
            client = get_client()
        except ValueError:
            raise ValueError(
                "There is no Dask client. Start one, as with dask.distributed.Client(), or pass it "
                "as client."
            ) from None
    if not isinstance(client, Client):
        raise TypeError(f"client must be a dask.distributed.Client; got {client!r}.")
    if client.asynchronous:
        raise ValueError("client must not be asynchronous.")
    return client
