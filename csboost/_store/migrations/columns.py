"""The older forms of any estimator's columns."""

from csboost._utils.typing import Fields


def to_version_3(attributes: Fields, state: Fields) -> None:
    pass
