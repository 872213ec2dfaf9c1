"""Arrow streams. They can be read only once, and whole-column decisions take two passes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, finalize

import polars as pl
import polars.selectors as cs

from aftertaste.errors import InputError
from aftertaste.io import limits
from aftertaste.io.formats.raw import Chunk, RawTable, conform, from_arrow, numbered, widen
from aftertaste.io.streams import scratch_folder

BATCH_ROWS = 32_768
BATCH_BYTES = 16_000_000
_DAYS = -719_162, 2_932_896
"""From the year 1 to 9999, counted from 1970."""
_NAME = "the Arrow stream"

_COPIES: WeakKeyDictionary[Any, RawTable] = WeakKeyDictionary()
"""A reader's copy lasts as long as it does, for callers that read their source a second time."""


@dataclass(frozen=True)
class ArrowStream:
    source: Any
    """Anything with `__arrow_c_stream__`."""

    def frames(self) -> Iterator[pl.DataFrame]:
        import pyarrow as pa

        try:
            yield from frames_of(pa.RecordBatchReader.from_stream(self.source), _NAME)
        except (pa.ArrowException, OSError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"Cannot read {_NAME} as a table: {cause}.") from error

    def open(self, stack: ExitStack | None) -> RawTable:
        import pyarrow as pa

        if stack is None or not isinstance(self.source, pa.RecordBatchReader):
            return spool(_NAME, "Arrow", self.frames(), stack)
        if self.source not in _COPIES:
            with ExitStack() as own:
                _COPIES[self.source] = spool(_NAME, "Arrow", self.frames(), own)
                finalize(self.source, own.pop_all().close)
        return _COPIES[self.source]


def check_names(columns: list[str], name: str) -> None:
    limits.check_columns(name, len(columns))
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(f"There are two columns named {repeated[0]!r} in {name}. Rename one.")


def frame_of_batch(batch: Any) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(batch.column_names, map(from_arrow, batch.columns), strict=True)))


def frames_of(reader: Any, name: str) -> Iterator[pl.DataFrame]:
    """At least one frame. Small batches are joined, since roles are found from the first frame."""
    import pyarrow as pa

    check_names(reader.schema.names, name)
    held: list[Any] = []
    rows = size = frames = 0
    for batch in reader:
        held.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= BATCH_ROWS or size >= BATCH_BYTES:
            yield from _finite(pa.Table.from_batches(held)).iter_slices(2 * BATCH_ROWS)
            held, rows, size, frames = [], 0, 0, frames + 1
    if rows or not frames:
        yield _finite(pa.Table.from_batches(held, reader.schema))


def _finite(batch: Any) -> pl.DataFrame:
    """Databases have the date "infinity", which Polars panics at printing. It becomes null."""
    dates = (cs.date() | cs.datetime()).as_expr()
    days = dates.cast(pl.Date).to_physical()
    return frame_of_batch(batch).with_columns(pl.when(days.is_between(*_DAYS)).then(dates))


def spool(
    name: str, format: str, frames: Iterable[pl.DataFrame], stack: ExitStack | None
) -> RawTable:
    """Copy frames to temporary files, which last until `stack` closes."""
    folder, paths = scratch_folder(name, stack), list[Path]()
    types: dict[str, pl.DataType] = {}
    for frame in frames:
        paths.append(folder / f"{len(paths)}.arrow")
        widen(types, frame.schema)
        try:
            frame.write_ipc(paths[-1], compression="lz4")
        except (OSError, pl.exceptions.ComputeError) as error:
            raise InputError(f"Could not copy {name} to {folder}: {error}.") from error
    return RawTable(name, format, partial(_chunks, paths, types))


def _chunks(paths: list[Path], types: dict[str, pl.DataType]) -> Iterator[Chunk]:
    line = 1
    for path in paths:
        frame = conform(pl.read_ipc(path.read_bytes()), types)
        yield numbered(frame, line)
        line += frame.height
