"""The first pass over each file. A scan needs no other file, so it can run on another machine."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.io.checks import repeat_keys
from aftertaste.io.clean.chunk import ParsedChunk
from aftertaste.io.formats.raw import Chunk, flatten, null_strings, numbered, widen
from aftertaste.io.infer.column_stats import ColumnStats
from aftertaste.io.infer.mapping import ColumnMapping, find_mapping
from aftertaste.io.parse import parse_chunk
from aftertaste.io.read_options import ReadSettings
from aftertaste.io.tables import SourcePart, sample_of
from aftertaste.parallel.threads import prefetch

_POOL_FILES = 200


@dataclass
class FileScan:
    mapping: ColumnMapping
    """With the roles of any keys that turned up late."""
    stats: ColumnStats = field(default_factory=ColumnStats)
    counts: Counter[str] = field(default_factory=Counter)
    raw_types: dict[str, pl.DataType] = field(default_factory=dict)
    chunks: list[ParsedChunk] = field(default_factory=list)
    repeat_keys: list[pl.DataFrame] = field(default_factory=list)

    def add(self, chunk: Chunk, parsed: ParsedChunk) -> None:
        self.stats.add(parsed, self.mapping.aspects)
        self.counts.update(rows=len(parsed.lines), empty=chunk.empty_rows, short=chunk.short_rows)


@dataclass(frozen=True)
class FileScanner:
    part: SourcePart
    settings: ReadSettings
    like: Schema | None

    def stats_only(self) -> FileScan:
        """Only the column stats, for a reader that will go through the file again."""
        scan = FileScan(self.part.mapping)
        for _ in self._parse(scan, {"rating", "time", *scan.mapping.aspects}):
            pass
        return scan

    def whole(self) -> FileScan:
        scan = FileScan(self.part.mapping)
        scan.chunks += self._parse(scan, None)
        return scan

    def without_text(self, keep_text: Callable[[Iterator[pl.Series]], Any]) -> tuple[FileScan, Any]:
        """A scan with no text and no strings, and what `keep_text` made of the text."""
        scan = FileScan(self.part.mapping)

        def texts() -> Iterator[pl.Series]:
            for parsed in self._parse(scan, None):
                text = parsed.columns.pop("text", null_strings(len(parsed.lines)))
                parsed.columns = {name: compact(each) for name, each in parsed.columns.items()}
                scan.chunks.append(parsed)
                yield text.alias("text")

        batches = texts()
        kept = keep_text(batches)
        for _ in batches:
            pass
        return scan, kept

    def _parse(self, scan: FileScan, only: set[str] | None) -> Iterator[ParsedChunk]:
        table, mapping = self.part.table, scan.mapping
        for chunk in prefetch(table.chunks()):
            if table.keyed:
                self._adopt_new_keys(mapping, chunk)
            if only is not None:
                widen(scan.raw_types, chunk.frame.schema)
                only.update(mapping.aspects)
            parsed = parse_chunk(chunk, table, mapping, self.settings.missing, only)
            scan.add(chunk, parsed)
            if only is None:
                scan.repeat_keys.append(repeat_keys(parsed, mapping.aspects))
            yield parsed

    def _adopt_new_keys(self, mapping: ColumnMapping, chunk: Chunk) -> None:
        if new := [c for c in flatten(chunk.frame.clear()).columns if c not in mapping.columns]:
            mapping.columns += new
            later = find_mapping(self.part.table, sample_of(chunk), self.settings, self.like)
            for name, columns in later.sources.items():
                if name == "text" and set(columns) > set(mapping.sources.get(name, ())):
                    mapping.sources[name], mapping.text_fields = columns, later.text_fields
                elif name not in mapping.sources and set(columns) & set(new):
                    mapping.sources[name] = columns
                    mapping.aspects += [name] if name in later.aspects else []
                    if name in later.features:
                        mapping.features[name] = later.features[name]


def compact(column: pl.Series) -> pl.Series:
    """A string takes 16 bytes and can pin the block that it came from; a category takes 4."""
    return column.cast(pl.Categorical) if column.dtype == pl.String else column


def scan_whole(scanners: list[FileScanner]) -> Iterator[FileScan]:
    """What `FileScanner.whole` gives for each, in order.

    Small files are parsed together: a call to Polars costs the same for ten rows as a thousand.
    """
    for kind, alike in itertools.groupby(scanners, _kind):
        while pool := list(itertools.islice(alike, _POOL_FILES)):
            yield from _pooled(pool) if kind and len(pool) > 1 else map(FileScanner.whole, pool)


def _kind(scanner: FileScanner) -> object:
    """Equal for files that are cleaned in the same way, and None for one that must go alone."""
    part = scanner.part
    if part.rows is None or part.rows.broken or part.table.keyed:
        return None
    return part.rows.frame.schema, replace(part.mapping, constants={}), list(part.mapping.constants)


def _pooled(pool: list[FileScanner]) -> Iterator[FileScan]:
    first = pool[0].part
    chunks = [scanner.part.rows for scanner in pool if scanner.part.rows]
    rows = numbered(pl.concat([chunk.frame for chunk in chunks], rechunk=True), first=0)
    try:
        pooled = parse_chunk(rows, first.table, first.mapping, pool[0].settings.missing)
    except InputError:  # Alone, the file at fault is named.
        yield from map(FileScanner.whole, pool)
        return
    owners = np.repeat(np.arange(len(pool)), [len(chunk.lines) for chunk in chunks])
    for name in first.mapping.constants:
        constants = pl.Series([scanner.part.mapping.constants[name] for scanner in pool])
        pooled.columns[name] = constants.gather(owners)
    keys = repeat_keys(pooled, first.mapping.aspects)
    # A file with values left out goes alone too, so that its report has its own examples.
    flawed = {int(owners[row]) for group in pooled.left_out for row in group.lines}
    start = 0
    for number, (scanner, chunk) in enumerate(zip(pool, chunks, strict=True)):
        own = slice(start, start := start + len(chunk.lines))
        if number in flawed:
            yield scanner.whole()
            continue
        parsed = ParsedChunk(
            scanner.part.table.name,
            chunk.lines.astype(np.uint32),
            {name: column[own] for name, column in pooled.columns.items()},
            None if pooled.day_first is None else pooled.day_first[own],
            {name: tops[own] for name, tops in pooled.tops.items()},
        )
        scan = FileScan(scanner.part.mapping, chunks=[parsed], repeat_keys=[keys[own]])
        scan.add(chunk, parsed)
        yield scan
