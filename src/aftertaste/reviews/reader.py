"""Reading tables that already have the clean columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

import polars as pl

from aftertaste.reviews.account import FileRead, Reading
from aftertaste.reviews.markup import clean_text
from aftertaste.reviews.options import ReadOptions, Source, check_options
from aftertaste.reviews.scale import Scale
from aftertaste.reviews.table import COLUMNS, Batch, Reviews, Schema


def input_files(source: Source) -> list[Path]:
    parts = source if isinstance(source, list | tuple) else [source]
    return [Path(part) for part in parts if isinstance(part, str | Path)]


def _raw(source: Source) -> pl.DataFrame:
    if isinstance(source, Reviews):
        return source.table
    if isinstance(source, pl.DataFrame):
        return source
    if isinstance(source, list | tuple):
        return pl.concat(map(_raw, source))
    if not isinstance(source, str | Path):
        return pl.from_pandas(source)
    if str(source).endswith(".csv"):
        return pl.read_csv(source, try_parse_dates=True)
    return (pl.read_parquet if str(source).endswith(".parquet") else pl.read_ndjson)(source)


def _scale(values: pl.Series) -> Scale:
    distinct = values.drop_nulls().unique().sort()
    return Scale(distinct[0], distinct[-1], distinct.diff().min())


def read(source: Source, **options: Unpack[ReadOptions]) -> Reviews:
    if isinstance(source, Reviews):
        return source
    settings, raw = check_options(options), _raw(source)
    raw = raw.with_columns(**{role: names[0] for role, names in settings.named.items()})
    aspects = [a for a in ("appearance", "aroma", "palate", "taste") if a in raw.columns]
    aspects = [a for a in aspects if (a,) != settings.named.get("rating")]
    types = {n: t for n, t in COLUMNS.items() if n in raw.columns}
    types |= dict.fromkeys(aspects, pl.Float64())
    features = {n: "number" if raw[n].dtype.is_numeric() else "label" for n in settings.features}
    types |= {n: pl.Float64() if kind == "number" else pl.String() for n, kind in features.items()}
    types |= {n: raw[n].dtype for n in settings.keep if n not in types}
    table = raw.select(pl.col(n).cast(t) for n, t in types.items())
    if "text" in types:
        table = table.with_columns(clean_text(table["text"]))
    scale = _scale(table["rating"]) if "rating" in types else None
    scales = {a: _scale(table[a]) for a in aspects}
    sources = {n: (n,) for n in types}
    schema = Schema(scale, scales, features, sources, synthetic="synthetic" in raw.columns)
    file = FileRead("the input", "table", raw.height, raw.columns)
    return Reviews(table, schema, Reading([file], counts={"rows": raw.height}))


def read_batches(
    source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]
) -> Iterator[Batch]:
    raw = _raw(source)
    yield Batch(raw, read(raw, **options).table)
