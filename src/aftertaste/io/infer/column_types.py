"""What a column's first values look like, whatever it is called."""

import polars as pl

from aftertaste.io.clean import values
from aftertaste.io.clean.dates import parse_times


def present(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return values.strings(column.drop_nulls()).drop_nulls()
    texts = values.strings(column).drop_nulls().str.strip_chars()
    return texts.filter(~texts.str.to_lowercase().is_in(values.NO_NUMBER))


def holds_ratings(column: pl.Series, share: float = 0.5) -> bool:
    parsed, _ = values.ratings(present(column).head(300))
    return (parsed.abs() <= 100).sum() >= share * len(parsed)


def holds_times(column: pl.Series) -> bool:
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    times, day_first = parse_times(present(column).head(100))
    return 2 * (times if day_first is None else times.fill_null(day_first)).count() >= len(times)


def holds_words(column: pl.Series) -> bool:
    texts = present(column.drop_nulls().head(200))
    worded = texts.str.contains(r"[^\d\s.,/:+-]").sum()
    return column.dtype != pl.Boolean and 2 * worded >= len(texts)


def is_prose(column: pl.Series) -> bool:
    texts = present(column.drop_nulls().head(200)).str.head(300)
    spaces = texts.str.count_matches(r"\p{L}{2}\W* ").sum()
    return spaces >= 3 * len(texts) > 0 and variety(texts) > 0.6 and not column.dtype.is_nested()


def variety(column: pl.Series) -> float:
    return column.drop_nulls().n_unique() / max(column.count(), 1)


def holds_amounts(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    texts = present(column)
    numeric = texts.str.contains(r"^[-+]?\p{Sc}?\s*[\d.,]+(?:[eE][-+]?\d+)?\s*[%\p{Sc}]?$").sum()
    return numeric >= 0.95 * len(texts) > 0 and not texts.str.contains(r"^0\d").any()


def roles_by_position(sample: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    """For a file with no header: user, item, rating, then time or text; or a list of items."""
    columns = [column for column in sample if column.count()]
    if 3 <= len(columns) <= 5 and not any(map(is_prose, columns[:2])):
        found = {"user": columns[0], "item": columns[1], "rating": columns[2]}
        for column in columns[3:]:
            found.setdefault(
                "time" if holds_times(column) else "text" if is_prose(column) else "", column
            )
        if len(found) == len(columns) and "" not in found and holds_ratings(columns[2], 0.9):
            return {role: (column.name,) for role, column in found.items()}
    if len(columns) == 1 and holds_words(columns[0]):
        return {"text": (columns[0].name,)}
    if len(columns) == 2:
        for text, rating in (columns, columns[::-1]):
            repeats = rating.n_unique() <= max(0.9 * len(rating), 5)
            if is_prose(text) and holds_ratings(rating, 0.9) and repeats:
                return {"rating": (rating.name,), "text": (text.name,)}
    if len(columns) == 3 and is_prose(columns[2]) and holds_ratings(columns[0], 0.9):
        return {"rating": (columns[0].name,), "text": (columns[1].name, columns[2].name)}
    named = len(columns) > 1 and holds_words(columns[1]) and variety(columns[1]) > 0.9
    if named and columns[0].is_unique().all():
        styled = len(columns) == 3 and holds_words(columns[2])
        roles = ["item", "item_name", "style"][: 2 + styled]
        return {role: (column.name,) for role, column in zip(roles, columns, strict=False)}
    return {}
