"""The older forms of a CostBoostClassifier."""

from csboost._utils.typing import Fields


def to_version_3(attributes: Fields, state: Fields) -> None:
    pass
