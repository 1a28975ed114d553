"""The older forms of a PolicyClassifier."""

from csboost._utils.typing import Fields


def to_version_3(attributes: Fields, state: Fields) -> None:
    pass
