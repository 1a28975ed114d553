"""The paper's boosters on a cluster: what the loop sees on the client, and the rows behind it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from csboost._boosting.base import Booster
from csboost._boosting.distribution import Costs, Distribution, Floats
from csboost._boosting.held import HeldDistribution, goes_by_cell
from csboost._boosting.real import (
    CostedDistribution,
    RealBoostRule,
    for_confidences,
    tree_confidences,
)
from csboost._boosting.rules import Rule
from csboost._core.histograms import Shard
from csboost._core.rules import Update
from csboost._core.team import Team
from csboost._core.weights import LEAST_WEIGHT
from csboost._table import Table
from csboost._targets import positive_index
from csboost._training import RowWeights, TrainingSet
from csboost._trees.bins import edges_of
from csboost._trees.c45 import C45Classifier, with_tree
from csboost._trees.ensemble import classify, voter
from csboost._trees.growing import FromHistograms
from csboost._trees.tree import Tree
from csboost.dask._crew import Crew
from csboost.dask._parts import Part
from csboost.dask._station import Binned, man_stations
from csboost.dask._survey import Survey


def fit_booster(booster: Booster, crew: Crew, parts: list[Part], survey: Survey, by_row: bool) -> None:
    """`Booster._fit`, for rows that are elsewhere. `by_row` says that they have costs."""
    classes, class_weights = survey.classes, survey.class_weights
    no_rows = Table(None, (0, len(survey.tops)), [], None)
    data = TrainingSet(
        no_rows, None, classes, np.empty(0, np.int32), np.empty(0), class_weights, survey.attributes
    )
    rule = booster._checked_rule(len(classes))
    positive = positive_index(classes, class_weights, booster.pos_label)
    if by_row:
        least, largest = survey.cost_range
        if not largest:
            raise ValueError("sample_cost is zero in every row of non-zero sample_weight.")
        costs, mean_costs = Costs(np.array([least / largest]), True), survey.class_costs / largest
    else:
        costs = booster._costs(data, positive, None)
        mean_costs = costs.values

    n_jobs = booster.estimator.n_jobs if booster.n_jobs is None else booster.n_jobs
    man_stations(crew, parts, survey, edges_of(survey.tops), n_jobs)
    crew.tell("build", WorkerRows, len(classes))
    shards = Shards(crew)
    learner = ClusterLearner(booster.estimator, shards, survey, isinstance(rule, RealBoostRule))
    if goes_by_cell(rule, costs):
        start = costs.values if rule.starts_from_costs else np.ones(len(classes))
        start = start / (start @ class_weights)
        counts = learner.grower.count(start, start * class_weights)
        distribution: Distribution = HeldDistribution(
            shards, counts, data.total, rule.adjust_costs(costs), positive
        )
    else:
        # A rule may hold functions that cannot be pickled, so the workers make their own.
        found = crew.ask("built.distribute", clone(booster), costs, data.total, positive)
        distribution = shards.spread = SpreadDistribution(crew, found, data.total, positive)
    rounds = booster._boost(learner, distribution, rule)
    booster._keep(rounds, data, positive, booster._class_scale(mean_costs))
