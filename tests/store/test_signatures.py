"""A program written against any release still runs."""

import json

import pytest
from signatures import PINNED, accepts, broken, current, parameters


def test_nothing_public_has_gone_or_changed():
    assert not broken(json.loads(PINNED.read_text()), *current())


def original(X, y=1, *, cost=2): ...


CHANGES = {
    "none": (lambda X, y=1, *, cost=2: 0, True),
    "new-keyword": (lambda X, y=1, *, verbose=0, cost=2: 0, True),
    "new-last-positional": (lambda X, y=1, z=0, *, cost=2: 0, True),
    "new-default": (lambda X=None, y=1, *, cost=2: 0, True),
    "keyword-made-positional": (lambda X, y=1, cost=2: 0, True),
    "any-keywords": (lambda X, y=1, *, cost=2, **more: 0, True),
    "removed": (lambda X, y=1: 0, False),
    "renamed": (lambda data, y=1, *, cost=2: 0, False),
    "moved": (lambda X, z=0, y=1, *, cost=2: 0, False),
    "made-keyword-only": (lambda X, *, y=1, cost=2: 0, False),
    "made-positional-only": (lambda X, /, y=1, *, cost=2: 0, False),
    "other-default": (lambda X, y=1, *, cost=3: 0, False),
    "made-required": (lambda X, y, *, cost=2: 0, False),
    "new-required": (lambda X, y=1, *, cost=2, seed: 0, False),
}


@pytest.mark.parametrize(("changed", "is_compatible"), CHANGES.values(), ids=CHANGES)
def test_the_pin_allows_additions_and_nothing_else(changed, is_compatible):
    assert accepts(parameters(changed), parameters(original)) is is_compatible
