"""`save` and `load`: the file, its version and its checksum."""

import hashlib
import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from csboost._store import is_public
from csboost._store.field_checks import check_keys, require
from csboost._store.models import ModelDecoder, ModelEncoder
from csboost._store.state import VERSION, check_version, public_base
from csboost._store.values import MALFORMED, UnsupportedError
from csboost._utils.typing import Fields
from csboost._version import __version__

_FORMAT = "csboost-model"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a JSON file that every later version of csboost can `load`.

    Parameters
    ----------
    model : classifier
        Any classifier of csboost whose inner estimators are csboost's too.
    path : str or path
        A file that is there already is replaced in one step, and stays whole if the save fails.

    Raises
    ------
    TypeError
        If the model holds something that the format cannot, such as a scikit-learn base
        estimator or a function. Pickle such a model.
    PermissionError
        If the file is there and may not be written.

    Examples
    --------
    >>> import csboost
    >>> from csboost.datasets import load_hepatitis
    >>> X, y = load_hepatitis(return_X_y=True)
    >>> model = csboost.AdaC2Classifier().fit(X, y)
    >>> csboost.save(model, "hepatitis.json")
    >>> bool((csboost.load("hepatitis.json").predict_proba(X) == model.predict_proba(X)).all())
    True
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("save takes the model first, and then the path.")
    target = Path(path)
    try:
        encoded = ModelEncoder().estimator(model)
    except UnsupportedError as error:
        raise TypeError(_refusal(model, error)) from None
    check_is_fitted(model)
    header = {"format": _FORMAT, "version": VERSION, "csboost": __version__}
    document = header | {"sha256": checksum(header | {"model": encoded}), "model": encoded}
    content = f"{_compact(document)}\n".encode()
    try:
        ModelDecoder(len(content), VERSION).estimator(encoded)
    except MALFORMED as error:
        raise ValueError(
            f"This {type(model).__name__} is not as fit left it, and would not load: {error}. "
            "Use pickle or joblib to keep it as it is."
        ) from error
    _replace(target, content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, with this version of csboost or an earlier one.

    No code from the file is run, and the model is checked before it is used.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    classifier
        Fitted, with the parameters, attributes and scores that it had.

    Raises
    ------
    ValueError
        If the file is not a saved model, is cut short or edited, or is in a newer format.
    """
    name, content = repr(os.fspath(path)), Path(path).read_bytes()
    document = _parse(content, name)
    version = document.get("version")
    if type(version) is int:
        check_version(version, document.get("csboost"), name)
    is_whole = False
    try:
        require(type(version) is int and version > 0, "it has no valid version")
        check_keys(document, ("format", "version", "csboost", "sha256", "model"), "it")
        is_whole = document.pop("sha256") == checksum(document)
        require(is_whole, "it does not match its checksum")
        model = ModelDecoder(len(content), document["version"]).estimator(document["model"])
        require(hasattr(model, "classes_"), "its model is not fitted")
    except (*MALFORMED, RecursionError) as error:
        fault = error if type(error) is ValueError else f"it is malformed ({error!r:.200})"
        if is_whole and _release(document["csboost"]) > _release(__version__):
            # A release may add estimators and parameters within a version of the format.
            raise ValueError(
                f"{name} is from a newer csboost ({document['csboost']!s:.40}), and {fault}. This "
                f"is csboost {__version__}; upgrade it."
            ) from error
        raise ValueError(f"{name} has been edited or damaged: {fault}.") from error
    return model


def checksum(document: Fields) -> str:
    """Of the content, so that a change of line ends, indentation or key order does no harm."""
    return hashlib.sha256(_compact(document, sort_keys=True).encode()).hexdigest()


def _compact(document: Fields, sort_keys: bool = False) -> str:
    return json.dumps(document, separators=(",", ":"), allow_nan=False, sort_keys=sort_keys)


def _release(version: Any) -> list[int]:
    return list(map(int, re.findall(r"\d{1,9}", str(version))[:3]))


def _parse(content: bytes, name: str) -> Fields:
    if content.startswith(b"\x80"):
        raise ValueError(f"{name} is a pickle, not a saved model. If you trust it, unpickle it.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is cut short, damaged or not a saved model: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f'{name} is not a saved model: it lacks "format": "{_FORMAT}".')
    return document


def _refusal(model: Any, error: UnsupportedError) -> str:
    value, name = error.value, type(model).__name__
    kind: type = type(value)
    if is_public(kind):
        why = "which is not a classifier"
    elif public_base(kind) is not object:
        why = f"a subclass of {public_base(kind).__name__}, whose code loading would have to run"
    elif hasattr(value, "get_params"):
        why = "which is not one of csboost's estimators"
    else:
        why = "which the format cannot hold"
    place = f"its {'.'.join(error.path)} holds" if error.path else "it is"
    advice = "Use pickle or joblib"
    if error.path[:1] in (["scoring"], ["cv"], ["costs"]):
        advice += ", or save its best_estimator_"
    return f"Cannot save this {name}: {place} a {kind.__module__}.{kind.__name__}, {why}. {advice}."


def _replace(path: Path, content: bytes) -> None:
    target = path.resolve()  # write through a link, as `open` does
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot save to {str(path)!r}, which is not a regular file.")
    draft = target.with_name(f".csboost-{uuid.uuid4().hex}.tmp")
    try:
        if target.exists():  # renaming over it asks only for the folder's permission
            os.close(os.open(target, os.O_WRONLY))
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
