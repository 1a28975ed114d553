"""CostBoost's fit, from a sample of the rows and sums over them, wherever they are."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import Binner
from csboost._costboost.boosting import ONE, Boosted, Booster, EarlyStopping
from csboost._costboost.calibration import calibrate
from csboost._costboost.crossings import find_crossings
from csboost._costboost.diagnostics import HEAD_ROWS, warn_if_dependent
from csboost._costboost.encoding import FEW_CATEGORIES, Encoder, Features
from csboost._costboost.folds import design_effect, plan_folds, plan_group_folds
from csboost._costboost.hyperparameters import choose_hyperparameters
from csboost._costboost.rows import RowSource
from csboost._costboost.sample import Sample
from csboost._costboost.trees import assemble, held_out_gains
from csboost._costboost.validation import N_FOLDS, Role, Segments
from csboost._data.schema import ColumnKind, ColumnType, Schema
from csboost._model import Link, Submodel, TreeModel
from csboost._tree.tree import shares_of
from csboost._utils.typing import Fields, Floats
from csboost._utils.warnings import warn

N_VALIDATED, N_REFITTED = 2, 3  # the most models of each kind, where there is a `time`


@dataclass(frozen=True)
class Options:
    """The estimator's arguments, checked."""

    max_rounds: int
    max_depth: int | None
    learning_rate: float | None
    monotonic: NDArray[np.int8]  # for each column, toward the positive class
    positive: int
    seed: int
    verbose: bool

    def seeds(self, n_rounds: int) -> Iterable[int]:
        """One for each round."""
        seeds = iter(range(self.seed << 32, (self.seed << 32) + n_rounds))
        return (
            tqdm((seed for seed in seeds), "CostBoostClassifier", unit="round")
            if self.verbose
            else seeds
        )


class _Validated(NamedTuple):
    boosted: Boosted
    usable: NDArray[np.int32]
    slope: float
    intercept: float
    held_out: Floats


class _Fitted(NamedTuple):
    submodel: Submodel
    intercept: float
    stopping: EarlyStopping
    gains: Floats  # of each column
    held_out: Floats  # `scores.count_scores`


def fit_model(
    source: RowSource,
    schema: Schema,
    names: list[Any],
    class_weights: Floats,
    options: Options,
    pool: ThreadPool,
) -> tuple[Fields, Sample, dict[int, Floats]]:
    """The fitted attributes that depend on the rows, their sample, and the held-out scores."""
    n_classes, total = len(class_weights), class_weights.sum()
    sample = source.sample(n_classes)
    warn_if_dependent(source.head(HEAD_ROWS), sample, schema, names, options.positive, total)
    binner = Binner.fit(sample, schema, class_weights, options.monotonic)
    source.load(binner, n_classes)
    row_weight = _in_steps(total / sample.count_distinct())
    # A power of two, which keeps whole weights exact and every sum within 64 bits.
    unit = min(math.ldexp(1.0, 31 - math.frexp(total * (1 + 1e-9))[1]), 1.0)
    has_groups, (buckets, marks) = sample.rows.groups is not None, source.total("bucket_weights")
    folds = (
        plan_group_folds(buckets, N_FOLDS)
        if has_groups
        else plan_folds(buckets, marks, N_FOLDS, binner.is_coarse, binner.has_many_categories)
    )
    segments = Segments(
        source.total("assign_folds", folds, len(binner.period_edges) + 1), has_groups
    )
    if sample.rows.time is not None and len(segments.weights) == 1:
        warn("time is the same in every row, so the model is validated without it.")
    elif len(segments.weights) > 1 and segments.later_rows(options.positive, 1) is None:
        warn(
            "time leaves no later rows to validate on, as no point in time has both classes on "
            "both sides. The model is validated on random rows, and may not hold for later ones."
        )
    if has_groups and np.count_nonzero(buckets[options.positive]) == 1:
        warn(
            "All the positive rows are in one of the groups, so nothing can show how the model "
            "carries over to a new group, and it will learn little. Use smaller groups, or none."
        )
    del marks

    each = []
    # Of two classes the rarer is learnt, so that it does not matter which label sorts first.
    rarer = int(class_weights[1] <= class_weights[0])
    learnt = [rarer] if n_classes == 2 else range(n_classes)
    for k in learnt:
        group_weight = max(_in_steps(design_effect(buckets, k)) if has_groups else 1, row_weight)
        params = choose_hyperparameters(
            segments.class_weights(k),
            row_weight,
            group_weight,
            options.max_depth,
            options.learning_rate,
        )
        booster = Booster(source, segments, k, params, unit, pool)
        each.append(_fit_class(booster, binner, schema, group_weight, options))

    submodels, intercepts, stoppings, gains, held_out = zip(*each, strict=True)
    link = Link.LOGIT if n_classes == 2 else Link.ONE_VS_REST
    longest = max(len(one.losses) for one in stoppings)
    curves = [one.losses + one.losses[-1:] * (longest - len(one.losses)) for one in stoppings]
    fitted = {
        "n_rounds_": max(one.n_kept for one in stoppings),
        "stop_reason_": "no_gain" if all(one.has_stalled for one in stoppings) else "n_estimators",
        "validation_loss_": np.sum(curves, axis=0),
        "_class_weights": class_weights,
        "_importances": shares_of(np.sum(gains, axis=0).clip(0)),
        "_model": TreeModel(
            _without_unused(schema, submodels), submodels, link, np.array(intercepts)
        ),
    }
    return fitted, sample, dict(zip(learnt, held_out, strict=True))


def _in_steps(weight: float) -> float:
    """At least 1, and rounded so that the noise of an estimate seldom moves it."""
    return 2 ** (round(2 * math.log2(max(weight, 1))) / 2)


def _fit_class(
    booster: Booster, binner: Binner, schema: Schema, row_weight: float, options: Options
) -> _Fitted:
    """A model of one class against the rest."""
    source, segments, n_models = booster.source, booster.segments, booster.params.n_models
    monotonic = options.monotonic * np.int8(1 if booster.positive == options.positive else -1)
    source.tell("select_class", booster.positive)
    features = Features.of_numbers(binner, monotonic)
    encoder = Encoder(source, segments, features, booster.unit * ONE)
    encoder.add_columns(schema, monotonic)
    encoder.add_crossings(find_crossings(booster, features, schema, monotonic, options.seed))

    def validate(usable: NDArray[np.int32], roles: NDArray[np.uint8]) -> _Validated:
        boosted = booster.boost(features, usable, roles, options.seeds(options.max_rounds))
        sums = partial(source.total, "calibration_sums", boosted.prior)
        slope, intercept = 0.0, boosted.prior  # if the base rate is all that there is to know
        if len(usable):
            slope, intercept = calibrate(sums, boosted.prior, row_weight)
        held_out = source.total("score_counts", boosted.prior, slope, intercept)
        return _Validated(boosted, usable, slope, intercept, held_out)

    later = segments.later_rows(booster.positive, N_VALIDATED)
    if later is None:
        best = validate(features.all, segments.cross_validation(n_models))
        rounds = best.boosted.rounds
    else:
        # A row's place in time is used only if it helps on the later rows.
        choices = [np.delete(features.all, binner.clocks), features.all][: 1 + bool(binner.clocks)]
        tried = (validate(usable, later) for usable in choices)
        best = min(tried, key=lambda one: one.boosted.stopping.least_loss)
        roles, seeds = (
            segments.all_rows(min(n_models, N_REFITTED)),
            options.seeds(len(best.boosted.rounds)),
        )
        rounds = booster.boost(
            features, best.usable, roles, seeds, best.boosted.gradient_scales
        ).rounds
        # The refit has seen the latest rows, so it may have followed their rate already.
        if best.slope:
            source.tell("keep", np.tile((later == Role.VALIDATE).any(axis=0), (len(roles), 1)))
            sums = partial(source.total, "calibration_sums", best.boosted.prior)
            _, intercept = calibrate(sums, best.boosted.prior, row_weight, best.slope)
            best = best._replace(intercept=intercept)
    sign = -1 if booster.positive == 0 and segments.weights.shape[2] == 2 else 1
    gains = held_out_gains(best.boosted.rounds, len(features.edges))
    return _Fitted(
        assemble(rounds, features, len(monotonic), sign * best.slope, 1 / (booster.unit * ONE)),
        sign * best.intercept,
        best.boosted.stopping,
        features.feature_map(features.all).to_columns(gains, len(monotonic)),
        best.held_out,
    )


def _without_unused(schema: Schema, submodels: tuple[Submodel, ...]) -> Schema:
    """The many categories of a column that no tree uses, such as an identifier, are dropped."""
    maps = [one.features for one in submodels if one.features is not None]
    used = {j for features in maps for columns in features.sources for j in columns}
    return Schema(
        tuple(
            one
            if j in used or len(one.categories) <= FEW_CATEGORIES
            else ColumnType(ColumnKind.EMPTY)
            for j, one in enumerate(schema.columns)
        )
    )
