"""Write the stored models that tests/store/fixtures lacks for the current version of the format.

    python tests/support/add_fixtures.py

It replaces nothing: a fixture stands for the models that users keep, and must open for ever.
"""

import json
import pickle
from pathlib import Path

from stored import PICKLED_ONLY, SAVED, answers, fitted, new_rows
from stored_values import model_with_values

import csboost
from csboost._store.state import VERSION

FIXTURES = Path(__file__).resolve().parents[1] / "store" / "fixtures"
CURRENT = FIXTURES / f"v{VERSION}"


def add_model(name):
    model, rows = fitted(name), new_rows(12)
    found = answers(model, rows)
    found.pop("rules_", None)  # their wording is free to change
    expected = {
        "class": type(model).__name__,
        "rows": rows.tolist(),
        "answers": {key: [value.dtype.str[1:], value.tolist()] for key, value in found.items()},
    }
    if name in SAVED:
        csboost.save(model, CURRENT / f"{name}.json")
    # NumPy 1 cannot open the arrays that NumPy 2 writes with protocol 5.
    (CURRENT / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
    (CURRENT / f"{name}.expected").write_text(json.dumps(expected) + "\n")


def add_models_of_claims(folder):
    from claims import fitted_on_claims, new_claims  # which need pandas

    folder.mkdir()
    for name, model in fitted_on_claims().items():
        methods = [one for one in ("predict", "predict_proba", "select") if hasattr(model, one)]
        expected = {one: getattr(model, one)(new_claims()).tolist() for one in methods}
        csboost.save(model, folder / f"{name}.json")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        (folder / f"{name}.expected").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    CURRENT.mkdir(parents=True, exist_ok=True)
    for name in SAVED | PICKLED_ONLY:
        if not (CURRENT / f"{name}.expected").exists():
            add_model(name)
            print("added", name)
    if not (CURRENT / "values.json").exists():
        csboost.save(model_with_values(), CURRENT / "values.json")
        print("added values")
    if not (CURRENT / "claims").exists():
        add_models_of_claims(CURRENT / "claims")
        print("added claims")
