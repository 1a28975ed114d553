"""CostBoost's kernels against the same sums in plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from csboost._core.gbdt.margins import Margins, row_keys
from csboost._core.gbdt.newton import NewtonGrower
from csboost._core.thread_pool import ThreadPool
from csboost._costboost import calibration
from csboost._costboost.columns import Columns
from csboost._costboost.trees import Grown, assemble
from csboost._tree.binning import find_bin_upper_bounds

UNIT, N_MODELS, SHRINKAGE, LEAST, MAX_STEP = 2.0**-40, 3, 2.0, 1.5, 1.0
N_CATEGORIES = np.array([0, 0, 0, 4, 3], np.int32)


def with_first_class(scores):
    return np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores


class Case:
    """Numeric and nominal columns, one of each with gaps, and uneven weights."""

    def __init__(self, n_classes, n=700):
        rng = np.random.default_rng(n_classes)
        self.X = X = rng.integers(0, [12, 30, 2, 4, 3], (n, 5)).astype(float)
        X[:, [1, 3]] += np.where(rng.random((n, 2)) < 0.15, np.nan, 0)
        score = X[:, 0] / 5 + np.isnan(X[:, 1]) + (X[:, 1] > 20) + 1.5 * (X[:, 3] == 2)
        y = np.digitize(score + rng.normal(size=n), [2.5, 3.5][: n_classes - 1])
        self.y, self.n_classes = y.astype(np.int32), n_classes
        self.weights, self.folds = rng.uniform(0.5, 2, n), rng.integers(0, 4, n, np.uint8)
        self.prior = np.array([-1.0] if n_classes == 2 else np.log([0.6, 0.3, 0.1]))
        self.scores = np.tile(self.prior, (N_MODELS, n, 1))
        bin_upper_bounds = find_bin_upper_bounds(X, self.weights, N_CATEGORIES, 255)
        self.columns = Columns(bin_upper_bounds, N_CATEGORIES, np.isnan(X).any(axis=0))
        self.bins = self.columns.bin(X, ThreadPool(1))

    def margins(self, rows=slice(None)):
        arrays = (self.bins, self.y, self.weights / UNIT, row_keys(self.bins), self.folds)
        chosen = [np.ascontiguousarray(array[rows]) for array in arrays]
        return Margins(*chosen, N_MODELS, self.n_classes, self.prior, ThreadPool(1))

    def grower(self, **settings):
        """By default it tries every cut of every column, and takes the best."""
        plain = {"column_share": 1, "n_cuts": 255, "noise": 0, "handicap": 0}
        plain |= {"max_depth": 3, "toll": 0, "max_step": MAX_STEP}
        return NewtonGrower(
            *(self.columns.n_bins, N_CATEGORIES > 0, self.columns.gaps),
            *(N_MODELS, len(self.prior), UNIT),
            **{"shrinkage": SHRINKAGE, "least_curvature": LEAST} | plain | settings,
        )

    def derivatives(self, model):
        """[row, output, (gradient, curvature)], which are 0 for the model's held-out rows."""
        p = softmax(with_first_class(self.scores[model]), axis=1)
        both = np.stack([np.eye(self.n_classes)[self.y] - p, p * (1 - p)], axis=2)
        weights = self.weights * (self.folds != model)
        return both[:, -len(self.prior) :] * weights[:, np.newaxis, np.newaxis]

    def merit(self, derivatives, rows, parts):
        """The gain of dealing `rows` into `parts`, or 0 if that is not allowed."""
        sums = [derivatives[rows & part].sum(axis=0) for part in [rows, *parts]]
        whole, *heavy = [
            (one[:, 0] ** 2 / (one[:, 1] + SHRINKAGE)).sum()
            for one in sums
            if one[:, 1].sum() >= LEAST
        ] or [0]
        return (sum(heavy) - whole) / np.sqrt(len(heavy) - 1) if len(heavy) > 1 else 0

    def tests(self, column):
        x = self.X[:, column]
        if N_CATEGORIES[column]:
            return [[*(x == value for value in range(N_CATEGORIES[column])), np.isnan(x)]]
        lefts = [(x <= cut) | (np.isnan(x) & gaps) for cut in range(30) for gaps in (False, True)]
        return [[left, ~left] for left in lefts]

    def walk(self, tree):
        """Which rows pass through each node, as [node, row]."""
        reach = np.zeros((len(tree.feature), len(self.y)), bool)
        reach[0] = True
        for node, parent in list(enumerate(tree.parent))[1:]:
            x, threshold = self.X[:, tree.feature[parent]], tree.threshold[parent]
            branch = x if np.isnan(threshold) else x > threshold
            goes = np.where(
                np.isnan(x), tree.missing_to[parent] == node, branch == tree.branch[node]
            )
            reach[node] = reach[parent] & goes
        return reach


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rounds_of_best_tests_and_newton_steps(n_classes):
    case = Case(n_classes)
    margins, grower, kinds = case.margins(), case.grower(), set()
    for seed in range(2):
        sizes, links, values, routing = grower.grow(margins, seed, 1.0, 0.0)
        ends, losses = margins.advance(*routing, values)
        ensemble = assemble([Grown(sizes, links, values, ends)], case.columns, UNIT, 1.0)
        for model, (tree, table) in enumerate(zip(ensemble.trees, ensemble.tables, strict=True)):
            derivatives, reach = case.derivatives(model), case.walk(tree)
            sums = np.einsum("nr,rod->nod", reach, derivatives)
            steps = sums[..., 0] / (sums[..., 1] + SHRINKAGE)
            assert_allclose(table, steps.clip(-MAX_STEP, MAX_STEP), atol=1e-8)
            trained = np.eye(n_classes)[case.y].T * case.weights * (case.folds != model)
            assert_allclose(tree.class_weights, reach @ trained.T, atol=1e-8)
            for node in np.flatnonzero(tree.n_children):
                merits = [
                    max(case.merit(derivatives, reach[node], parts) for parts in case.tests(column))
                    for column in range(5)
                ]
                made = merits[tree.feature[node]]
                if not np.isnan(tree.threshold[node]):
                    first = tree.first_child[node]
                    made = case.merit(derivatives, reach[node], reach[first : first + 2])
                assert made == pytest.approx(max(merits))
                kinds.add(tree.feature[node])
            last = len(reach) - 1 - reach[::-1].argmax(axis=0)
            case.scores[model] += table[last]

        held = np.flatnonzero(case.folds < N_MODELS)
        scores, weights = case.scores[case.folds[held], held], case.weights[held]
        assert_allclose(margins.held_out[held] + case.prior, scores, atol=1e-12)
        right = log_softmax(with_first_class(scores), axis=1)[np.arange(len(held)), case.y[held]]
        assert_allclose(
            losses * UNIT, [weights.sum(), -weights @ right, weights @ -np.expm1(right)]
        )
    assert kinds >= {0, 1, 3}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_trees_score_the_training_rows_as_the_rounds_did(n_classes):
    case = Case(n_classes, 150)  # so few that some categories get no child
    margins, rounds = case.margins(), []
    grower = case.grower(max_depth=5, column_share=0.6, n_cuts=3, noise=1, handicap=1)
    for seed in range(10):
        sizes, links, values, routing = grower.grow(margins, seed, 0.7, 0.2)
        ends, _ = margins.advance(*routing, values)
        rounds.append(Grown(sizes, links, values, ends))
    whole = assemble(rounds, case.columns, UNIT, 1.0)
    for model in range(N_MODELS):
        one = type(whole)(whole.trees[model::N_MODELS], whole.tables[model::N_MODELS], False)
        held = case.folds == model
        assert_allclose(one.scores(case.X[held], 1), margins.held_out[held], atol=1e-12)


@pytest.mark.parametrize("floor", [0, 0.6])
def test_a_sample_stands_for_its_share_of_the_rows_and_those_of_shards_add_up(floor):
    case, rate, seeds = Case(2), 0.5, range(300)
    columns, starts = np.full((N_MODELS, 1), 2, np.int32), np.int32([[0, 2]] * N_MODELS)
    cells = np.tile(np.arange(256, dtype=np.uint8), (N_MODELS, 1, 1))
    whole, *shards = [case.margins(rows) for rows in (slice(None), slice(99), slice(99, None))]
    found = np.array([whole.start(columns, starts, cells, seed, rate, floor) for seed in seeds])
    assert_array_equal(
        sum(one.start(columns, starts, cells, 0, rate, floor) for one in shards), found[0]
    )

    expected = [
        [case.derivatives(model)[case.X[:, 2] == flag].sum(axis=0) for flag in (0, 1)]
        for model in range(N_MODELS)
    ]
    estimates = found * UNIT / rate
    errors = estimates.std(axis=0) / np.sqrt(len(seeds))
    assert (np.abs(estimates.mean(axis=0) - expected) < 4 * errors).all()


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("slope", [-1, 0.5, 2.5])
def test_calibration_finds_the_least_penalised_loss(n_outputs, slope):
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(size=(500, n_outputs)) * 2, rng.uniform(0.5, 2, 500)
    chances = softmax(with_first_class(slope * scores - np.arange(1, n_outputs + 1)), axis=1)
    y = (chances.cumsum(axis=1) < rng.random((500, 1))).sum(axis=1)
    prior = np.full(n_outputs, -1.0)

    def loss(at):
        right = log_softmax(with_first_class(at[0] * scores + at[1:]), axis=1)[np.arange(500), y]
        penalty = calibration._SLOPE_PRECISION * (at[0] - 1) ** 2
        penalty += calibration._INTERCEPT_PRECISION * ((at[1:] - prior) ** 2).sum()
        return penalty / 2 - weights @ right

    bounds = [(calibration._LEAST_SLOPE, None)] + [(None, None)] * n_outputs
    best = minimize(loss, np.append(1, prior), bounds=bounds, tol=1e-13)
    found = calibration.calibrate(
        lambda *at: calibration.calibration_sums(scores, y, weights, *at), prior, 1.0
    )
    assert loss(np.append(*found)) <= best.fun + 1e-9
    assert found[0] == pytest.approx(best.x[0], abs=1e-4)


def test_the_handicap_keeps_a_sharp_step_and_the_toll_stops_weak_tests():
    case = Case(2)
    case.y = (case.X[:, 0] > 6).astype(np.int32)

    def links(**settings):
        return case.grower(**settings).grow(case.margins(), 0, 1.0, 0.0)[1]

    assert links(handicap=2)[:, 0, :2].tolist() == [[0, 6]] * N_MODELS
    assert links(handicap=100)[:, 0, :2].tolist() != [[0, 6]] * N_MODELS
    case = Case(2)
    free, dear = (
        case.grower(max_depth=6, toll=toll).grow(case.margins(), 0, 1.0, 0.0)[3][2]
        for toll in (0, 100)
    )
    assert dear.tolist() == [3] * N_MODELS
    assert free.min() > 3
