"""columns -> bins -> periods and folds -> features -> boost -> stop -> calibrate"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from math import fsum
from typing import Any

from .categories import category_features
from .crossings import columns_to_cross, crossing_features, find_crossings
from .entities import find_entities
from .features import Feature
from .folds import assign_folds
from .frequency import Frequency, frequency_of
from .groups import design_effect, weigh_groups
from .identifiers import find_identifiers
from .linear import with_linear_term
from .model import ClassModel, CostBoost
from .new_categories import new_category_offsets
from .numeric import Numbers, numeric_features
from .periods import assign_periods
from .pilot import run_pilot
from .sample import Sample, draw_sample
from .settings import Options, Settings, choose_settings, in_steps
from .slots import slots
from .table import Column, Row, against_the_rest, class_weights, read_table
from .trainer import Trainer
from .weight_unit import find_weight_unit


def fit_costboost(
    X: Sequence[Sequence[Any]],
    y: Sequence[Any],
    weights: Sequence[float] | None = None,
    seed: int = 0,
    max_rounds: int = 2000,
    monotonic: Sequence[int] | None = None,
    *,
    groups: Sequence[Hashable] | None = None,
    time: Sequence[float | datetime] | None = None,
    orders: Mapping[int, Sequence[Any]] | None = None,
    pos_label: Any = None,
    max_depth: int | None = None,
    learning_rate: float | None = None,
    min_frequency: int = 3,
) -> CostBoost:
    """The fit of `CostBoostClassifier`.

    A cell is a number, a `datetime`, a category (text or a boolean), or None if it is missing.
    `orders` has the categories, in their order, of each ordered column. `monotonic` has 1, -1 or 0
    for each column, toward `pos_label`, which by default is the rarest class.
    """
    table = read_table(X, y, weights or [1] * len(y), groups, time, orders or {})
    unit = find_weight_unit(table)
    table.rows[:] = [row._replace(weight=row.weight / unit) for row in table.rows]
    options = Options(seed, max_rounds, max_depth, learning_rate, monotonic or [0] * len(X[0]))
    n_classes = len(table.classes)
    totals = class_weights(table.rows, n_classes)
    rarest = min(reversed(range(n_classes)), key=totals.__getitem__)
    positive = rarest if pos_label is None else table.classes.index(pos_label)

    frequency = frequency_of(table.columns, table.rows, n_classes, min_frequency)
    sample = draw_sample(table.rows, n_classes)
    second_commonest = sorted(range(n_classes), key=lambda k: -totals[k])[1]
    if groups is None and time is None:
        entity_of = find_entities(table.columns, sample, second_commonest)
        if entity_of:
            table.rows[:] = [row._replace(group=entity_of(row.x)) for row in table.rows]
        for j in find_identifiers(table.columns, sample, second_commonest, entity_of):
            table.columns[j] = replace(table.columns[j], is_identifier=True)
    numbers = numeric_features(table.columns, sample, second_commonest, options)
    table = table._replace(rows=assign_periods(table.rows, sample.rows))
    rows = assign_folds(table, numbers.features)
    row_weight = in_steps(fsum(totals) / fsum(sample.n_distinct))

    models = {}
    for k in [rarest] if n_classes == 2 else range(n_classes):
        # Of more than two classes, only the positive one is constrained.
        toward = 1 if k == positive else -1 if n_classes == 2 else 0
        signs = [toward * sign for sign in options.monotonic]
        own_options = replace(options, monotonic=signs)
        own_rows = against_the_rest(rows, k)
        models[k] = fit_class(
            table.columns,
            numbers,
            own_rows,
            row_weight,
            frequency.against_the_rest(k),
            sample,
            own_options,
        )
    anchor = positive if any(options.monotonic) else rarest
    return CostBoost(table.columns, table.classes, positive, models, anchor)


def fit_class(
    columns: list[Column],
    numbers: Numbers,
    rows: list[Row],
    row_weight: float,
    frequency: Frequency,
    sample: Sample,
    options: Options,
) -> ClassModel:
    """`row_weight` is the weight of one distinct row."""
    observation_weight = row_weight
    if rows[0].group is not None:
        observation_weight = max(row_weight, in_steps(design_effect(weigh_groups(rows, 2), 1)))
    settings = choose_settings(class_weights(rows, 2), row_weight, observation_weight, options)
    features = make_features(columns, numbers, rows, frequency, settings, options)
    trainer = Trainer(columns, rows, settings, observation_weight, options)
    model = trainer.train(features, numbers.clocks, len(sample.n_distinct))
    model = with_linear_term(model, rows, options.monotonic, observation_weight)
    free = [j for j, column in enumerate(columns) if column.codes and not options.monotonic[j]]
    offsets = new_category_offsets(
        rows, sample.rows, free, frequency, observation_weight, model.log_odds
    )
    return replace(model, offsets=offsets)


def make_features(
    columns: list[Column],
    numbers: Numbers,
    rows: list[Row],
    frequency: Frequency,
    settings: Settings,
    options: Options,
) -> list[Feature]:
    slot_of = slots(rows)
    features = numbers.features + category_features(
        columns, rows, options.monotonic, slot_of, frequency
    )
    if columns_to_cross(columns, options.monotonic):
        pilot = run_pilot(rows, features, settings, options)
        crossings = find_crossings(columns, numbers, options.monotonic, pilot, settings.max_depth)
        features += crossing_features(crossings, numbers, rows, slot_of, frequency)
    return features
