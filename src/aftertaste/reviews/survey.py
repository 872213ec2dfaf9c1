"""The first pass over one file. It needs no other file, so it can run on another machine."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from aftertaste.reviews.checks import review_marks
from aftertaste.reviews.cleaning import Draft, draft_chunk
from aftertaste.reviews.evidence import Evidence
from aftertaste.reviews.formats.raw import Chunk, flatten, widen
from aftertaste.reviews.layout import Layout, find_layout
from aftertaste.reviews.options import Settings
from aftertaste.reviews.selection import Part, sample_of
from aftertaste.reviews.streams import ahead
from aftertaste.reviews.table import Schema


@dataclass
class Survey:
    layout: Layout
    """With the roles of any keys that turned up late."""
    evidence: Evidence = field(default_factory=Evidence)
    counts: Counter[str] = field(default_factory=Counter)
    raw_types: dict[str, pl.DataType] = field(default_factory=dict)
    drafts: list[Draft] = field(default_factory=list)
    marks: list[pl.DataFrame] = field(default_factory=list)

    def add(self, chunk: Chunk, draft: Draft) -> None:
        self.evidence.add(draft, self.layout.aspects)
        self.counts.update(rows=len(draft.lines), empty=chunk.empty_rows, short=chunk.short_rows)


@dataclass(frozen=True)
class Surveyor:
    part: Part
    settings: Settings
    like: Schema | None

    def brief(self) -> Survey:
        """Only the evidence, for a reader that will go through the file again."""
        survey = Survey(self.part.layout)
        for _ in self._drafts(survey, {"rating", "time", *survey.layout.aspects}):
            pass
        return survey

    def whole(self) -> Survey:
        survey = Survey(self.part.layout)
        survey.drafts += self._drafts(survey, None)
        return survey

    def lean(
        self, keep_text: Callable[[Iterator[pl.Series]], Any], only: Collection[str] | None
    ) -> tuple[Survey, Any]:
        """Drafts that have no text and no strings, and what `keep_text` made of the text."""
        survey = Survey(self.part.layout)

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

    def _drafts(self, survey: Survey, only: set[str] | None) -> Iterator[Draft]:
        table, layout = self.part.table, survey.layout
        for chunk in ahead(table.chunks()):
            if table.keyed:
                self._adopt_new_keys(layout, chunk)
            if only is not None:
                widen(survey.raw_types, chunk.frame.schema)
                only.update(layout.aspects)
            draft = draft_chunk(chunk, table, layout, self.settings.missing, only)
            survey.add(chunk, draft)
            if only is None:
                survey.marks.append(review_marks(draft.columns, layout.aspects, len(draft.lines)))
            yield draft

    def _adopt_new_keys(self, layout: Layout, chunk: Chunk) -> None:
        if new := [c for c in flatten(chunk.frame.clear()).columns if c not in layout.columns]:
            layout.columns += new
            later = find_layout(self.part.table, sample_of(chunk), self.settings, self.like)
            for name, columns in later.sources.items():
                if name not in layout.sources and set(columns) & set(new):
                    layout.sources[name] = columns
                    layout.aspects += [name] if name in later.aspects else []
                    if name in later.features:
                        layout.features[name] = later.features[name]


def compact(column: pl.Series) -> pl.Series:
    """A string takes 16 bytes and can pin the block that it came from; a category takes 4."""
    return column.cast(pl.Categorical) if column.dtype == pl.String else column
