"""Things whose pickles name private modules. fixtures/v*/objects has them from releases."""

import numpy as np
from sklearn.metrics import make_scorer
from stored import RULES, TREE, fit_quietly, fitted, new_rows, table, unfitted

import csboost
from csboost import metrics, model_selection, survey
from csboost.inspection import explain


class PicklesItsVars:
    def __getstate__(self):
        return dict(vars(self))


class SetsItsVars(PicklesItsVars):
    def __setstate__(self, state):
        vars(self).update(state)


class PolicyOfItsVars(SetsItsVars, csboost.PolicyClassifier):
    pass


BASES = {
    "C45": csboost.C45Classifier,
    "HPWR": csboost.HPWRClassifier,
    "AdaC2": csboost.AdaC2Classifier,
    "RealBoost-HPWR": csboost.RealBoostClassifier,
    "SMOTEBoost": csboost.SMOTEBoostClassifier,
    "CostBoost": csboost.CostBoostClassifier,
    "BiasedMinimax": survey.BiasedMinimaxClassifier,
    "Shrink": survey.ShrinkClassifier,
    "WeightedDistanceKNN": survey.WeightedDistanceKNNClassifier,
}
SUBCLASSES = {
    (name, mixin): type(f"{mixin.__name__}{base.__name__}", (mixin, base), {"__module__": __name__})
    for name, base in BASES.items()
    for mixin in (PicklesItsVars, SetsItsVars)
}
globals().update({kind.__name__: kind for kind in SUBCLASSES.values()})


def subclass_models():
    return [
        fit_quietly(kind(**unfitted(name).get_params(deep=False)), *table())
        for (name, _), kind in SUBCLASSES.items()
    ]


def objects():
    X, y = table()
    scorer = make_scorer(metrics.savings_score, cost=3, pos_label="ill")
    booster, scores = unfitted("AdaC2"), X[:, 1].astype(float)
    hull = metrics.roc_convex_hull(y, np.nan_to_num(scores), pos_label="ill")
    return {
        "classes": {name: getattr(csboost, name) for name in csboost.__all__ if name[0] != "_"},
        "comparison": model_selection.compare([TREE, RULES], X, y, cv=2),
        "sweep": model_selection.cost_sweep(booster, X, y, costs=[1.1, 1.5], cv=2),
        "hull": hull,
        "cost_curve": metrics.cost_curve(y, np.nan_to_num(scores), pos_label="ill"),
        "explanation": explain(fitted("CostBoost"), new_rows(4)),
        "rules": fitted("HPWR").rules_,
        "scorers": [scorer, make_scorer(metrics.g_mean_score), fitted("CostSearchCV").scorer_],
        "search": fit_quietly(csboost.CostSearchCV(booster, scorer, costs=[1.1], cv=2), X, y),
    }
