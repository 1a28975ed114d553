"""The data sets that are installed with the library."""

import csv
from importlib.resources import files
from typing import Any

from csboost.datasets._bunch import make_bunch


def load_breast_cancer_ljubljana(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the Ljubljana breast cancer data, the "Cancer" set of Sun et al. (2007).

    286 rows, 9 nominal features, 85 "recurrence-events". This is not scikit-learn's
    `load_breast_cancer`, which is the Wisconsin set.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return `(data, target)` in place of a Bunch.
    as_frame : bool, default=False
        Return pandas objects, with nominal columns as categoricals. Otherwise `data` is an
        array: of floats if every column is numeric, else of objects (floats with NaN for
        missing, and strings with None for missing).

    Returns
    -------
    Bunch or tuple
        With `data`, `target` (text labels), `frame` (None unless `as_frame`), `feature_names`,
        `target_names`, `pos_label`, `categorical_features` (column positions) and `DESCR`.
    """
    return make_bunch(
        _read("breast_cancer.csv"),
        numeric=(),
        missing="",
        pos_label="recurrence-events",
        about="Ljubljana breast cancer: whether the cancer recurs. Every feature is nominal, "
        "deg-malig included.",
        credit="M. Zwitter and M. Soklic, Institute of Oncology, University Medical Centre, "
        "Ljubljana, who ask to be cited",
        return_X_y=return_X_y,
        as_frame=as_frame,
    )


def load_hepatitis(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the hepatitis data: 155 rows, 6 numeric and 13 nominal features, 32 "DIE".

    Parameters and result are those of `load_breast_cancer_ljubljana`.
    """
    return make_bunch(
        _read("hepatitis.csv"),
        numeric=("age", "bilirubin", "alk_phosphate", "sgot", "albumin", "protime"),
        missing="",
        pos_label="DIE",
        about="Hepatitis: whether the patient dies. The original codes 1 and 2 are replaced by "
        "the words of UCI's description.",
        credit="G. Gong (Carnegie Mellon), via B. Cestnik (Jozef Stefan Institute)",
        return_X_y=return_X_y,
        as_frame=as_frame,
    )


def load_pima(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the Pima diabetes data: 768 rows, 8 numeric features, 268 "tested_positive".

    Parameters and result are those of `load_breast_cancer_ljubljana`.
    """
    columns = _read("pima.csv")
    return make_bunch(
        columns,
        numeric=columns.keys(),
        missing="",
        pos_label="tested_positive",
        about="Pima Indians diabetes: whether the patient shows signs of diabetes. Impossible "
        "zeros (blood pressure, body mass and so on) are kept, as in the original.",
        credit="US National Institute of Diabetes and Digestive and Kidney Diseases; V. Sigillito",
        return_X_y=return_X_y,
        as_frame=as_frame,
    )


def load_german_credit(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load the German credit data: 1000 rows, 7 numeric and 13 nominal features, 300 "bad".

    Its published costs are `{"bad": 5, "good": 1}`. Parameters and result are those of
    `load_breast_cancer_ljubljana`.
    """
    return make_bunch(
        _read("german_credit.csv"),
        numeric=(
            "duration",
            "credit_amount",
            "installment_commitment",
            "residence_since",
            "age",
            "existing_credits",
            "num_dependents",
        ),
        missing="",
        pos_label="bad",
        about="German credit: whether a customer is a bad risk. The published costs are 5 for "
        "calling a bad customer good and 1 for the reverse.",
        credit="H. Hofmann, University of Hamburg",
        return_X_y=return_X_y,
        as_frame=as_frame,
    )


def _read(filename: str) -> dict[str, list[str]]:
    text = (files("csboost.datasets") / "data" / filename).read_text(encoding="utf-8")
    return {name: cells for name, *cells in zip(*csv.reader(text.splitlines()), strict=True)}
