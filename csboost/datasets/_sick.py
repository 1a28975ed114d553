"""The Sick-euthyroid set, which has no licence to redistribute and so is downloaded."""

import csv
from hashlib import sha256
from http.client import HTTPException
from os import PathLike
from pathlib import Path
from typing import Any

from csboost.datasets._bunch import TARGET, make_bunch

_URL = (
    "https://archive.ics.uci.edu/ml/machine-learning-databases/thyroid-disease/sick-euthyroid.data"
)
_SHA256 = "6b93c0a10c6a1760d47864eb9f4592750cbfac389d9a64b9feec17f2690374c4"
_FILENAME = "sick-euthyroid.data"
_ASSAYS = ("TSH", "T3", "TT4", "T4U", "FTI", "TBG")
_COLUMNS = (
    TARGET,
    "age",
    "sex",
    "on_thyroxine",
    "query_on_thyroxine",
    "on_antithyroid_medication",
    "thyroid_surgery",
    "query_hypothyroid",
    "query_hyperthyroid",
    "pregnant",
    "sick",
    "tumor",
    "lithium",
    "goitre",
    *(name for assay in _ASSAYS for name in (f"{assay}_measured", assay)),
)


def fetch_sick_euthyroid(
    data_home: str | PathLike[str] | None = None,
    download_if_missing: bool = True,
    *,
    return_X_y: bool = False,
    as_frame: bool = False,
) -> Any:
    """Load the "Sick" set of Sun et al. (2007), downloading it from UCI the first time.

    3163 rows, 7 numeric and 18 nominal features, 293 "sick-euthyroid". The rows are not in
    random order: shuffle before splitting.

    Parameters
    ----------
    data_home : path, default=None
        The folder that holds `sick-euthyroid.data`. None is scikit-learn's data folder:
        `$SCIKIT_LEARN_DATA`, else `~/scikit_learn_data`.
    download_if_missing : bool, default=True
        If False, never use the network.
    return_X_y, as_frame : bool, default=False
        As in `load_breast_cancer_ljubljana`, whose result this shares too.

    Raises
    ------
    OSError
        If the download fails or the file has the wrong checksum; `FileNotFoundError` if the
        file is absent and `download_if_missing` is False.
    """
    # Imported here because it is slow, and the bundled loaders do not need it.
    from sklearn.datasets import fetch_file, get_data_home

    path = Path(get_data_home(data_home)) / _FILENAME
    if not path.exists():
        advice = f"Save {_URL} in that folder, or set data_home to a folder that has it."
        if not download_if_missing:
            raise FileNotFoundError(f"{path} is absent and download_if_missing is False. {advice}")
        try:
            fetch_file(_URL, path.parent, _FILENAME, sha256=_SHA256, n_retries=0)
        except (OSError, HTTPException) as error:
            raise OSError(f"Could not download {path} ({error}). {advice}") from error

    content = path.read_bytes()
    if (found := sha256(content).hexdigest()) != _SHA256:
        raise OSError(
            f"{path} is corrupt or has been edited: its SHA-256 checksum is {found}, "
            f"not {_SHA256}. Delete it to download it again."
        )
    cells = zip(*csv.reader(content.decode().splitlines()), strict=True)
    return make_bunch(
        dict(zip(_COLUMNS, cells, strict=True)),
        numeric=("age", *_ASSAYS),
        missing="?",
        pos_label="sick-euthyroid",
        about="Sick-euthyroid: a thyroid diagnosis from history and assays. The rows are not in "
        "random order.",
        credit="Garvan Institute, Sydney; J. R. Quinlan",
        return_X_y=return_X_y,
        as_frame=as_frame,
    )
