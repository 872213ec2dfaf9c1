"""Surveying many small files as one: a call to Polars costs the same for ten rows as a thousand."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste.errors import InputError
from aftertaste.io.clean.checks import review_marks
from aftertaste.io.clean.chunk import ParsedChunk, parse_chunk
from aftertaste.io.formats.raw import numbered
from aftertaste.io.scan import FileScan, FileScanner

_POOL_FILES = 200


def survey_whole(surveyors: list[FileScanner]) -> Iterator[FileScan]:
    """What `FileScanner.whole` gives for each, in order."""
    for kind, alike in itertools.groupby(surveyors, _kind):
        while pool := list(itertools.islice(alike, _POOL_FILES)):
            yield from _pooled(pool) if kind and len(pool) > 1 else map(FileScanner.whole, pool)


def _kind(surveyor: FileScanner) -> object:
    """Equal for files that are cleaned in the same way, and None for one that must go alone."""
    part = surveyor.part
    if part.rows is None or part.rows.broken or part.table.keyed:
        return None
    return part.rows.frame.schema, replace(part.layout, constants={}), list(part.layout.constants)


def _pooled(pool: list[FileScanner]) -> Iterator[FileScan]:
    first = pool[0].part
    chunks = [surveyor.part.rows for surveyor in pool if surveyor.part.rows]
    rows = numbered(pl.concat([chunk.frame for chunk in chunks], rechunk=True), first=0)
    try:
        pooled = parse_chunk(rows, first.table, first.layout, pool[0].settings.missing)
    except InputError:  # Alone, the file at fault is named.
        yield from map(FileScanner.whole, pool)
        return
    owners = np.repeat(np.arange(len(pool)), [len(chunk.lines) for chunk in chunks])
    for name in first.layout.constants:
        constants = pl.Series([surveyor.part.layout.constants[name] for surveyor in pool])
        pooled.columns[name] = constants.gather(owners)
    marks = review_marks(pooled.columns, first.layout.aspects, len(owners))
    # A file with values left out goes alone too, so that its report has its own examples.
    flawed = {int(owners[row]) for group in pooled.left_out for row in group.lines}
    start = 0
    for number, (surveyor, chunk) in enumerate(zip(pool, chunks, strict=True)):
        own = slice(start, start := start + len(chunk.lines))
        if number in flawed:
            yield surveyor.whole()
            continue
        draft = ParsedChunk(
            surveyor.part.table.name,
            chunk.lines.astype(np.uint32),
            {name: column[own] for name, column in pooled.columns.items()},
            None if pooled.day_first is None else pooled.day_first[own],
            {name: tops[own] for name, tops in pooled.tops.items()},
        )
        survey = FileScan(surveyor.part.layout, drafts=[draft], marks=[marks[own]])
        survey.add(chunk, draft)
        yield survey
