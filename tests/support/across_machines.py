"""Shows that two machines fit the same models, and open each other's.

python tests/support/across_machines.py write OURS          # on each machine
python tests/support/across_machines.py check OURS THEIRS   # then on each, in turn
"""

import pickle
import platform
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from stored import SAVED, answers, fit_quietly, fitted, new_rows, table

import csboost

# Large enough for deep trees, many rounds, and the vectorised loops of prediction.
LARGER = {
    "C45-larger": csboost.C45Classifier(),
    "AdaC2-larger": csboost.AdaC2Classifier(n_jobs=2),
    "AdaC2-binned-larger": csboost.AdaC2Classifier(csboost.C45Classifier(max_bins=255), n_jobs=2),
    "CostBoost-larger": csboost.CostBoostClassifier(cost=5, n_jobs=2),
}
NAMES = [name for name in SAVED | LARGER if "SMOTE" not in name]  # it needs an extra


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in NAMES:
        model = fit_quietly(clone(LARGER[name]), *table(5000)) if name in LARGER else fitted(name)
        csboost.save(model, folder / f"{name}.json")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        np.savez(folder / f"{name}.npz", **answers(model, new_rows(500)))


def agree(found, expected, name):
    """Whether they agree to the last bit. It is an error if they differ by more than rounding."""
    assert found.keys() == expected.keys(), name
    for key, values in expected.items():
        if values.dtype.kind == "f":
            # exp and log differ in their last bits from one machine to the next.
            assert_allclose(found[key], values, rtol=1e-9, atol=1e-12, err_msg=f"{name}: {key}")
        else:
            assert_array_equal(found[key], values, err_msg=f"{name}: {key}")
    return all(np.array_equal(found[key], values) for key, values in expected.items())


def check(ours, theirs):
    n_exact = 0
    for name in NAMES:
        expected = dict(np.load(theirs / f"{name}.npz"))
        n_exact += agree(dict(np.load(ours / f"{name}.npz")), expected, f"{name}, fitted here")
        pickled = pickle.loads((theirs / f"{name}.pickle").read_bytes())
        for model in (csboost.load(theirs / f"{name}.json"), pickled):
            agree(answers(model, new_rows(500)), expected, f"{name}, opened here")
    print(
        f"{platform.machine()}: {len(NAMES)} models of the other machine open, and agree with "
        f"those fitted here; {n_exact} to the last bit."
    )


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](*map(Path, sys.argv[2:]))
