"""`report`: what a model's decisions achieve on held-out rows, with confidence intervals."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costs.estimators import own_prevalence, why_not_probabilities
from csboost._data.alignment import check_aligned
from csboost._data.groups_and_time import group_codes, read_local_time, resolve_groups_and_time
from csboost._periods import DAY
from csboost._policy import queries
from csboost._utils.intervals import Estimate, IntervalEstimator
from csboost._utils.params import check_share
from csboost._utils.typing import Floats
from csboost.inspection._report import curves, terms
from csboost.inspection._report.alternatives import baseline_shares, capacity_text, other_capacities
from csboost.inspection._report.effects import main_effects
from csboost.inspection._report.findings import ALL, Context, Figures
from csboost.inspection._report.measures import Measures, Rows, standard_rivals
from csboost.inspection._report.results import Report
from csboost.inspection._report.scored import ScoredRows, score_rows
from csboost.inspection._report.subgroups import Grouping, crossed, divide, read_groupings
from csboost.metrics._decisions import count_over_capacity

_FAR_ODDS = 1.5  # rows whose odds differ from those of `prevalence` by this factor are far from it


def report(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    baseline: Any = None,
    by: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: ArrayLike | None = None,
    cost: Any = None,
    fn_cost: Any = None,
    fp_cost: Any = None,
    tp_cost: Any = None,
    tn_cost: Any = None,
    capacities: Iterable[Any] | None = None,
    pos_label: Any = None,
    confidence: float = 0.95,
    title: str | None = None,
    currency: str | None = None,
) -> Report:
    """Measure a model's decisions on rows that it was not fitted on, each with an interval.

    The measures are `money_saved`, `flagged`, `flag_rate`, `recall`, `precision`,
    `false_alarm_rate` and `calibration` (the positives observed over those expected). Money needs
    costs, and is counted from flagging no row. A `baseline` adds `money_saved_over_baseline`.

    Parameters
    ----------
    model : fitted classifier or policy
        Any that has `predict_proba`. A policy decides by `select`, and any other by `predict`.
    X : array or DataFrame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    baseline : function, fitted model or array-like of shape (n_rows,), default=None
        What is done today. A function gets X and returns the decisions: each row's label or
        action, or True to flag it. A model is judged as in `compare`.
    by : column name, list of them, or array-like of shape (n_rows,), default=None
        Each subgroup is reported on too. Those of under 5 rows are pooled.
    groups : column name or array-like of shape (n_rows,), default=None
        Each row's entity. The intervals then take whole groups as the independent draws.
    time : column name or array-like of shape (n_rows,), default=None
        Each row's date. The intervals then allow for days that differ. None takes the periods of a
        policy's capacity.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for.
    cost, fn_cost, fp_cost, tp_cost, tn_cost : default=None
        As in `CostBoostClassifier.predict`. A `predict` that takes them gets them. With none, the
        model's own are used.
    capacities : list, default=None
        Other capacities at which to try a policy. None is from half of its own to double.
    pos_label : label, default=None
        None is the model's own, or else the rarer class.
    confidence : float, default=0.95
        The level of the intervals.
    title : str, default=None
    currency : str, default=None
        A symbol such as "$", or a code such as "EUR".

    Returns
    -------
    Report

    Examples
    --------
    >>> from csboost import CostBoostClassifier
    >>> from csboost.datasets import load_german_credit
    >>> X, y = load_german_credit(return_X_y=True, as_frame=True)
    >>> model = CostBoostClassifier(cost=5).fit(X[:700], y[:700])
    >>> saved = report(model, X[700:], y[700:], by="housing").overall["money_saved"]
    >>> 0 < saved.low < saved.value < saved.high
    True
    """
    confidence = check_share("confidence", confidence)
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    check_aligned(X=X, y=y, by=by, groups=groups, time=time, sample_weight=sample_weight, **by_row)
    cost_arguments = {k: v for k, v in {"cost": cost, **by_row}.items() if v is not None}
    scored = score_rows(model, X, y, sample_weight, pos_label, cost_arguments)
    everything = _sample(scored, *resolve_groups_and_time(X, groups, time)[1:], confidence)
    kept = np.flatnonzero(scored.weights)
    sample = everything.take(kept)

    rivals, of_baseline, n_over_capacity = standard_rivals(scored), None, 0
    if baseline is not None:
        shares = baseline_shares(baseline, X, scored)
        of_baseline = _of_baseline(scored, shares, everything, kept)
        rivals = {"money_saved_over_baseline": shares} | rivals
        if scored.capacities is not None:
            own_actions = queries.actions_of(model)
            n_over_capacity = count_over_capacity(
                scored.capacities, own_actions, scored.actions, shares
            )
    measures = Measures(scored, everything, rivals)

    def of_subgroups(grouping: Grouping) -> list[Figures]:
        return [measures.of_rows(name, rows) for name, rows in divide(grouping, kept)]

    groupings = read_groupings(by, X, len(scored.true))
    subgroups_by = {one.name: of_subgroups(one) for one in groupings}
    subgroups = next(iter(subgroups_by.values()), [])
    if len(groupings) > 1:
        subgroups = of_subgroups(crossed(groupings))

    prevalence, at_prevalence = own_prevalence(model), None
    probability, is_positive = scored.probability[kept], scored.is_positive[kept]
    if prevalence is not None and _is_far(sample.share(is_positive), prevalence):
        at_prevalence = measures.at_prevalence("At prevalence", kept, prevalence)
    effects, effect_scale = main_effects(scored)
    capacity = queries.settings_of(model).get("capacity")
    context = Context(
        title="Decision report" if title is None else str(title),
        currency=None if currency is None else str(currency),
        model_name=type(queries.decider_of(model)).__name__,
        kind=scored.kind,
        default_action=scored.actions.names[scored.actions.default],
        n_acted_on=float(scored.weights @ (1 - scored.shares[:, scored.actions.default])),
        by_name=" and ".join(subgroups_by),
        n_groups=None if sample.groups is None else int(sample.groups.max()) + 1,
        has_periods=sample.has_periods,
        has_ties=bool((scored.shares % 1).any()),
        prevalence=prevalence,
        gives_scores=why_not_probabilities(model) is not None,
        calibration_halves=curves.calibration_halves(probability, is_positive, sample),
        effect_scale=effect_scale,
        mean_costs=terms.mean_costs(scored),
        cost_formulas=terms.cost_formulas(scored, cost_arguments),
        capacity=None if capacity is None else capacity_text(capacity),
        capacity_terms=terms.capacity_terms(model),
        promises=queries.promises_of(model),
        n_baseline_over_capacity=n_over_capacity,
    )
    return Report(
        overall=measures.of_rows(ALL, kept),
        subgroups=subgroups,
        subgroups_by=subgroups_by,
        by_class=measures.of_classes(kept) if scored.kind == "class" else [],
        by_action=measures.of_actions(kept) if scored.kind == "action" else [],
        by_capacity=[
            _at_capacity(scored, one, everything, kept)
            for one in other_capacities(scored, capacities)
        ],
        baseline=of_baseline,
        at_prevalence=at_prevalence,
        classes=scored.classes.tolist(),
        actions=scored.actions.names,
        confusion_matrix=_confusion_matrix(scored),
        effects=effects,
        pos_label=scored.classes.tolist()[scored.positive],
        confidence=confidence,
        money_curve=curves.money_curve(scored, kept),
        gains_curve=curves.gains_curve(probability, is_positive, sample.weights),
        net_benefit_curve=curves.net_benefit_curve(probability, is_positive, sample.weights),
        calibration_curve=curves.calibration_curve(probability, is_positive, sample),
        _context=context,
    )


def _sample(scored: ScoredRows, groups: Any, time: Any, confidence: float) -> IntervalEstimator:
    n_rows = len(scored.true)
    periods: NDArray[Any] | None = None if scored.capacities is None else scored.capacities.periods
    if time is not None:
        moments, is_dated = read_local_time(time, n_rows)
        periods = moments // DAY if is_dated else moments
    codes = None if groups is None else group_codes(groups, n_rows)
    return IntervalEstimator(scored.weights, codes, confidence, periods)


def _of_baseline(
    scored: ScoredRows, shares: Floats, everything: IntervalEstimator, rows: Rows
) -> Figures:
    other = replace(scored, shares=shares, priority=None, capacities=None)
    rivals = {"money_saved": scored.always(scored.actions.default)}
    figures = Measures(other, everything, rivals).of_rows("Baseline", rows)
    del figures.estimates["calibration"]  # it has no probabilities
    return figures


def _at_capacity(
    scored: ScoredRows, capacity: Any, everything: IntervalEstimator, rows: Rows
) -> Figures:
    decisions = queries.decisions_of(scored.model, scored.X, scored.proba, capacity=capacity)
    other = replace(scored, shares=decisions.shares, priority=decisions.priority)
    rivals = {
        "money_saved": scored.always(scored.actions.default),
        "money_saved_over_own_capacity": scored.shares,
    }
    return Measures(other, everything, rivals).of_rows(capacity_text(capacity), rows)


def _is_far(rate: Estimate, prevalence: float) -> bool:
    if not 0 < rate.value < 1 or rate.low <= prevalence <= rate.high:
        return False
    odds_ratio = rate.value / (1 - rate.value) * (1 - prevalence) / prevalence
    return not 1 / _FAR_ODDS < odds_ratio < _FAR_ODDS


def _confusion_matrix(scored: ScoredRows) -> Floats:
    n_classes = len(scored.classes)
    columns = [np.bincount(scored.true, scored.weights * one, n_classes) for one in scored.shares.T]
    return np.column_stack(columns).astype(np.float64)
