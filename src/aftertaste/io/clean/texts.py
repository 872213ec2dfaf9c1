"""One `text` from several columns, in which each keeps its identity."""

from collections.abc import Mapping, Sequence

import polars as pl

from aftertaste.data.schema import TEXT_FIELDS
from aftertaste.io import column_names
from aftertaste.io.clean import values
from aftertaste.io.clean.markup import clean_text

_NAMED_FIELDS = {"headline": "headline", "title": "headline", "pro": "pros", "con": "cons"}
_SPARE_FIELDS = [field for field in TEXT_FIELDS if field.startswith("part")]


def named_field(column: str) -> str | None:
    """The field that a column's name shows it to be, other than the body."""
    return next((f for kind, f in _NAMED_FIELDS.items() if column_names.is_a(kind, column)), None)


def text_fields(columns: Sequence[str], trained: Sequence[str] = ()) -> dict[str, str]:
    """Each column's field. A column that training knew has the field that it had there."""
    known = {column_names.key(c): f for c, f in text_fields(trained).items()} if trained else {}
    fields = {c: known.get(column_names.key(c)) or named_field(c) for c in columns}
    others = [column for column, field in fields.items() if field is None]
    if len(columns) == 1 and not trained:
        return {columns[0]: "body"}
    bodies = [c for c in others if column_names.is_a("text", c)] or others[-1:]
    rest = [column for column in others if column != bodies[0]]
    spare = {c: _SPARE_FIELDS[min(n, len(_SPARE_FIELDS) - 1)] for n, c in enumerate(rest)}
    return {column: field or spare.get(column, "body") for column, field in fields.items()}


def join_texts(columns: Mapping[str, pl.Series], fields: Mapping[str, str]) -> pl.Series:
    """Join the columns a line each, without a headline that only restates the rating or body."""
    parts = [clean_text(values.strings(part)) for part in columns.values()]
    parts = [values.nulled(part, part.is_in(values.NO_TEXT)) for part in parts]
    kinds = [fields[column] for column in columns]
    if kinds == ["body"]:
        return parts[0]
    body = parts[kinds.index("body")] if "body" in kinds else None
    for number, part in enumerate(parts[:-1]):
        needless = part.str.contains(column_names.RESTATED_RATING)
        if body is not None and number < kinds.index("body"):
            # Sites make up a missing headline from the first words of the text.
            needless |= body.str.starts_with(pl.lit(part).str.strip_chars_end(". …"))
        parts[number] = values.nulled(part, needless)
    text = parts[0].clear(len(parts[0]))
    for kind, part in zip(kinds, parts, strict=True):
        alone = part if kind == "body" else TEXT_FIELDS[kind] + part
        both = pl.concat_str(pl.lit(text), pl.lit(part), separator="\n" + TEXT_FIELDS[kind])
        text = pl.select(both.fill_null(text).fill_null(alone)).to_series()
    return text
