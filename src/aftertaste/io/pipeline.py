"""The one path from a source to clean rows, which whole and streamed reading both take."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from aftertaste._core.wording import counted, quoted
from aftertaste.data.read_report import FileRead, LeftOut, ReadReport
from aftertaste.data.schema import COLUMNS, Schema
from aftertaste.io.clean.chunk import ParsedChunk, parse_chunk
from aftertaste.io.formats.raw import Chunk, frame_of, widen
from aftertaste.io.infer.mapping import ColumnMapping
from aftertaste.io.infer.resolve import Decisions
from aftertaste.io.item_table import ItemTable
from aftertaste.io.read_options import ReadSettings
from aftertaste.io.scan import FileScan, FileScanner
from aftertaste.io.tables import Selection
from aftertaste.parallel.threads import prefetch


class ReadPipeline:
    """`decide` from a survey of each file, then `finish` their drafts or those of `drafts`."""

    def __init__(self, selection: Selection, settings: ReadSettings, like: Schema | None) -> None:
        self._selection, self._settings, self.like = selection, settings, like
        self.parts, self.bundled = selection.reviews, selection.bundled
        self.surveyors = [FileScanner(part, settings, like) for part in self.parts]
        self._catalogue = ItemTable(selection.catalogue) if selection.catalogue else None
        self._decisions = Decisions(settings, like)
        self._rows: list[int] = []
        self._counts: Counter[str] = Counter()
        self._oddities: Counter[str] = Counter()
        self._left_out: dict[tuple[str, str, str | None], LeftOut] = {}
        self.raw_types: dict[str, pl.DataType] = {}
        self.types: dict[str, pl.DataType] = {}
        self.schema = Schema()

    def decide(self, surveys: Iterable[FileScan]) -> None:
        for part, survey in zip(self.parts, surveys, strict=True):
            part.layout = survey.layout
            self._decisions.add(part.table.name, survey.evidence)
            self._rows.append(survey.counts["rows"])
            self._oddities += survey.counts
            widen(self.raw_types, survey.raw_types)
        self._decisions.decide({part.table.name: part.layout for part in self.parts})
        self._describe_columns()

    def drafts(self) -> Iterator[tuple[Chunk, ParsedChunk]]:
        for part in self.parts:
            for chunk in prefetch(part.table.chunks()):
                yield chunk, parse_chunk(chunk, part.table, part.layout, self._settings.missing)

    def finish(self, draft: ParsedChunk, wanted: Iterable[str] | None = None) -> pl.DataFrame:
        clean, rows = self._decisions.apply(draft), len(draft.lines)
        if self._catalogue:
            clean = self._catalogue.join(clean.cast({pl.Categorical: pl.String}))
        for group in draft.left_out:
            self.leave_out(group)
        columns = {
            name: clean[name] if name in clean else pl.Series(dtype=self.types[name]).clear(rows)
            for name in (self.types if wanted is None else wanted)
        }
        self._counts["rows"] += rows
        for name, count in (("rating", "rated"), ("text", "texts")):
            self._counts.update({count: columns[name].count()} if name in columns else {})
        return frame_of(columns, rows)

    def leave_out(self, group: LeftOut) -> None:
        key = group.file, group.reason, group.column
        known = self._left_out.setdefault(key, replace(group, lines=[], examples=[]))
        known.lines.extend(group.lines)
        known.examples[:] = list(dict.fromkeys(known.examples + group.examples))[:3]

    def _describe_columns(self) -> None:
        layouts = [part.layout for part in self.parts]
        sources: dict[str, tuple[str, ...]] = {}
        features: dict[str, str] = {}
        kept: dict[str, str] = {}
        origins: list[ItemTable | ColumnMapping] = [self._catalogue] if self._catalogue else []
        for origin in [*origins, *reversed(layouts)]:
            sources |= origin.sources
            features |= origin.features
            kept |= origin.kept
        sources = {name: () for layout in layouts for name in layout.constants} | sources
        scales = self._decisions.scales
        aspects = {
            n: scales[n] for layout in layouts for n in sorted(layout.aspects) if n in scales
        }
        self.types = {name: dtype for name, dtype in COLUMNS.items() if name in sources}
        self.types |= dict.fromkeys(aspects, pl.Float64())
        kinds = features | kept
        self.types |= {n: pl.Float64() if k == "number" else pl.String() for n, k in kinds.items()}
        self.schema = Schema(
            scales.get("rating"),
            aspects,
            features,
            {name: sources[name] for name in self.types},
            personal=all(layout.personal for layout in layouts),
            synthetic=any(layout.synthetic for layout in layouts),
            dates=self._decisions.dates,
        )

    def undecided(self, *, rating: bool = True) -> list[str]:
        """The questions that the user must answer before the table means anything."""
        rivals = {
            role: (part, columns)
            for part in self.parts
            for role, columns in part.layout.rivals.items()
        }
        return [
            f"{part.table.name} has more than one column that could be the {role}: "
            f"{quoted(columns)}. Choose one with --{role} COLUMN."
            for role, (part, columns) in rivals.items()
            if rating or role != "rating"
        ] + self._decisions.undecided

    def reading(self) -> ReadReport:
        """The account of every row that has been finished."""
        for group in self._catalogue.left_out if self._catalogue else ():
            self.leave_out(group)
        sources = self.schema.sources
        used = {c for part in self.parts for each in part.layout.sources.values() for c in each}
        columns = dict.fromkeys(column for part in self.parts for column in part.layout.columns)
        return ReadReport(
            files=[
                FileRead(part.table.name, part.table.format, rows, part.layout.columns)
                for part, rows in zip(self.parts, self._rows, strict=True)
            ],
            roles={name: list(columns) for name, columns in sources.items()},
            unused=[column for column in columns if column not in used],
            scales=self._decisions.scales,
            counts={"rows": 0} | self._counts,
            notes=self._notes(),
            left_out=list(self._left_out.values()),
            problems=self.undecided() + self._decisions.problems + self._lack_of_ratings(),
        )

    def _notes(self) -> list[str]:
        notes = ["These reviews are synthetic."] if self.schema.synthetic else []
        notes += [note for part in self.parts for note in (*part.table.notes, *part.layout.notes)]
        notes += self._selection.notes + self._decisions.notes
        notes += self._catalogue.notes() if self._catalogue else []
        if empty := self._oddities["empty"]:
            notes.append(f"Skipped {counted(empty, 'empty row')}.")
        if short := self._oddities["short"]:
            notes.append(
                f"The last fields are absent from {counted(short, 'row')}, and read as blank."
            )
        return list(dict.fromkeys(notes))

    def _lack_of_ratings(self) -> list[str]:
        table, layout = self.parts[0].table, self.parts[0].layout
        if "rating" in layout.rivals or self._counts["rated"]:
            return []
        if "rating" not in layout.sources:
            headless = "" if table.headed else ", as it seems to have no header"
            return [
                f"{table.name} has no rating column. Its columns are {quoted(layout.columns)}"
                f"{headless}. If one of them holds the rating as a number, name it with --rating."
            ]
        if not self._counts["rows"]:
            return [f"{table.name} has no rows. Give a file with a row for each review."]
        return [
            f"No row of {table.name} has a rating in {quoted(list(layout.sources['rating']))}. "
            "If the ratings are in another column, name it with --rating."
        ]
