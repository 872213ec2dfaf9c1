"""The roles of a file's columns when it has no header."""

import polars as pl

from aftertaste.io.clean import values
from aftertaste.io.infer.column_types import (
    holds_dates,
    holds_ratings,
    holds_times,
    holds_words,
    is_prose,
    variety,
)

_ASIN, _AMAZON_USER = r"^(?:B[0-9A-Z]{9}|\d{9}[\dX])$", r"^A[0-9A-Z]{7,}$"


def roles_by_position(sample: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    """What is left is found from its values, as under a header in an unknown language."""
    columns = [column for column in sample if column.count()]
    found = _ratings(columns) or _reviews(columns) or _items(columns)
    return {role: tuple(column.name for column in own) for role, own in found.items()}


def _ratings(columns: list[pl.Series]) -> dict[str, list[pl.Series]]:
    """User, item and rating, then a time or a text, as recommender tools write them."""
    if len(columns) < 3 or not all(map(_may_be_ids, columns[:2])):
        return {}
    user, item, rating = columns[:3]
    if _all_match(user, _ASIN) and _all_match(item, _AMAZON_USER):
        user, item = item, user
    found = {"user": [user], "item": [item], "rating": [rating]}
    for column in columns[3:]:
        role = "time" if holds_times(column) else "text" if is_prose(column) else None
        if role:
            found.setdefault(role, []).append(column)
        elif column.n_unique() > 1:
            return {}
    return found if holds_ratings(rating, 0.9) else {}


def _reviews(columns: list[pl.Series]) -> dict[str, list[pl.Series]]:
    """A text, with any headline just before it, and a rating."""
    if len(columns) == 1:
        return {"text": columns} if holds_words(columns[0]) else {}
    texts = [number for number, column in enumerate(columns) if is_prose(column)]
    marks = [c for c in columns if holds_ratings(c, 0.9) and c.n_unique() <= max(0.9 * len(c), 5)]
    # Many flags beside a long title are a table of items.
    if not texts or not 0 < len(marks) <= 3:
        return {}
    before = columns[texts[0] - 1]
    phrases = values.strings(before).str.contains(r"^\D+ ").sum()
    if texts[0] and 2 * phrases >= before.count():
        texts.insert(0, texts[0] - 1)
    return {"text": [columns[n] for n in texts]} | ({"rating": marks} if len(marks) == 1 else {})


def _items(columns: list[pl.Series]) -> dict[str, list[pl.Series]]:
    """An id, a name and perhaps a style."""
    named = len(columns) > 1 and holds_words(columns[1]) and variety(columns[1]) > 0.9
    if not named or not columns[0].is_unique().all():
        return {}
    styled = len(columns) == 3 and holds_words(columns[2])
    roles = ["item", "item_name", "style"][: 2 + styled]
    return {role: [column] for role, column in zip(roles, columns, strict=False)}


def _may_be_ids(column: pl.Series) -> bool:
    return not is_prose(column) and (_all_match(column, r"^\w+$") or not holds_dates(column))


def _all_match(column: pl.Series, pattern: str) -> bool:
    return bool(values.strings(column).str.contains(pattern).all())
