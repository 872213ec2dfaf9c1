"""SNAP's blocks of `key: value` lines, with an empty line between reviews."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from aftertaste.arrays import Array, Ints
from aftertaste.kernels import inline, kernel
from aftertaste.reviews import limits
from aftertaste.reviews.formats.raw import Chunk, RawTable
from aftertaste.reviews.streams import Text, damaged

_NEWLINE, _SPACE = b"\n "


def open_snap(text: Text, keys: list[str]) -> RawTable:
    limits.check_columns(text.file.name, len(keys))
    return RawTable(text.file.name, "SNAP blocks", partial(_chunks, text, keys), keyed=True)


def _chunks(text: Text, first_keys: list[str]) -> Iterator[Chunk]:
    name, line, rest = text.file.name, 1, b""
    keys = [key.encode() for key in first_keys]
    families = {re.escape(key.split(b"/")[0]) for key in keys if b"/" in key} or {b"review"}
    late_key = re.compile(rb"((?:%s)/\w{1,60}):" % b"|".join(families))
    for block, last in text.blocks():
        closed = block.endswith(b"\n")
        block = rest + block if closed else rest + block + b"\n"
        if not closed and not last:
            raise limits.too_long(name, line + block.count(b"\n") - 1)
        fields, others, lines = _scan(block, keys)
        if late := {m[1]: None for at in others.tolist() if (m := late_key.match(block, at))}:
            keys += late
            limits.check_columns(name, len(keys))
            fields, others, lines = _scan(block, keys)
        chunk, rest = _records(block, keys, fields, line), b""
        if not last and len(fields):
            # The last review may go on in the next block.
            _, _, start, _, lines = fields[np.searchsorted(fields[:, 0], fields[-1, 0])]
            rest = block[block.rfind(b"\n", 0, start) + 1 :]
            chunk = Chunk(chunk.frame[:-1], chunk.lines[:-1])
        line += int(lines)
        if len(rest) > limits.REVIEW_BYTES:
            raise limits.too_long(name, line)
        if not closed and chunk.frame.height > 1:
            ending = chunk.frame[:, int(fields[-1, 1]) + 1 :]
            if any(column.null_count() == 1 and column[-1] is None for column in ending):
                raise damaged(name, f"the review at line {chunk.lines[-1]} is not whole")
        yield chunk


def _scan(block: bytes, keys: list[bytes]) -> tuple[Ints, Ints, int]:
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == _NEWLINE)
    spelled = np.frombuffer(b"".join(key + b":" for key in keys), np.uint8)
    edges = np.cumsum([0, *(len(key) + 1 for key in keys)])
    fields, others = np.empty((len(ends), 5), np.int32), np.empty(len(ends), np.int32)
    seen_in = np.full(len(keys), -1, np.int32)
    field_count, other_count = _find_fields(data, ends, spelled, edges, seen_in, fields, others)
    return fields[:field_count], others[:other_count], len(ends)


def _records(block: bytes, keys: list[bytes], fields: Ints, line: int) -> Chunk:
    record, key = fields[:, 0], fields[:, 1]
    # The values and the gaps between them tile the block, so Arrow can use it with no copy.
    edges = np.full(2 * len(fields) + 1, len(block), np.int32)
    edges[:-1:2], edges[1::2] = fields[:, 2], fields[:, 3]
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(block)]
    pieces = pl.Series(pa.Array.from_buffers(pa.string(), len(edges) - 1, buffers))
    firsts = np.flatnonzero(np.diff(record, prepend=-1))
    # Where a review lacks a key, its index is -1, which the cast turns into null.
    where = np.full((len(keys), len(firsts)), -1, np.int32)
    where[key, record] = np.arange(0, 2 * len(fields), 2, dtype=np.int32)
    indices = (
        rows.view(np.uint32)
        if rows.min(initial=0) >= 0
        else pl.Series(rows).cast(pl.UInt32, strict=False)
        for rows in where
    )
    columns = {name.decode(): pieces.gather(rows) for name, rows in zip(keys, indices, strict=True)}
    return Chunk(pl.DataFrame(columns), fields[firsts, 4].astype(np.int64) + line)


@kernel
def _find_fields(
    data: Array, ends: Ints, keys: Array, edges: Ints, seen_in: Ints, fields: Ints, others: Ints
) -> tuple[int, int]:
    """Fill `fields` with (record, key, start, end, line), and `others` with keyless lines' starts.

    A keyless line carries on the value above it. A record starts after an empty line, or where a
    key comes again.
    """
    field_count = other_count = start = 0
    record, key, after_gap = -1, -1, True
    for line in range(len(ends)):
        end = ends[line]
        while end > start and data[end - 1] <= _SPACE:
            end -= 1
        found = _key_at(data, start, end, keys, edges, key + 1) if end > start else -1
        if found >= 0:
            key = found
            record += after_gap or seen_in[key] == record
            seen_in[key] = record
            value = start + edges[key + 1] - edges[key]
            while value < end and data[value] == _SPACE:
                value += 1
            fields[field_count, 0], fields[field_count, 1] = record, key
            fields[field_count, 2], fields[field_count, 3] = value, end
            fields[field_count, 4] = line
            field_count += 1
        elif end > start and field_count:
            fields[field_count - 1, 3] = end
            others[other_count] = start
            other_count += 1
        after_gap = end == start or field_count == 0
        start = ends[line] + 1
    return field_count, other_count


@inline
def _key_at(data: Array, start: int, end: int, keys: Array, edges: Ints, likely: int) -> int:
    count = len(edges) - 1
    for step in range(count):
        key = likely + step - (count if likely + step >= count else 0)
        length = edges[key + 1] - edges[key]
        if length <= end - start:
            same = 0
            while (
                same < length
                and data[np.uint64(start + same)] == keys[np.uint64(edges[key] + same)]
            ):
                same += 1
            if same == length:
                return key
    return -1
