"""AdaC2 and CostBoost on a real medical table, with its text columns and gaps left as they are.

python examples/quickstart.py
"""

from sklearn.model_selection import StratifiedKFold, cross_val_predict

from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier
from csboost.datasets import load_hepatitis
from csboost.metrics import confusion_rates, misclassification_cost

MISS = 5  # false alarms


def main() -> None:
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    print(
        f"Hepatitis: {len(X)} patients, of whom {(y == 'DIE').sum()} died; "
        f"{X.select_dtypes(exclude='number').shape[1]} text columns, {X.isna().sum().sum()} gaps\n"
    )
    print(X[["age", "sex", "fatigue", "bilirubin", "protime"]].assign(outcome=y).iloc[4:8])

    models = {
        "C4.5, one tree": C45Classifier(),
        # AdaC2 applies its cost in every round, so this is a knob to tune and not the price.
        "AdaC2, cost=1.25": AdaC2Classifier(cost=1.25),
        f"CostBoost, cost={MISS}": CostBoostClassifier(cost=MISS),
    }
    print(f"\nOver ten folds, when a missed death costs {MISS} false alarms\n")
    print(f"{'':18}{'recall':>8}{'precision':>11}{'cost a patient':>16}")
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    for name, model in models.items():
        decisions = cross_val_predict(model, X, y, cv=folds)
        rates = confusion_rates(y, decisions)
        cost = misclassification_cost(y, decisions, cost=MISS)
        print(f"{name:18}{rates['tpr']:8.0%}{rates['ppv']:11.0%}{cost:16.2f}")


if __name__ == "__main__":
    main()
