"""Edits a saved model as someone would who knows how to put its checksum right."""

import json
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory

from stored import fitted
from stored_values import model_with_values

import csboost
from csboost._store.files import checksum


@cache
def saved_text(name):
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        csboost.save(model_with_values() if name == "values" else fitted(name), path)
        return path.read_text()


def document_of(name):
    return json.loads(saved_text(name))


def at(document, keys):
    return reduce(getitem, keys, document)


def write_signed(document, path):
    unsigned = {key: value for key, value in document.items() if key != "sha256"}
    path.write_text(json.dumps(unsigned | {"sha256": checksum(unsigned)}))
    return path
