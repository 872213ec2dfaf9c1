"""The first pass over one file. It needs no other file, so it can run on another machine."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from aftertaste.data.schema import Schema
from aftertaste.io.clean.checks import review_marks
from aftertaste.io.clean.chunk import ParsedChunk, parse_chunk
from aftertaste.io.formats.raw import Chunk, flatten, widen
from aftertaste.io.infer.column_stats import ColumnStats
from aftertaste.io.infer.mapping import ColumnMapping, find_mapping
from aftertaste.io.read_options import ReadSettings
from aftertaste.io.tables import Part, sample_of
from aftertaste.parallel.threads import prefetch


@dataclass
class FileScan:
    layout: ColumnMapping
    """With the roles of any keys that turned up late."""
    evidence: ColumnStats = field(default_factory=ColumnStats)
    counts: Counter[str] = field(default_factory=Counter)
    raw_types: dict[str, pl.DataType] = field(default_factory=dict)
    drafts: list[ParsedChunk] = field(default_factory=list)
    marks: list[pl.DataFrame] = field(default_factory=list)

    def add(self, chunk: Chunk, draft: ParsedChunk) -> None:
        self.evidence.add(draft, self.layout.aspects)
        self.counts.update(rows=len(draft.lines), empty=chunk.empty_rows, short=chunk.short_rows)


@dataclass(frozen=True)
class FileScanner:
    part: Part
    settings: ReadSettings
    like: Schema | None

    def brief(self) -> FileScan:
        """Only the evidence, for a reader that will go through the file again."""
        survey = FileScan(self.part.layout)
        for _ in self._drafts(survey, {"rating", "time", *survey.layout.aspects}):
            pass
        return survey

    def whole(self) -> FileScan:
        survey = FileScan(self.part.layout)
        survey.drafts += self._drafts(survey, None)
        return survey

    def lean(
        self, keep_text: Callable[[Iterator[pl.Series]], Any], only: Collection[str] | None
    ) -> tuple[FileScan, Any]:
        """Drafts that have no text and no strings, and what `keep_text` made of the text."""
        survey = FileScan(self.part.layout)

        def texts() -> Iterator[pl.Series]:
            for draft in self._drafts(survey, None):
                text = draft.columns.pop("text", pl.Series(dtype=pl.String).clear(len(draft.lines)))
                wanted = [name for name in draft.columns if only is None or name in only]
                draft.columns = {name: compact(draft.columns[name]) for name in wanted}
                draft.tops = {name: tops for name, tops in draft.tops.items() if name in wanted}
                survey.drafts.append(draft)
                yield text.alias("text")

        batches = texts()
        kept = keep_text(batches)
        for _ in batches:
            pass
        return survey, kept

    def _drafts(self, survey: FileScan, only: set[str] | None) -> Iterator[ParsedChunk]:
        table, layout = self.part.table, survey.layout
        for chunk in prefetch(table.chunks()):
            if table.keyed:
                self._adopt_new_keys(layout, chunk)
            if only is not None:
                widen(survey.raw_types, chunk.frame.schema)
                only.update(layout.aspects)
            draft = parse_chunk(chunk, table, layout, self.settings.missing, only)
            survey.add(chunk, draft)
            if only is None:
                survey.marks.append(review_marks(draft.columns, layout.aspects, len(draft.lines)))
            yield draft

    def _adopt_new_keys(self, layout: ColumnMapping, chunk: Chunk) -> None:
        if new := [c for c in flatten(chunk.frame.clear()).columns if c not in layout.columns]:
            layout.columns += new
            later = find_mapping(self.part.table, sample_of(chunk), self.settings, self.like)
            for name, columns in later.sources.items():
                if name not in layout.sources and set(columns) & set(new):
                    layout.sources[name] = columns
                    layout.aspects += [name] if name in later.aspects else []
                    if name in later.features:
                        layout.features[name] = later.features[name]


def compact(column: pl.Series) -> pl.Series:
    """A string takes 16 bytes and can pin the block that it came from; a category takes 4."""
    return column.cast(pl.Categorical) if column.dtype == pl.String else column
