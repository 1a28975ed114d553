"""From a raw clinical table to an explained decision, when a miss costs five false alarms.

python examples/clinic.py [--picture FILE]

The table is the Pima diabetes study of the US National Institute of Diabetes and Digestive and
Kidney Diseases. This shows the library; it is no medical advice.
"""

import argparse

import numpy as np
from sklearn.model_selection import train_test_split

from csboost import CostBoostClassifier
from csboost.datasets import load_pima
from csboost.inspection import explain
from csboost.metrics import confusion_rates, misclassification_cost, savings_score
from csboost.plot import ExplanationDisplay

MISS = 5  # false alarms
ILL = "tested_positive"
NAMES = {
    "preg": "pregnancies",
    "plas": "glucose",
    "pres": "blood pressure",
    "skin": "skinfold",
    "insu": "insulin",
    "mass": "BMI",
    "pedi": "family history",
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", help="a file to draw the explanation in")
    picture = parser.parse_args(arguments).picture

    X, y = load_pima(return_X_y=True, as_frame=True)
    X = X.rename(columns=NAMES)
    # The study wrote 0 for "not measured". Missing values need no imputing.
    measured = ["glucose", "blood pressure", "skinfold", "insulin", "BMI"]
    X[measured] = X[measured].replace(0, np.nan)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

    model = CostBoostClassifier(cost=MISS).fit(X_train, y_train)

    print(f"On {len(y_test)} new patients, at the true price of {MISS}:1")
    for name, price in (("fewest errors", 1), ("least cost", MISS)):
        decisions = model.predict(X_test, cost=price)  # another price needs no refit
        rates = confusion_rates(y_test, decisions)
        print(
            f"  {name}: finds {rates['tpr']:.0%} of the ill, alarms {rates['fpr']:.0%} of the "
            f"well, costs {misclassification_cost(y_test, decisions, cost=MISS):.2f} a patient, "
            f"saves {savings_score(y_test, decisions, cost=MISS):.0%} against referring everyone"
        )

    # A patient who is probably well, and is referred all the same.
    probabilities = model.predict_proba(X_test)[:, list(model.classes_).index(ILL)]
    row = int(np.abs(probabilities - 0.35).argmin())
    patient = X_test.iloc[[row]]
    print(
        f"\nPatient {patient.index[0]}: probability {probabilities[row]:.0%}, "
        f"decision {model.predict(patient)[0]} (the break-even probability is {1 / (1 + MISS):.0%})"
    )
    why = explain(model, patient, label=ILL)
    for reason, amount in [("baseline", why.baseline), *why.reasons()]:
        print(f"  {amount:+.2f}  {reason}")
    print(f"  {why.scores[0]:+.2f}  in all, as log odds")
    if picture:
        ExplanationDisplay.from_explanation(why).figure_.savefig(picture)


if __name__ == "__main__":
    main()
