"""The one path from a source to clean rows, which whole and streamed reading both take."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from aftertaste.reviews.account import FileRead, LeftOut, Reading, counted, quoted
from aftertaste.reviews.catalogue import Catalogue
from aftertaste.reviews.cleaning import Draft, draft_chunk
from aftertaste.reviews.decisions import Decisions
from aftertaste.reviews.formats.raw import Chunk, flatten, frame_of, widen
from aftertaste.reviews.layout import Layout, find_layout
from aftertaste.reviews.options import ReadOptions, Source, check_options
from aftertaste.reviews.selection import Part, sample_of, select
from aftertaste.reviews.streams import ahead
from aftertaste.reviews.table import COLUMNS, Schema


class Scanner:
    """Exhaust `survey`, then `finish` each draft: the survey's own, or those of `drafts`."""

    def __init__(
        self,
        source: Source,
        like: Schema | None,
        options: ReadOptions,
        stack: ExitStack,
        *,
        whole: bool = False,
    ) -> None:
        self._settings, self._like = check_options(options), like
        self._selection = select(source, self._settings, like, stack, whole=whole)
        self.parts, self.bundled = self._selection.reviews, self._selection.bundled
        items = self._selection.catalogue
        self._catalogue = Catalogue(items) if items else None
        self._decisions = Decisions(self._settings, like)
        self._rows = [0] * len(self.parts)
        self._counts: Counter[str] = Counter()
        self._oddities: Counter[str] = Counter()
        self._left_out: dict[tuple[str, str, str | None], LeftOut] = {}
        self.raw_types: dict[str, pl.DataType] = {}
        self.types: dict[str, pl.DataType] = {}
        self.schema = Schema()

    def survey(self, *, brief: bool = False) -> Iterator[tuple[int, Draft]]:
        """Each chunk's draft, with its file's number. `brief` drafts only what decisions need."""
        for number, part in enumerate(self.parts):
            table, layout = part.table, part.layout
            for chunk in ahead(table.chunks()):
                if table.keyed:
                    self._adopt_new_keys(part, chunk)
                widen(self.raw_types, chunk.frame)
                only = {"rating", "time", *layout.aspects} if brief else None
                draft = draft_chunk(chunk, table, layout, self._settings.missing, only)
                self._decisions.add(draft, layout)
                self._rows[number] += len(draft.lines)
                self._oddities.update(empty=chunk.empty_rows, short=chunk.short_rows)
                yield number, draft
        self._decisions.decide({part.table.name: part.layout for part in self.parts})
        self._describe_columns()

    def drafts(self) -> Iterator[tuple[Chunk, Draft]]:
        for part in self.parts:
            for chunk in ahead(part.table.chunks()):
                yield chunk, draft_chunk(chunk, part.table, part.layout, self._settings.missing)

    def finish(self, draft: Draft) -> pl.DataFrame:
        clean = self._decisions.apply(draft)
        if self._catalogue:
            clean = self._catalogue.join(clean)
        for group in draft.left_out:
            self.leave_out(group)
        columns = {
            n: clean[n] if n in clean else pl.Series(dtype=t).clear(clean.height)
            for n, t in self.types.items()
        }
        clean = frame_of(columns, clean.height)
        self._counts["rows"] += len(draft.lines)
        for name, count in (("rating", "rated"), ("text", "texts")):
            self._counts.update({count: clean[name].count()} if name in clean else {})
        return clean

    def leave_out(self, group: LeftOut) -> None:
        key = group.file, group.reason, group.column
        known = self._left_out.setdefault(key, replace(group, lines=[], examples=[]))
        known.lines.extend(group.lines)
        known.examples[:] = list(dict.fromkeys(known.examples + group.examples))[:3]

    def _adopt_new_keys(self, part: Part, chunk: Chunk) -> None:
        layout = part.layout
        if new := [c for c in flatten(chunk.frame.clear()).columns if c not in layout.columns]:
            layout.columns += new
            later = find_layout(part.table, sample_of(chunk), self._settings, self._like)
            for name, columns in later.sources.items():
                if name not in layout.sources and set(columns) & set(new):
                    layout.sources[name] = columns
                    layout.aspects += [name] if name in later.aspects else []
                    layout.features |= (
                        {name: later.features[name]} if name in later.features else {}
                    )

    def _describe_columns(self) -> None:
        layouts = [part.layout for part in self.parts]
        sources: dict[str, tuple[str, ...]] = {}
        features: dict[str, str] = {}
        kept: dict[str, str] = {}
        origins: list[Catalogue | Layout] = [self._catalogue] if self._catalogue else []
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

    def reading(self) -> Reading:
        """The account of every row that has been finished."""
        for group in self._catalogue.left_out if self._catalogue else ():
            self.leave_out(group)
        sources = self.schema.sources
        used = {c for part in self.parts for each in part.layout.sources.values() for c in each}
        columns = dict.fromkeys(column for part in self.parts for column in part.layout.columns)
        return Reading(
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
        notes += [note for part in self.parts for note in part.layout.notes]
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
