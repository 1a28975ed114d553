"""Turns what an earlier version stored into today's form, once, as it loads.

No other code knows of the older formats. The steps work on plain data, before it is checked.
"""

from csboost._store.migrations import columns, costboost, policy
from csboost._utils.typing import Fields


def upgrade(name: str, version: int, attributes: Fields, state: Fields) -> None:
    """Change an estimator's attributes, its parameters among them, and its state in place.

    `name` is that of its public class. A new parameter takes its default unaided.
    """
    if version < 3:
        # Format 1 goes the same way: a release of format 2 saved its layout again unchanged.
        columns.to_version_3(attributes, state)
        if name == "CostBoostClassifier":
            costboost.to_version_3(attributes, state)
        if name == "PolicyClassifier":
            policy.to_version_3(attributes, state)
