"""The trees of Weka's J48 that both of our trees must match: see tests/fixtures/j48/README.md."""

import csv
import gzip
import hashlib
import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from shared_data import shared_file

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "j48"
SHIPPED = ("breast_cancer", "hepatitis", "pima")
OPTIONS = {"pruned": {}, "unpruned": {"prune": False}, "noraise": {"subtree_raising": False}}
NAMES = [
    f"{data}.{weights}.{mode}"
    for data in (*SHIPPED, "sick_euthyroid")
    for weights in ("unit", "skewed")
    for mode in OPTIONS
]
TOLERANCE = {"rel": 1e-9, "abs": 1e-9}  # for pytest.approx; the files keep 12 digits


@dataclass(frozen=True)
class Fixture:
    expected: dict  # the whole JSON file
    rows: list  # floats in numeric columns, text in nominal ones, None where missing
    labels: list  # indices into expected["classes"]
    weights: list | None
    categories: list  # for each column, its values in order; None if it is numeric
    options: dict  # the tree's arguments that differ from the defaults


def load(name):
    """One of NAMES. Skips the test if it is a Sick fixture and the shared folder is absent."""
    data, _, mode = name.split(".")
    if data in SHIPPED:
        expected = json.loads(gzip.decompress((FIXTURES / f"{name}.json.gz").read_bytes()))
        table = (files("csboost") / "datasets" / "data" / f"{data}.csv").read_bytes()
    else:
        expected = json.loads(shared_file(f"oracle/j48/{name}.json").read_bytes())
        table = shared_file(f"data/{data}.csv").read_bytes()
    assert hashlib.sha256(table).hexdigest() == expected["dataset_sha256"], f"{data}.csv changed"

    _, *records = csv.reader(table.decode().splitlines())
    categories = [attribute.get("values") for attribute in expected["attributes"]]
    rows = [list(map(_value, record[:-1], categories)) for record in records]
    labels = [expected["classes"].index(record[-1]) for record in records]
    return Fixture(expected, rows, labels, expected["weights"], categories, dict(OPTIONS[mode]))


def _value(cell, values):
    if cell == "":
        return None
    return float(cell) if values is None else cell
