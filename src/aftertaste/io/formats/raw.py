"""A table as its format gives it, before any column has a role."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints


@dataclass(frozen=True)
class Chunk:
    frame: pl.DataFrame
    lines: Ints
    """Where each row starts in the file, counted from 1."""
    broken: dict[int, str] = field(default_factory=dict)
    """Rows of `frame` that are no review, with the reason."""
    empty_rows: int = 0
    short_rows: int = 0


@dataclass(frozen=True)
class RawTable:
    name: str
    format: str
    chunks: Callable[[], Iterator[Chunk]]
    whole: Callable[[], Chunk] | None = None
    """Every row at once, where that is faster than `chunks`."""
    notes: tuple[str, ...] = ()
    headed: bool = True
    keyed: bool = False
    """Each record names its own fields, so a column can be absent or turn up late."""
    found: bool = False
    stem: str | None = None
    """The file's name without its ending, if it was found in a folder or an archive."""
    pipe_copy: Path | None = None
    """Where its bytes are, if they came through a pipe."""

    def mapped(self, change: Callable[[Chunk], Chunk], *notes: str) -> "RawTable":
        """The table with each chunk changed. It pickles if `change` does."""
        whole = self.whole and partial(_changed_whole, self.whole, change)
        chunks = partial(_changed_chunks, self.chunks, change)
        return replace(self, chunks=chunks, whole=whole, notes=self.notes + notes)


def _changed_whole(whole: Callable[[], Chunk], change: Callable[[Chunk], Chunk]) -> Chunk:
    return change(whole())


def _changed_chunks(
    chunks: Callable[[], Iterator[Chunk]], change: Callable[[Chunk], Chunk]
) -> Iterator[Chunk]:
    return map(change, chunks())


def from_arrow(array: Any) -> pl.Series:
    """Polars panics at a time zone such as +05:30, so times go to UTC first."""
    import pyarrow as pa

    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = array.cast(pa.timestamp(array.type.unit, "UTC"))
    if pa.types.is_interval(array.type) or pa.types.is_union(array.type):  # Polars has neither.
        return pl.Series([v if v is None else str(v) for v in array.to_pylist()], dtype=pl.String)
    return pl.Series(array)


def frame_of(columns: Mapping[str, pl.Series], height: int) -> pl.DataFrame:
    """A frame that keeps its height even with no columns."""
    return pl.DataFrame(dict(columns)) if columns else pl.DataFrame(height=height)


def null_strings(height: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(height)


def numbered(frame: pl.DataFrame, first: int = 1) -> Chunk:
    return Chunk(frame, np.arange(first, first + frame.height))


def flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each field of a nested record its own column, as in "author.name"."""
    if not any(isinstance(dtype, pl.Struct) for dtype in frame.dtypes):
        return frame
    columns: dict[str, pl.Series] = {}
    for column in frame:
        if isinstance(column.dtype, pl.Struct) and column.dtype.fields:
            for inner in flatten(column.struct.unnest()):
                columns.setdefault(f"{column.name}.{inner.name}", inner)
        else:
            columns[column.name] = column
    return pl.DataFrame(columns)


def as_json(values: pl.Series) -> pl.Series:
    import orjson

    texts = [v if v is None else orjson.dumps(v, default=str).decode() for v in values.to_list()]
    return pl.Series(values.name, texts, pl.String)


def widen(types: dict[str, pl.DataType], others: Mapping[str, pl.DataType]) -> None:
    """Make `types` able to hold the columns of `others` as well."""
    for name, dtype in others.items():
        if types.setdefault(name, dtype) != dtype:
            both = [pl.DataFrame(schema={name: each}) for each in (types[name], dtype)]
            alike = types[name].is_nested() == dtype.is_nested() or pl.Null in (types[name], dtype)
            try:
                types[name] = (
                    pl.concat(both, how="vertical_relaxed").dtypes[0] if alike else pl.String()
                )
            except pl.exceptions.PolarsError:
                types[name] = pl.String()


def conform(frame: pl.DataFrame, types: dict[str, pl.DataType]) -> pl.DataFrame:
    if list(frame.schema.items()) == list(types.items()):
        return frame
    to_text = [c for c in frame if c.dtype.is_nested() and types[c.name] == pl.String]
    parts = [pl.DataFrame(schema=types), frame.with_columns(map(as_json, to_text))]
    return pl.concat(parts, how="diagonal_relaxed")
