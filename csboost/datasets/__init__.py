"""The four medical data sets of Sun et al. (2007), and one with published costs."""

from csboost.datasets._bundled import (
    load_breast_cancer_ljubljana,
    load_german_credit,
    load_hepatitis,
    load_pima,
)
from csboost.datasets._sick import fetch_sick_euthyroid

__all__ = [
    "fetch_sick_euthyroid",
    "load_breast_cancer_ljubljana",
    "load_german_credit",
    "load_hepatitis",
    "load_pima",
]
