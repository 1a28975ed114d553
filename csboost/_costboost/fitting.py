"""CostBoost's fit, from a sample of the rows and sums over them, wherever they are."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import BinnedRows, Binner
from csboost._costboost.boosting import EarlyStopping, GradientBooster
from csboost._costboost.entities import find_entities
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.features.frequency import Frequency
from csboost._costboost.features.kinds import encode_for_class, find_numbers
from csboost._costboost.features.pruning import prune
from csboost._costboost.features.training import ClassTraining, TableTraining
from csboost._costboost.features.vocabulary import Vocabulary
from csboost._costboost.features.words import WordScore, WordTraining
from csboost._costboost.folds import design_effect, plan_folds, plan_group_folds, weigh_buckets
from csboost._costboost.hyperparameters import choose_hyperparameters, in_steps
from csboost._costboost.identifiers import find_identifiers
from csboost._costboost.linear.blend import final_trees
from csboost._costboost.new_categories import new_category_trees
from csboost._costboost.options import FitOptions
from csboost._costboost.rows import ClassRows, FoldedRows
from csboost._costboost.sample import EncodedRows, Sample, word_columns
from csboost._costboost.sources import RowSource, TableSource
from csboost._costboost.timeline import review_numbers
from csboost._costboost.trainer import Trainer
from csboost._costboost.trees import assemble, held_out_gains
from csboost._costboost.validation import N_FOLDS, Segments
from csboost._costboost.weight_unit import divide_weights, find_weight_unit, sample_in_units
from csboost._data.schema import Schema
from csboost._model import Link, Submodel, TreeModel, append_columns
from csboost._tree.binary import BinaryTrees
from csboost._tree.tree import shares_of
from csboost._utils.typing import Fields, Floats
from csboost._utils.warnings import warn


class _Folded(NamedTuple):
    rows: RowSource[FoldedRows]
    segments: Segments
    bucket_weights: Floats  # [class, bucket]


class _ClassFit(NamedTuple):
    submodel: Submodel
    intercept: float
    stopping: EarlyStopping
    gains: Floats  # of each column
    score_counts: Floats  # `scores.count_scores` of the held-out rows


def fit_model(
    table: TableSource,
    schema: Schema,
    names: list[Any],
    class_weights: Floats,
    options: FitOptions,
    pool: ThreadPool,
) -> tuple[Fields, Sample, dict[int, Floats]]:
    """The fitted attributes that depend on the rows, their sample, and the held-out scores."""
    n_classes = len(class_weights)
    sample = table.sample(n_classes)
    unit = find_weight_unit(sample, schema)
    sample, class_weights = sample_in_units(sample, unit), class_weights / unit
    entities, identifiers = None, []
    if sample.rows.groups is None and sample.rows.time is None:
        entities = find_entities(sample, schema, class_weights, pool)
        identifiers = find_identifiers(sample, schema, class_weights, entities)
    names = [names[j] for j in schema.sources]
    training = TableTraining(
        sample,
        schema,
        names,
        class_weights,
        options.monotonic,
        identifiers,
        options.max_depth,
        pool,
    )
    numbers = review_numbers(training, find_numbers(training))
    binner = Binner.fit(sample, schema, class_weights, numbers, entities, pool)
    binned = table.bin(binner, n_classes)
    binned.update(divide_weights, unit)
    frequency = Frequency.of(binned, schema, options.monotonic, options.min_frequency)
    folded = _assign_folds(binned, binner, sample, options.positive)
    del binned
    row_weight = in_steps(class_weights.sum() / sample.count_distinct())
    classes, words = _learnt_classes(class_weights), FeatureSet()
    vocabularies = WordScore.fit(
        WordTraining(folded.rows, folded.segments, schema, frequency, classes, row_weight, pool),
        words,
    )
    fits = {
        k: _fit_class(
            k, folded, binner, frequency, words, vocabularies, training, row_weight, options
        )
        for k in classes
    }
    fitted = _combine(list(fits.values()), schema, _anchor(class_weights, options))
    fitted["_model"], sample = prune(fitted["_model"], vocabularies, sample, frequency)
    return fitted, sample, {k: fit.score_counts for k, fit in fits.items()}


def _learnt_classes(class_weights: Floats) -> list[int]:
    """Of two classes the rarer is learnt, so that it does not matter which label sorts first."""
    if len(class_weights) > 2:
        return list(range(len(class_weights)))
    return [1] if class_weights[1] <= class_weights[0] else [0]


def _assign_folds(
    binned: RowSource[BinnedRows], binner: Binner, sample: Sample, positive: int
) -> _Folded:
    has_groups = sample.rows.groups is not None or binner.entities is not None
    bucket_weights, hash_sums = binned.total(weigh_buckets)
    if has_groups:
        folds = plan_group_folds(bucket_weights, N_FOLDS)
    else:
        folds = plan_folds(
            bucket_weights, hash_sums, N_FOLDS, binner.is_coarse, binner.has_many_categories
        )
    rows = binned.derive(FoldedRows.of, folds, len(binner.period_edges) + 1)
    segments = Segments(rows.total(FoldedRows.segment_weights), has_groups)
    if sample.rows.time is not None and len(segments.weights) == 1:
        warn("time is the same in every row, so the model is validated without it.")
    elif len(segments.weights) > 1 and segments.later_rows(positive, 1) is None:
        warn(
            "time leaves no later rows to validate on, as no point in time has both classes on "
            "both sides. The model is validated on random rows, and may not hold for later ones."
        )
    if sample.rows.groups is not None and np.count_nonzero(bucket_weights[positive]) == 1:
        warn(
            "All the positive rows are in one of the groups, so nothing can show how the model "
            "carries over to a new group, and it will learn little. Use smaller groups, or none."
        )
    return _Folded(rows, segments, bucket_weights)


def _fit_class(
    positive: int,
    folded: _Folded,
    binner: Binner,
    frequency: Frequency,
    words: FeatureSet,
    vocabularies: list[Vocabulary],
    table: TableTraining,
    row_weight: float,
    options: FitOptions,
) -> _ClassFit:
    """A model of one class against the rest. `row_weight` is that of one distinct row."""
    segments, n_columns = folded.segments, len(table.schema.encoded_columns)
    group_weight = row_weight  # that of one independent observation
    if segments.has_groups:
        group_weight = max(in_steps(design_effect(folded.bucket_weights, positive)), row_weight)
    params = choose_hyperparameters(
        segments.class_weights(positive),
        row_weight,
        group_weight,
        options.max_depth,
        options.learning_rate,
    )
    rows = folded.rows.derive(ClassRows, positive)
    weight_scale = _weight_scale(table.class_weights.sum())
    booster = GradientBooster(rows, segments, positive, params, weight_scale, table.pool)
    monotonic = _constraints(positive, len(table.class_weights), options)
    training = ClassTraining(table, binner, frequency, booster, monotonic, options.seed, words)
    features = encode_for_class(training)

    trainer = Trainer(booster, features, group_weight, options)
    best, final = trainer.train(binner.trending)
    trees, intercept, score_counts = final_trees(trainer, best, final)

    def log_odds_of(new: EncodedRows) -> Floats:
        X = append_columns(new.X, _word_scores(new, vocabularies, table.schema))
        return assemble(trees, features, n_columns).scores(X, 1)[:, 0] + intercept

    if (offsets := new_category_trees(training, group_weight, log_odds_of)) is not None:
        trees = BinaryTrees.join([trees, offsets])

    # A model of two classes gives the log odds of the second.
    sign = -1 if positive == 0 and len(table.class_weights) == 2 else 1
    gains = held_out_gains(best.boosted.trees, len(features))
    return _ClassFit(
        submodel=assemble(trees.scaled(sign), features, n_columns),
        intercept=sign * intercept,
        stopping=best.boosted.stopping,
        gains=features.feature_map(features.all).to_columns(gains, n_columns),
        score_counts=score_counts,
    )


def _word_scores(rows: EncodedRows, vocabularies: list[Vocabulary], schema: Schema) -> list[Floats]:
    if rows.texts is None:
        return []
    text_of = dict(zip(word_columns(schema), rows.texts.T, strict=True))
    return [one.scores(text_of[one.column]) for one in vocabularies]


def _constraints(learnt: int, n_classes: int, options: FitOptions) -> NDArray[np.int8]:
    """Toward the class that is learnt. Of more than two, only the positive class has any."""
    if learnt == options.positive:
        return options.monotonic
    return -options.monotonic if n_classes == 2 else np.zeros_like(options.monotonic)


def _anchor(class_weights: Floats, options: FitOptions) -> int | None:
    """The class whose probability the others must not move: a constrained one, or the rarest."""
    if len(class_weights) == 2:
        return None
    if options.monotonic.any():
        return options.positive
    return int(np.argsort(-class_weights, kind="stable")[-1])


def _combine(fits: list[_ClassFit], schema: Schema, anchor: int | None) -> Fields:
    submodels = tuple(fit.submodel for fit in fits)
    link = Link.LOGIT if len(fits) == 1 else Link.ONE_VS_REST
    intercepts = np.array([fit.intercept for fit in fits])
    stoppings = [fit.stopping for fit in fits]
    gains = np.sum([fit.gains for fit in fits], axis=0)
    longest = max(len(one.losses) for one in stoppings)
    curves = [np.pad(one.losses, (0, longest - len(one.losses)), "edge") for one in stoppings]
    return {
        "n_rounds_": max(one.n_kept for one in stoppings),
        "stop_reason_": "no_gain" if all(one.has_stalled for one in stoppings) else "n_estimators",
        "validation_loss_": np.sum(curves, axis=0),
        "_importances": shares_of(schema.by_source(gains).clip(0)),
        "_model": TreeModel(schema, submodels, link, intercepts, anchor=anchor),
    }


def _weight_scale(total_weight: float) -> float:
    """A power of two, which keeps whole weights exact and every sum within a double's 53 bits."""
    _, exponent = math.frexp(total_weight * (1 + 1e-9))
    return min(math.ldexp(1.0, 28 - exponent), 1.0)
