"""Decides a column's type from its summary. This happens once, in fit."""

import re
from typing import Any, NamedTuple

from csboost._data.categories import choose_categories
from csboost._data.clock import zone_of
from csboost._data.column_type import ColumnType, ranks_in
from csboost._data.formats import Choice
from csboost._data.kinds import ColumnKind
from csboost._data.prose import has_phrases
from csboost._data.summary import MANY_VALUES, ColumnSummary, Declared
from csboost._utils.warnings import warn

_CODE = re.compile(r"[^\W\d]\d|\d[^\W\d]")  # a letter beside a digit, as in "E909"
_FEW_CATEGORIES = 10  # up to which their order adds nothing
_MANY_CATEGORIES = 20  # from which a column may be something else


class Abilities(NamedTuple):
    """What an estimator can make of categories."""

    max_categories: int | None = None
    keep_levels: bool = False  # whether it needs an ordered column's levels that no row has
    with_quantities: bool = False  # whether it takes a `ColumnType.quantity`, and so is CostBoost


def decide_type(
    summary: ColumnSummary, name: Any, declared: Declared, abilities: Abilities
) -> ColumnType | None:
    """None if the column holds categories, and the summary was `slimmed` of them."""
    if not summary.n_known:
        return ColumnType(ColumnKind.EMPTY)
    if time := summary.time(name):
        for zone in time.zone.split(",") if time.zone else ():
            zone_of(zone)  # or it would be refused only at prediction
        return ColumnType(time.kind, zone=time.zone)
    if summary.bits:
        return ColumnType(ColumnKind.NUMERIC, bits=summary.bits)
    choice = None if summary.readings is None else summary.readings.choose(name)
    if choice is not None and not choice.is_code and choice.stray is None:
        return type_of_choice(choice)
    if _is_prose(summary):
        return ColumnType(ColumnKind.TEXT, has_words=True)
    if summary.weights is None:
        return None
    has_words = declared.has_words
    if has_words is None:
        has_words = choice is None and has_phrases(summary.n_words, summary.weights)
    categories = choose_categories(name, summary.weights, abilities.max_categories)
    if not categories:
        return ColumnType(ColumnKind.EMPTY)
    _warn_if_doubtful(summary, name, choice, abilities)
    quantity = None
    if choice is not None and abilities.with_quantities and len(categories) > _FEW_CATEGORIES:
        quantity = type_of_choice(choice)
    ranks = ranks_in(summary.order, categories)
    column = ColumnType(
        ColumnKind.CATEGORICAL, categories, ranks, has_words=has_words, quantity=quantity
    )
    return column.with_levels(summary.order) if abilities.keep_levels else column


def type_of_choice(choice: Choice) -> ColumnType:
    bits = 64 if choice.kind is ColumnKind.NUMERIC else 0
    return ColumnType(choice.kind, zone=choice.zone, bits=bits, format=choice.format)


def _is_prose(summary: ColumnSummary) -> bool:
    """Long texts that seldom repeat. Those that do, such as a survey's answers, are categories."""
    if not summary.is_long_text:
        return False
    return summary.weights is None or len(summary.weights) > min(summary.n_known / 2, MANY_VALUES)


def _warn_if_doubtful(
    summary: ColumnSummary, name: Any, choice: Choice | None, abilities: Abilities
) -> None:
    n_values = len(summary.weights or ())
    if n_values <= _MANY_CATEGORIES:
        return
    # Digits with a few other codes among them, such as diagnoses, are sound.
    is_digits = summary.readings is not None and summary.readings.is_mostly_digits
    if choice is not None and choice.stray and not (is_digits and _CODE.search(choice.stray)):
        also = f" as well as {choice.kind.contents}" if abilities.with_quantities else ""
        warn(
            f"Column {name!r} holds {choice.kind.contents} except for cells such as "
            f"{choice.stray!r}, so it is read as categories{also}. Mend those cells or make them "
            "missing. If it is meant as categories, name it in categorical_features."
        )
    elif n_values > 0.9 * summary.n_known and not abilities.with_quantities:
        # CostBoost finds on held-out rows that an identifier says nothing.
        warn(
            f"Column {name!r} has {n_values} categories in {summary.n_known} rows. If it is an "
            "identifier, drop it; if it is numeric, convert it."
        )
