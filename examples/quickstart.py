"""Choose which loans to review, report what that saves, and give the reasons.

python examples/quickstart.py
"""

from csboost import PolicyClassifier, column
from csboost.datasets import load_german_credit
from csboost.inspection import explain, report

REVIEWS, REVIEW_COST = 50, 150
PROTECTED = ["personal_status", "foreign_worker", "age"]  # the first holds sex and marital status


def main() -> None:
    X, y = load_german_credit(return_X_y=True, as_frame=True)
    X_train, y_train, X_new, y_new = X[:700], y[:700], X[700:], y[700:]
    print(
        f"A bank can review {REVIEWS} of its next {len(X_new)} loans (the German credit data).\n"
        f"A review costs {REVIEW_COST} and stops a bad loan, which would lose half its amount.\n"
    )
    policy = PolicyClassifier(
        fn_cost=0.5 * column("credit_amount"),
        fp_cost=REVIEW_COST,
        tp_cost=REVIEW_COST,
        capacity=REVIEWS,
        ignore=PROTECTED,
    ).fit(X_train, y_train)

    chosen = X_new[policy.select(X_new)]
    decisions = chosen[["credit_amount"]].assign(
        p_bad=policy.predict_proba(chosen)[:, list(policy.classes_).index("bad")].round(2),
        expected_gain=policy.expected_gain(chosen).round(),
        main_reason=explain(policy, chosen).adverse_reasons(1)["reason_1"],
        outcome=y_new,
    )
    print("The five loans that are most worth a review:\n")
    print(decisions.nlargest(5, "expected_gain").to_string(), end="\n\n")
    print(report(policy, X_new, y_new))


if __name__ == "__main__":
    main()
