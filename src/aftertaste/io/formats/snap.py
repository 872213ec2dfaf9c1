"""SNAP's blocks of `key: value` lines, with an empty line between reviews."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from aftertaste._core.arrays import Array, Ints, Mask
from aftertaste._core.jit import inline, kernel
from aftertaste.io import limits
from aftertaste.io.formats.raw import Chunk, RawTable
from aftertaste.io.streams import TextStream, damaged

_NEWLINE, _SPACE = b"\n "
_SHORT_VIEW = 12


def open_snap(text: TextStream, keys: list[str]) -> RawTable:
    limits.check_columns(text.file.name, len(keys))
    return RawTable(text.file.name, "SNAP blocks", partial(_chunks, text, keys), keyed=True)


def _chunks(text: TextStream, first_keys: list[str]) -> Iterator[Chunk]:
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
    count = int(fields[-1, 0]) + 1 if len(fields) else 0
    views, lines = np.zeros((len(keys), count, 4), np.int32), np.empty(count, np.int64)
    present = np.zeros((len(keys), count), bool)
    _fill_views(np.frombuffer(block, np.uint8), fields, views, views.view(np.uint8), present, lines)
    columns = {}
    for key, own, known in zip(keys, views, present, strict=True):
        nulls = None if known.all() else pa.py_buffer(np.packbits(known, bitorder="little"))
        buffers = [nulls, pa.py_buffer(own), pa.py_buffer(block)]
        columns[key.decode()] = pl.Series(pa.Array.from_buffers(pa.string_view(), count, buffers))
    return Chunk(pl.DataFrame(columns), lines + line)


@kernel
def _fill_views(
    data: Array, fields: Ints, views: Ints, view_bytes: Array, present: Mask, lines: Ints
) -> None:
    """Write Arrow's string views, which Polars uses as they are, with no copy of the block.

    A view is a length, then the whole of a short value, or a long one's first 4 bytes and offset.
    """
    latest = -1
    for field in range(len(fields)):
        record, key, start = fields[field, 0], fields[field, 1], fields[field, 2]
        length = fields[field, 3] - start
        if record > latest:
            latest, lines[record] = record, fields[field, 4]
        present[key, record], views[key, record, 0] = True, length
        if length > _SHORT_VIEW:
            views[key, record, 3], length = start, 4
        for at in range(length):
            view_bytes[key, record, 4 + at] = data[start + at]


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
