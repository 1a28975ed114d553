"""A linear term beside the trees, which the held-out rows weight against them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import fsum

from .boosting import log_loss
from .curves import Curve, curve_of
from .maths import root, sigmoid
from .model import ClassModel
from .ridge import INTERCEPT_PENALTY, Observation, dot, fit_logistic, fit_ridge, precisions_for
from .table import Cells, Row, class_weights

ROWS_PER_CLASS, MOST_FUNCTIONS = 4000, 96
LEAST_ROWS = 29.5  # of the rarer class; fewer cannot tell whether the term helps
PRIOR_WEIGHTS, PRIOR_PRECISION = (0.5, 0.5), 5.0  # of the trees and of the linear term
MOST_TOTAL, LEAST_WEIGHT, LEAST_GAIN = 1.1, 0.15, 0.001


@dataclass(frozen=True)
class LinearTerm:
    curves: list[Curve]
    beta: list[float]  # an intercept, which is no part of the score, and then the curves'

    def values(self) -> list[list[float]]:
        """Of each curve's cells."""
        starts = accumulate([1, *(len(curve.functions) for curve in self.curves)])
        return [
            [dot(self.beta[start:stop], cell) for cell in zip(*curve.functions, strict=True)]
            for curve, (start, stop) in zip(self.curves, pairwise(starts), strict=True)
        ]

    def score(self, x: Cells) -> float:
        pairs = zip(self.curves, self.values(), strict=True)
        return fsum(values[curve.cell(curve.feature.bin(x))] for curve, values in pairs)


def with_linear_term(
    model: ClassModel, rows: list[Row], monotonic: Sequence[int], observation_weight: float
) -> ClassModel:
    """The same model, if the term earns too little weight or the rarer class is tiny or large."""
    validated, n_rows = model.validated, [w / observation_weight for w in class_weights(rows, 2)]
    split_on = [s.feature for one in validated.rounds for tree in one.trees for s in tree.splits()]
    if not LEAST_ROWS < min(n_rows) <= ROWS_PER_CLASS or not split_on:
        return model
    shares = [min(ROWS_PER_CLASS / n, 1) for n in n_rows]
    # What each row that is drawn stands for. A frequent pattern always is.
    stands_for = {
        i: row.weight / (shares[row.label] if row.key else 1)
        for i, row in enumerate(rows)
        if row.key <= shares[row.label] * 2**32
    }
    # With `time`, the final models may have found a use for more.
    used = {s.feature for one in model.final.rounds for tree in one.trees for s in tree.splits()}
    curves: list[Curve] = []
    for f in sorted(used.union(split_on), key=lambda f: (-split_on.count(f), f)):
        bins = [validated.bins[i][f] for i in stands_for]
        curve = curve_of(validated.features[f], bins, list(stands_for.values()))
        if sum(len(one.functions) for one in [*curves, curve]) > MOST_FUNCTIONS:
            break
        if curve.functions:
            curves.append(curve)

    def observe(i: int) -> Observation:
        x = [1.0]
        for curve in curves:
            cell = curve.cell(validated.bins[i][validated.features.index(curve.feature)])
            x += [function[cell] for function in curve.functions]
        weight = stands_for[i] * shares[rows[i].label] / observation_weight
        return Observation(x, rows[i].label, weight)

    while True:  # until no curve breaks its constraint
        data = {i: observe(i) for i in stands_for}
        beta, penalty = fit_ridge(list(data.values()))
        term = LinearTerm(curves, beta)
        curves = [
            curve
            for curve, values in zip(term.curves, term.values(), strict=True)
            if keeps_order(values[:-1], monotonic[curve.feature.columns[0]])
        ]
        if curves == term.curves:
            break
    if not curves:
        return model

    # What the trees add to each held-out row, and its linear score from the same training rows.
    in_sample = {i: dot(one.x[1:], beta[1:]) for i, one in data.items()}
    by_model, out_of_fold = dict[int, list[float]](), {}
    for division, F in zip(validated.divisions, validated.rounds[-1].F, strict=True):
        training = [data[i] for i in division.train if i in data]
        own, _ = fit_logistic(training, precisions_for(penalty, len(beta)), beta, [0.0] * len(beta))
        for i in data.keys() & division.validate:
            by_model.setdefault(i, []).append(F[i] - validated.prior)
            out_of_fold[i] = dot(data[i].x[1:], own[1:])
    of_trees = {i: model.slope * fsum(each) / len(each) for i, each in by_model.items()}

    def weights_for(linear: dict[int, float]) -> tuple[float, float]:
        return weigh([data[i]._replace(x=[1, f, linear[i]]) for i, f in of_trees.items()])

    a, b = weights_for(out_of_fold)
    if min(b, weights_for(in_sample)[1]) < LEAST_WEIGHT:
        return model
    if len({rows[i].label for i in of_trees}) < 2:
        return model

    def least_loss(scores: dict[int, float]) -> float:
        """On the held-out rows, with the best intercept."""
        observed = fsum(stands_for[i] * rows[i].label for i in scores)
        c = root(lambda c: expected(scores, c) - observed, -30, 30)
        return fsum(stands_for[i] * log_loss(rows[i].label, f + c) for i, f in scores.items())

    def expected(scores: dict[int, float], intercept: float) -> float:
        return fsum(stands_for[i] * sigmoid(f + intercept) for i, f in scores.items())

    blended = {i: a * f + b * out_of_fold[i] for i, f in of_trees.items()}
    if least_loss(blended) > (1 - LEAST_GAIN) * least_loss(of_trees):
        return model
    if model.final is not validated:
        F_final = model.final.rounds[-1].F
        means = {i: fsum(F[i] for F in F_final) / len(F_final) for i in of_trees}
        of_trees = {i: model.slope * (f - model.final.prior) for i, f in means.items()}
        blended = {i: a * f + b * in_sample[i] for i, f in of_trees.items()}

    # The blend keeps the mean probability that the trees had.
    before = expected(of_trees, model.intercept)
    intercept = root(lambda c: expected(blended, c) - before, -30, 30)
    scaled = LinearTerm(curves, [b * coefficient for coefficient in beta])
    return replace(model, slope=a * model.slope, intercept=intercept, linear=scaled.score)


def keeps_order(values: list[float], sign: int) -> bool:
    return all(sign * (high - low) >= 0 for low, high in pairwise(values))


def weigh(data: list[Observation]) -> tuple[float, float]:
    """The weights of the trees and of the linear term, which are each row's two scores."""
    means, precisions = [0, *PRIOR_WEIGHTS], [INTERCEPT_PENALTY, PRIOR_PRECISION, PRIOR_PRECISION]
    (_, a, b), _ = fit_logistic(data, precisions, means, means)
    if a < 0:  # it would turn a constraint round
        a, b = 0, a + b
    excess = max((a + b) / MOST_TOTAL, 1)
    return a / excess, b / excess
