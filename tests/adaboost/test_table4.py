"""The C4.5 half of Table 4 (Sun et al. 2007), against the same protocol run on Weka's J48.

The figures are F in percent, each the mean of five repeats on J48 3.6.14: ten unstratified 80/20
splits, ten rounds, and the best of the paper's nine costs. The splits are not the same ones, so
agreement is to sampling noise.
"""

import numpy as np
import pytest
from shared_data import shared_file
from sklearn.model_selection import ShuffleSplit

import csboost
from csboost import datasets

METHODS = ["C45", "AdaBoost", "AdaC1", "AdaC2", "AdaC3", "AdaCost", "CSB2"]
ON_J48 = {
    "cancer": [34.3, 40.6, 41.7, 48.0, 47.8, 46.6, 48.1],
    "hepatitis": [40.1, 48.1, 54.2, 57.7, 57.8, 61.6, 57.1],
    "pima": [61.1, 60.7, 64.9, 63.6, 65.4, 67.0, 62.5],
    "sick": [88.3, 87.1, 88.7, 87.9, 87.8, 87.5, 87.6],
}
NINE_COSTS = 10 / np.arange(1, 10)

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(same answer|stopped after one round):UserWarning"
)


def column_of_table4(data, seed=0, costs=NINE_COSTS):
    X, y = data.data, data.target == data.pos_label
    splits = list(ShuffleSplit(10, test_size=0.2, random_state=seed).split(X))

    def mean_f(model):
        scores = []
        for train, test in splits:
            said = model.fit(X[train], y[train]).predict(X[test])
            scores.append(200 * (said & y[test]).sum() / (said.sum() + y[test].sum()))
        return np.mean(scores)

    tree, adaboost, *with_costs = (getattr(csboost, f"{name}Classifier") for name in METHODS)
    best = [max(mean_f(booster(cost=cost)) for cost in costs) for booster in with_costs]
    return np.array([mean_f(tree()), mean_f(adaboost()), *best])


def test_the_sets_that_ship():
    hepatitis = datasets.load_hepatitis()
    ours = {
        "cancer": column_of_table4(datasets.load_breast_cancer_ljubljana()),
        # With 31 test rows a split, one repeat is off by about four points from noise alone.
        "hepatitis": np.mean([column_of_table4(hepatitis, seed) for seed in range(3)], axis=0),
        "pima": column_of_table4(datasets.load_pima()),
    }
    assert np.abs([ours[name] - ON_J48[name] for name in ours]).mean() < 3


def test_sick():
    folder = shared_file("data/sick-euthyroid.data").parent
    sick = datasets.fetch_sick_euthyroid(folder, download_if_missing=False)
    # The largest set by far, and one where costs gain nothing: two of the nine will do.
    ours = column_of_table4(sick, costs=[10 / 9, 10 / 7])
    assert np.abs(ours - ON_J48["sick"]).mean() < 3
