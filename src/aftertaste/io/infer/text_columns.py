"""Which columns hold what the reviewer wrote."""

import polars as pl

from aftertaste.io import column_names
from aftertaste.io.infer.column_types import follows, holds_phrases, holds_words, is_prose, restates


def is_description(column: str) -> bool:
    return column_names.key(column) in ("description", "beschreibung", "descripcion")


def named_texts(
    sample: pl.DataFrame, named: list[str], free: list[str], item: str | None
) -> list[str]:
    """The best of the `named` columns, and every other that is called a text and holds one."""
    likely = [*named, *(c for c in free if c not in named and _is_named_like_text(c))]
    likely = [c for c in likely if column_names.is_a("text", c) or not _of_item(sample, c, item)]
    worded = [c for c in likely if holds_words(sample[c]) and (c in named or sample[c].count())]
    prose = [c for c in worded if is_prose(sample[c])]
    short = [c for c in worded if not c.endswith("?")]
    short.sort(key=lambda column: sample[column].drop_nulls().n_unique() <= 1)
    # A column that is called the text is one, however short its values.
    first = [c for c in short if column_names.is_a("text", c) and sample[c].count()]
    first = [c for c in first if c in prose] or first or prose or short
    # Beside a review, a plain "Description" is more often the item's.
    others = [c for c in worded if c in prose or (c in named and holds_phrases(sample[c]))]
    others = [c for c in others if not is_description(c)]
    return _without_copies(sample, [*first[:1], *others])


def unnamed_texts(sample: pl.DataFrame, free: list[str], item: str | None) -> list[str]:
    """The columns with unknown names that hold sentences."""
    unknown = [c for c in free if not column_names.is_familiar(c) and not _is_barred(c)]
    prose = [c for c in unknown if is_prose(sample[c]) and not _of_item(sample, c, item)]
    return _without_copies(sample, prose)


def _is_named_like_text(column: str) -> bool:
    words = column_names.words(column) or ("",)
    opens = words[0] in column_names.TEXT_WORDS and words[1:2] in (("for",), ("on",), ("about",))
    sounds = opens or words[-1] in column_names.TEXT_WORDS or column.endswith("?")
    return sounds and not _is_barred(column) and not column_names.is_familiar(column)


def _is_barred(column: str) -> bool:
    return not column_names.NEVER_WORDS.isdisjoint(column_names.words(column))


def _of_item(sample: pl.DataFrame, column: str, item: str | None) -> bool:
    """An item's own description is the same in each of its reviews."""
    return item is not None and follows(sample[column], sample[item], repeats=20)


def _without_copies(sample: pl.DataFrame, ranked: list[str]) -> list[str]:
    """The columns in the file's order, less each that restates a better one."""
    kept: list[str] = []
    for column in dict.fromkeys(ranked):
        if not any(restates(sample[column], sample[better]) for better in kept):
            kept.append(column)
    return [column for column in sample.columns if column in kept]
