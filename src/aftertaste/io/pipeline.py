"""The one path from a source to clean rows, which whole and streamed reading both take."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.wording import counted, quoted
from aftertaste.data.read_report import FileRead, LeftOut, ReadReport
from aftertaste.data.schema import COLUMNS, Schema
from aftertaste.io.clean.chunk import ParsedChunk
from aftertaste.io.formats.raw import Chunk, frame_of, widen
from aftertaste.io.infer.mapping import ColumnMapping
from aftertaste.io.infer.resolve import ColumnResolver
from aftertaste.io.item_table import ItemTable
from aftertaste.io.parse import parse_chunk
from aftertaste.io.scan import FileScan, FileScanner
from aftertaste.io.tables import Selection
from aftertaste.parallel.threads import prefetch


class ReadPipeline:
    """`resolve` from a scan of each file, then `finish` the scans' chunks or those of `parse`."""

    def __init__(self, selection: Selection) -> None:
        settings, like = selection.settings, selection.like
        self._selection, self._settings, self.like = selection, settings, like
        self.parts, self.bundled = selection.reviews, selection.bundled
        self.scanners = [FileScanner(part, settings, like) for part in self.parts]
        self._item_table = ItemTable(selection.items) if selection.items else None
        self._resolver = ColumnResolver(settings, like)
        self._rows: list[int] = []
        self._counts: Counter[str] = Counter()
        self._scan_counts: Counter[str] = Counter()
        self._left_out: dict[tuple[str, str, str | None], LeftOut] = {}
        self.raw_types: dict[str, pl.DataType] = {}
        self.types: dict[str, pl.DataType] = {}
        self.schema = Schema()

    def resolve(self, scans: Iterable[FileScan]) -> None:
        for part, scan in zip(self.parts, scans, strict=True):
            part.mapping = scan.mapping
            self._resolver.add(part.table.name, scan.stats)
            self._rows.append(scan.counts["rows"])
            self._scan_counts += scan.counts
            widen(self.raw_types, scan.raw_types)
        self._resolver.resolve({part.table.name: part.mapping for part in self.parts})
        self._describe_columns()

    def parse(self) -> Iterator[tuple[Chunk, ParsedChunk]]:
        for part in self.parts:
            for chunk in prefetch(part.table.chunks()):
                yield chunk, parse_chunk(chunk, part.table, part.mapping, self._settings.missing)

    def finish(self, parsed: ParsedChunk, wanted: Iterable[str] | None = None) -> pl.DataFrame:
        clean, rows = self._resolver.apply(parsed), len(parsed.lines)
        if self._item_table:
            clean = self._item_table.join(clean.cast({pl.Categorical: pl.String}))
        for group in parsed.left_out:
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
        mappings = [part.mapping for part in self.parts]
        sources: dict[str, tuple[str, ...]] = {}
        features: dict[str, str] = {}
        kept: dict[str, str] = {}
        origins: list[ItemTable | ColumnMapping] = [self._item_table] if self._item_table else []
        for origin in [*origins, *reversed(mappings)]:
            sources |= origin.sources
            features |= origin.features
            kept |= origin.kept
        sources = {name: () for mapping in mappings for name in mapping.constants} | sources
        scales = self._resolver.scales
        aspects = {
            n: scales[n] for mapping in mappings for n in sorted(mapping.aspects) if n in scales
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
            personal=all(mapping.personal for mapping in mappings),
            synthetic=any(mapping.synthetic for mapping in mappings),
            dates=self._resolver.dates,
            rating_words=mappings[0].rating_words,
            abv_shares=any(origin.abv_shares for origin in [*origins, *mappings]),
        )

    def ambiguities(self, *, rating: bool = True) -> list[str]:
        """What the user must settle before the table means anything."""
        ambiguous = {
            role: (part, columns)
            for part in self.parts
            for role, columns in part.mapping.ambiguous.items()
        }
        return [
            f"{part.table.name} has more than one column that could be the {role}: "
            f"{quoted(columns)}. Choose one with {option(role, 'COLUMN')}."
            for role, (part, columns) in ambiguous.items()
            if rating or role != "rating"
        ] + self._resolver.ambiguities

    def report(self) -> ReadReport:
        """The report on every row that has been finished."""
        for group in self._item_table.left_out if self._item_table else ():
            self.leave_out(group)
        sources = self.schema.sources
        used = {c for part in self.parts for each in part.mapping.sources.values() for c in each}
        columns = dict.fromkeys(column for part in self.parts for column in part.mapping.columns)
        unused = [column for column in columns if column not in used]
        return ReadReport(
            files=[
                FileRead(part.table.name, part.table.format, rows, part.mapping.columns)
                for part, rows in zip(self.parts, self._rows, strict=True)
            ],
            roles={name: list(columns) for name, columns in sources.items()},
            unused=unused,
            scales=self._resolver.scales,
            counts={"rows": 0} | self._counts,
            notes=self._notes(),
            left_out=list(self._left_out.values()),
            problems=self.ambiguities()
            + self._resolver.problems
            + (self._lack_of_ratings() or self._lack_of_evidence(unused)),
        )

    def _notes(self) -> list[str]:
        notes = ["These reviews are synthetic."] if self.schema.synthetic else []
        notes += [note for part in self.parts for note in (*part.table.notes, *part.mapping.notes)]
        notes += self._selection.notes + self._resolver.notes
        notes += self._item_table.notes() if self._item_table else []
        if empty := self._scan_counts["empty"]:
            notes.append(f"Skipped {counted(empty, 'empty row')}.")
        if short := self._scan_counts["short"]:
            notes.append(
                f"The last fields are absent from {counted(short, 'row')}, and read as blank."
            )
        return list(dict.fromkeys(notes))

    def _lack_of_evidence(self, unused: list[str]) -> list[str]:
        if self.like or not unused or self.types.keys() - {"rating", "time"} or self.ambiguities():
            return []
        return [
            f"{self.parts[0].table.name} has nothing to learn from but its ratings. These columns "
            f"are not used: {quoted(unused)}. Name one with {option('text')}, {option('item')}, "
            f"{option('user')} or {option('features')}."
        ]

    def _lack_of_ratings(self) -> list[str]:
        table, mapping = self.parts[0].table, self.parts[0].mapping
        if "rating" in mapping.ambiguous or self._counts["rated"]:
            return []
        if "rating" not in mapping.sources:
            headless = "" if table.headed else ", as it seems to have no header"
            return [
                f"{table.name} has no rating column. Its columns are {quoted(mapping.columns)}"
                f"{headless}. If one of them holds the rating as a number, "
                f"name it with {option('rating')}."
            ]
        if not self._counts["rows"]:
            return [f"{table.name} has no rows. Give a file with a row for each review."]
        return [
            f"No row of {table.name} has a rating in {quoted(list(mapping.sources['rating']))}. "
            f"If the ratings are in another column, name it with {option('rating')}."
        ]
