"""Parquet files."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from aftertaste.io import limits
from aftertaste.io.formats.arrow import BATCH_BYTES, BATCH_ROWS, frame_of_batch
from aftertaste.io.formats.raw import Chunk, RawTable, numbered
from aftertaste.io.streams import File, damaged

_FEWEST_ROWS = 2_000
"""Roles are found from the first batch."""


def open_parquet(file: File) -> RawTable:
    with file.open() as stream:
        in_place = stream.seekable()
    source: Path | bytes = file.path if file.path and in_place else file.content()
    chunks, whole = partial(_chunks, file, source), partial(_load, file, source)
    return RawTable(file.name, "Parquet", chunks, whole)


def _load(file: File, source: Path | bytes) -> Chunk:
    with _blaming(file):
        schema = pl.read_parquet_metadata(source).get("ARROW:schema", "")
        if re.search(rb"[+-]\d\d:\d\d\0", base64.b64decode(schema)):  # see `from_arrow`
            return numbered(pl.concat(chunk.frame for chunk in _chunks(file, source)))
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        limits.check_columns(file.name, len(scan.collect_schema()))
        return numbered(scan.collect())


def _chunks(file: File, source: Path | bytes) -> Iterator[Chunk]:
    # PyArrow reads a page at a time, where Polars would hold whole row groups.
    import pyarrow.parquet as pq

    opened, line = io.BytesIO(source) if isinstance(source, bytes) else source, 1
    with _blaming(file), pq.ParquetFile(opened, buffer_size=2**20, pre_buffer=False) as parquet:
        limits.check_columns(file.name, len(parquet.schema_arrow))
        metadata = parquet.metadata
        size = sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))
        rows = min(max(BATCH_BYTES * metadata.num_rows // max(size, 1), _FEWEST_ROWS), BATCH_ROWS)
        # One thread keeps up with what follows, and each would hold on to memory of its own.
        for batch in parquet.iter_batches(rows, use_threads=False):
            yield numbered(frame_of_batch(batch), line)
            line += batch.num_rows
        if line == 1:
            yield numbered(frame_of_batch(parquet.schema_arrow.empty_table()))


@contextmanager
def _blaming(file: File) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise damaged(file.name, error) from error
