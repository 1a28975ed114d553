"""A genetic multistrategy classifier, in the style of Castillo and Serrano.

The survey says that each of several learners picks its features by a genetic algorithm, and that
another combines their predictions. Our choices: naive Bayes, C4.5 and 5-NN; a gene for each
feature, then for each learner's weight and for the threshold; fitness is the G-mean on a held-out
third, at a threshold of the positives' share while features are chosen; tournaments of two, uniform
crossover, one mutation a child on average, and the fittest always survives.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from ensembles import naive_bayes
from numpy.typing import NDArray
from recipe_kit import Numeric, TwoClassRecipe, demonstrate
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from csboost import C45Classifier
from csboost.metrics import g_mean_score

Genes = NDArray[np.float64]  # each in [0, 1)


class GeneticMultistrategyStyle(TwoClassRecipe):
    def __init__(
        self,
        population: int = 8,
        generations: int = 4,
        pos_label: Any = None,
        random_state: int | None = None,
    ) -> None:
        self.population = population
        self.generations = generations
        self.pos_label = pos_label
        self.random_state = random_state

    def learn(self, X: Any, positive: NDArray[np.bool_]) -> None:
        rng = np.random.default_rng(self.random_state)
        X_fit, X_held, y_fit, y_held = train_test_split(
            X, positive, test_size=1 / 3, stratify=positive, random_state=self.random_state
        )

        def held_out(learner: Any, genes: Genes) -> NDArray[np.float64]:
            fitted = learner.fit(X_fit[:, chosen(genes)], y_fit)
            return fitted.predict_proba(X_held[:, chosen(genes)])[:, 1]

        def fitness(learner: Any, genes: Genes) -> float:
            return g_mean_score(y_held, held_out(learner, genes) > positive.mean())

        self.members_, scores = [], []
        for learner in naive_bayes(), C45Classifier(), KNeighborsClassifier():
            genes = self.evolve(partial(fitness, learner), X.shape[1], rng)
            scores.append(held_out(learner, genes))
            self.members_.append((learner.fit(X[:, chosen(genes)], positive), chosen(genes)))
        self.blend_ = self.evolve(
            lambda genes: g_mean_score(y_held, blend(scores, genes) > 0), 4, rng
        )

    def margin(self, X: Any) -> NDArray[np.float64]:
        scores = [learner.predict_proba(X[:, mask])[:, 1] for learner, mask in self.members_]
        return blend(scores, self.blend_)

    def evolve(
        self, fitness: Callable[[Genes], float], size: int, rng: np.random.Generator
    ) -> Genes:
        shape = self.population, size
        ranked = np.array(sorted(rng.random(shape), key=fitness, reverse=True))
        for _ in range(self.generations):
            mothers, fathers = ranked[
                rng.integers(len(ranked), size=(2, 2, len(ranked))).min(axis=0)
            ]
            children = np.where(rng.random(shape) < 0.5, mothers, fathers)
            children = np.where(rng.random(shape) < 1 / size, rng.random(shape), children)
            children[0] = ranked[0]
            ranked = np.array(sorted(children, key=fitness, reverse=True))
        return ranked[0]


def chosen(genes: Genes) -> NDArray[np.bool_]:
    return genes >= min(0.5, genes.max())


def blend(scores: list[NDArray[np.float64]], genes: Genes) -> NDArray[np.float64]:
    return np.average(scores, axis=0, weights=genes[:-1]) - genes[-1]


METHODS = {
    "In the style of the genetic multistrategy": make_pipeline(
        Numeric(), GeneticMultistrategyStyle()
    )
}

if __name__ == "__main__":
    demonstrate(METHODS)
