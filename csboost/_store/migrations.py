"""The steps from each version of the stored state to the next."""

from collections.abc import Callable

from csboost._utils.typing import Fields


def _to_version_2(name: str, attributes: Fields, state: Fields) -> None:
    """Version 2 only adds forms of state, and the estimators still read those of version 1."""


# Entry v takes a public class's name, its attributes (with its parameters) and its state, and
# brings the last two from version v to v + 1 in place. A new parameter takes its default unaided.
MIGRATIONS: dict[int, Callable[[str, Fields, Fields], None]] = {1: _to_version_2}
