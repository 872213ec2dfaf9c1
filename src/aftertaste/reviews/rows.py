"""The clean table for a few Python values."""

from collections.abc import Mapping, Sequence

import polars as pl

from aftertaste.errors import InputError
from aftertaste.reviews.markup import clean_text
from aftertaste.reviews.table import COLUMNS, Schema


def clean_rows(
    rows: Sequence[str | None] | Sequence[Mapping[str, object]], like: Schema
) -> pl.DataFrame:
    records = [row if isinstance(row, Mapping) else {"text": row} for row in rows]
    types = COLUMNS | dict.fromkeys(like.aspects, pl.Float64())
    types |= {n: pl.Float64() if k == "number" else pl.String() for n, k in like.features.items()}
    columns = []
    for name in dict.fromkeys(key for record in records for key in record):
        if name not in types:
            raise InputError(f"Unknown field {name!r}.")
        column = pl.Series(name, [r.get(name) for r in records], strict=False).cast(types[name])
        columns.append(clean_text(column) if name == "text" else column)
    return pl.DataFrame(columns)
