"""Whatever is done to a file, `load` refuses it or gives a model that is safe to use.

CSBOOST_MUTATIONS sets the number of edits of each model, for a longer search.
"""

import copy
import os
import random
import re
import warnings

import numpy as np
import pytest
from editing import at, document_of, saved_text, write_signed
from stored import SAVED, answers, assert_same, fitted, new_rows

import csboost

N_EDITS = int(os.environ.get("CSBOOST_MUTATIONS", "100"))
# The other boosters store what AdaC2 does.
LIKE_ADAC2 = {"AdaBoost", "AdaC1", "AdaC3", "AdaCost", "CSB1", "CSB2", "DataBoostIM"}
NUMBERS = [-1, 0, 1, 2, 3, 255, 256, 2**31 - 1, -(2**31), 2**63, 0.0, 0.5, 1e-320, 1e249, 1e308]
OTHERS = [None, True, "", "inf", "-inf", "object", "int64", "nodes", [], [[]], {}, {"$tuple": []}]
FEW_ROWS = new_rows(8)
MANY_ROWS = np.tile(FEW_ROWS, (256, 1))  # enough to be scored from bins


def places(node, keys=()):
    """The path to every value, but only to a few of a long list's."""
    if isinstance(node, dict | list):
        step = len(node) // 4 + 1 if isinstance(node, list) else 1
        for key in list(node) if isinstance(node, dict) else range(0, len(node), step):
            yield (*keys, key)
            yield from places(node[key], (*keys, key))


def edit_array(array, rng):
    """Leave it well formed, so that the edit gets as far as the checks on the model."""
    values, shape = array["values"], array["shape"]
    i, j = rng.randrange(len(values)), rng.randrange(len(values))
    width = len(values) // shape[0]
    move = rng.randrange(6)
    if move == 0:
        values[i], values[j] = values[j], values[i]
    elif move == 1 and type(values[i]) is type(values[j]) is int:
        values[i], values[j] = values[i] + 1, values[j] - 1
    elif move == 2:
        array.update(values=values[:-width], shape=[shape[0] - 1, *shape[1:]])
    elif move == 3:
        array.update(values=values + values[:width], shape=[shape[0] + 1, *shape[1:]])
    else:
        values[i] = rng.choice([*NUMBERS, None, "inf"])


def mutated(name, everywhere, rng):
    document = document_of(name)
    arrays = [keys for keys in everywhere if keys[-1] == "$array"]
    if rng.random() < 0.5:
        array = at(document, rng.choice(arrays))
        if array["values"]:
            edit_array(array, rng)
        return document
    *keys, key = rng.choice(everywhere)
    holder, move = at(document, keys), rng.randrange(4)
    if move == 0:
        del holder[key]
    elif move == 1:
        holder[key] = copy.deepcopy(at(document, rng.choice(everywhere)))
    else:
        holder[key] = rng.choice(NUMBERS if move == 2 else OTHERS)
    return document


def load_or_refusal(path):
    try:
        return csboost.load(path)
    except ValueError as error:
        return str(error)


def answers_or_refusal(model, in_bulk):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # vast scores may overflow
            warnings.simplefilter("ignore", csboost.DataWarning)
            if in_bulk:
                model.predict(MANY_ROWS)
            return answers(model, FEW_ROWS)
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("name", [*(name for name in SAVED if name not in LIKE_ADAC2), "values"])
def test_edits_with_the_checksum_put_right(name, tmp_path):
    rng, path = random.Random(name), tmp_path / "model.json"
    everywhere, n_used = list(places(document_of(name))), 0
    for _ in range(N_EDITS):
        model = load_or_refusal(write_signed(mutated(name, everywhere, rng), path))
        if isinstance(model, str):
            assert path.name in model
            continue
        found = answers_or_refusal(model, in_bulk=n_used % 8 == 0)
        if isinstance(found, str):
            # Parameters are checked when they are used, and a column may have changed its kind.
            names = r"n_jobs|(\w+_)?cost|prevalence|capacity|effort|per|min_\w+|confidence|actions"
            names += r"|max_false_alarm_rate|unit|ignore|The positive class|Column \d"
            is_stored_refusal = found == getattr(model, "_predict_fault", None)
            assert is_stored_refusal or re.match(rf"({names})\b", found)
        else:
            assert np.isin(found["predict"], getattr(model, "actions_", model.classes_)).all()
            assert len(found["predict"]) == len(FEW_ROWS)
            n_used += 1
    assert 0 < n_used < N_EDITS * 0.8


@pytest.mark.parametrize("name", ["AdaC2", "HPWR", "CostBoost"])
def test_changed_bytes_never_give_another_model(name, tmp_path):
    rng, path = random.Random(name), tmp_path / "model.json"
    for _ in range(N_EDITS):
        content = bytearray(saved_text(name).encode())
        start = rng.randrange(len(content))
        new = rng.choice([b"", rng.randbytes(1), b"%d" % rng.randrange(10), b"NaN", b"e999"])
        content[start : start + rng.choice([0, 1, 1, 30])] = new
        path.write_bytes(content)
        model = load_or_refusal(path)
        if isinstance(model, str):
            assert path.name in model
        else:
            assert_same(model, fitted(name))
