"""Sorting a source's tables into reviews, facts about items, and the rest."""

import copy
import re
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath

import polars as pl
import polars.selectors as cs

from aftertaste._core.caller import option
from aftertaste._core.wording import quoted
from aftertaste.data.schema import FACTS, Schema
from aftertaste.errors import InputError, OptionError
from aftertaste.io import column_names
from aftertaste.io.clean import values
from aftertaste.io.databases.reading import open_database
from aftertaste.io.databases.url import Database
from aftertaste.io.formats import open_tables
from aftertaste.io.formats.arrow import ArrowStream
from aftertaste.io.formats.raw import Chunk, RawTable, flatten
from aftertaste.io.infer.mapping import ColumnMapping, find_mapping, wanted_keys
from aftertaste.io.infer.score_sheets import find_score_sheet
from aftertaste.io.parse import readable
from aftertaste.io.read_options import ReadOptions, ReadSettings, Source, check_options
from aftertaste.io.sources import Opened, input_databases, open_source
from aftertaste.io.streams import File

_SAMPLE_ROWS = 2_000
_SMALL_FILE_BYTES = 200_000

_SPLIT_NAME = re.compile(
    r"(?i)(?:part|chunk|shard|batch|page|export|dump|data|train|test|valid|val|dev|reviews?|ratings?)"
    r"(?:[\W_\d].*)?|.*(?<!\d)(?:19|20)\d\d[-_]?[01]\d(?:[-_]?\d\d)?|(?:19|20)\d\d"
)
"""Names of files that split one table by size or by date, which are no items' names."""


@dataclass
class SourcePart:
    table: RawTable
    mapping: ColumnMapping
    rows: Chunk | None = None
    """All of a small file, where it is held."""


@dataclass
class Selection:
    """The tables to read, and how."""

    settings: ReadSettings
    like: Schema | None
    reviews: list[SourcePart]
    items: list[SourcePart] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    bundled: bool = False
    """The files are one export, which lists the same opinions in several ways."""


def sample_of(chunk: Chunk) -> pl.DataFrame:
    return readable(chunk).frame.head(_SAMPLE_ROWS)


def select(
    source: Source, options: ReadOptions, like: Schema | None, stack: ExitStack | None, whole: bool
) -> Selection:
    """`whole` says that every row will be held anyway, so a table may be loaded at once."""
    settings = check_options(options)
    if (settings.table, settings.query) != (None, None) and not any(
        database.table is None for database in input_databases(source)
    ):
        raise OptionError(
            f"{option('table')} and {option('query')} say what to read from a database whose URL "
            "names no table, and the reviews come from none."
        )
    parts, notes = _open_parts(source, settings, like, stack, whole)
    # Each row of a file to predict gets its answer, so there the rows stay as they are.
    if whole or like is None:
        if not any("rating" in part.mapping.sources for part in parts):
            parts = [_unpivoted(part, settings, like) for part in parts]
        parts = [_without_spam(part) for part in parts]
    items = []
    if settings.items is not None:
        items = _open_parts(settings.items, _for_items(settings), like, stack, False)[0]
        _check_item_tables(items)
    if bundle := _bundle(parts):
        read = _listed([part.table.name for part in bundle])
        notes.append(f"Of the export's {len(parts)} tables, only these are read: {read}.")
        return Selection(settings, like, bundle, items, notes, bundled=True)
    given = {part.table.name for part in items}
    reviews, others = _split(
        [p for p in parts if not (p.table.found and p.table.name in given)] or parts
    )
    has_item = any("item" in part.mapping.sources for part in reviews)
    if not items and has_item:
        items = [part for part in others if _is_item_table(part.mapping)]
    if skipped := [part.table.name for part in others if not any(part is c for c in items)]:
        notes.append(f"Skipped, for lack of a rating column: {_listed(skipped)}.")
    _check_named(reviews, items, like)
    notes += _check_alike(reviews)
    stems = [part.table.stem for part in reviews]
    telling = len(set(stems)) > 1 and not all(s is None or _SPLIT_NAME.fullmatch(s) for s in stems)
    if telling and not has_item and "item" not in settings.ignore:
        notes.append(
            "No column names the item, so each file's name does. "
            f"{option('ignore', ['item'])} stops that."
        )
        for part in reviews:
            part.mapping.constants |= {"item": part.table.stem} if part.table.stem else {}
    return Selection(settings, like, reviews, items, notes)


def _unpivoted(part: SourcePart, settings: ReadSettings, like: Schema | None) -> SourcePart:
    table = part.table
    if not table.headed or table.keyed:
        return part
    if not (sheet := find_score_sheet(sample_of(next(table.chunks())), part.mapping)):
        return part
    table = table.mapped(sheet.unpivot, sheet.note)
    if "text" not in settings.named:
        # A taster's general remarks are about no one drink, and would be copied to each.
        general = [c for c in part.mapping.sources.get("text", ()) if c not in sheet.columns]
        settings = replace(settings, ignore=(*settings.ignore, *general))
    return SourcePart(table, find_mapping(table, sample_of(next(table.chunks())), settings, like))


def _without_spam(part: SourcePart) -> SourcePart:
    if not (columns := [c for c in part.mapping.columns if column_names.is_a("status", c)]):
        return part
    mark = partial(_mark_spam, columns)
    return SourcePart(part.table.mapped(mark), part.mapping, part.rows and mark(part.rows))


def _mark_spam(columns: list[str], chunk: Chunk) -> Chunk:
    spam: dict[int, str] = {}
    for column in flatten(chunk.frame).select(cs.by_name(columns, require_all=False)):
        marks = ["true", "1", "yes"] if "spam" in column_names.words(column.name) else ["spam"]
        rows = values.strings(column).str.to_lowercase().is_in(marks).arg_true()
        spam |= dict.fromkeys(rows, f"marked as spam in {column.name!r}")
    return replace(chunk, broken=spam | chunk.broken)


def _listed(files: list[str]) -> str:
    return ", ".join(files[:10]) + (f" and {len(files) - 10:,} more" if files[10:] else "")


def _for_items(settings: ReadSettings) -> ReadSettings:
    named = {role: names for role, names in settings.named.items() if role == "item"}
    return replace(
        settings, named=named, aspects=(), separator=None, sheet=None, table=None, query=None
    )


def _open_parts(
    source: Source,
    settings: ReadSettings,
    like: Schema | None,
    stack: ExitStack | None,
    whole: bool,
) -> tuple[list[SourcePart], list[str]]:
    wanted, empty = wanted_keys(settings, like), []
    tables: list[tuple[RawTable, object, Chunk | None]] = []
    # Files with one header share a sample, so that small ones cannot disagree about roles.
    samples: dict[object, tuple[RawTable, pl.DataFrame]] = {}
    for opened in open_source(source, stack):
        before = len(tables)
        small = isinstance(opened, File) and opened.size < _SMALL_FILE_BYTES
        for table in _tables_in(opened, settings, wanted, stack):
            held = []
            if whole and (table.whole or small):
                held = [table.whole()] if table.whole else list(table.chunks())
                table = replace(table, chunks=held.__iter__)
            if (chunk := next((c for c in table.chunks() if c.frame.width), None)) is None:
                continue
            sample = sample_of(chunk)
            kind = (
                (table.format.split(",")[0], *sample.schema.items())
                if table.headed
                else len(tables)
            )
            first, pooled = samples.get(kind, (table, sample.clear()))
            if pooled.height < _SAMPLE_ROWS:
                samples[kind] = first, pl.concat([pooled, sample])
            tables.append((table, kind, chunk if small and len(held) == 1 else None))
        if len(tables) == before:
            empty.append(opened.name if isinstance(opened, File) else "the frame")
    if not tables:
        raise InputError(f"{empty[0]} is empty. Give a file with a row for each review.")
    mappings = {kind: find_mapping(*sampled, settings, like) for kind, sampled in samples.items()}
    parts = [SourcePart(table, copy.deepcopy(mappings[kind]), rows) for table, kind, rows in tables]
    return parts, [f"Skipped, being empty: {_listed(empty)}."] if empty else []


def _tables_in(
    opened: Opened, settings: ReadSettings, wanted: Collection[str], stack: ExitStack | None
) -> list[RawTable]:
    if isinstance(opened, Database):
        return [open_database(opened, settings.table, settings.query, stack)]
    if isinstance(opened, ArrowStream):
        return [opened.open(stack)]
    tables = open_tables(opened, settings, wanted)
    if isinstance(opened, File) and opened.piped:
        return [replace(table, pipe_copy=opened.path) for table in tables]
    return tables


def _bundle(parts: list[SourcePart]) -> list[SourcePart]:
    exports = (part.mapping.export for part in parts)
    stems = next((export.bundle for export in exports if export and export.bundle), ())
    if not all(part.table.found for part in parts):
        return []
    # The deeper folders of an export hold deleted entries and other people's.
    depth = min(len(PurePath(part.table.name).parts) for part in parts)
    top = [part for part in parts if len(PurePath(part.table.name).parts) == depth]
    return [part for stem in stems for part in top if part.table.stem == stem]


def _split(parts: list[SourcePart]) -> tuple[list[SourcePart], list[SourcePart]]:
    """A file that the user named holds reviews. In a folder, those that have ratings do."""
    for roles in ({"rating"}, {"text", "user"}):
        held = [bool(roles & {*part.mapping.sources, *part.mapping.ambiguous}) for part in parts]
        if any(held):
            wanted = [has or not part.table.found for part, has in zip(parts, held, strict=True)]
            pairs = list(zip(parts, wanted, strict=True))
            return [part for part, is_in in pairs if is_in], [p for p, is_in in pairs if not is_in]
    return parts, []


def _is_item_table(mapping: ColumnMapping) -> bool:
    facts = mapping.features or mapping.kept or any(role in mapping.sources for role in FACTS)
    return "item" in mapping.sources and "user" not in mapping.sources and bool(facts)


def _check_item_tables(items: list[SourcePart]) -> None:
    for part in items:
        if "item" not in part.mapping.sources:
            raise InputError(
                f"{part.table.name} has no column that names the item. Its columns are "
                f"{quoted(part.mapping.columns)}. Call the id `item` there."
            )


def _check_named(reviews: list[SourcePart], items: list[SourcePart], like: Schema | None) -> None:
    """Every column that the user named must exist, though a feature may be in the items' table."""
    for part in reviews:
        for name, keyword in part.mapping.absent.items():
            elsewhere = items if keyword in ("features", "keep") else []
            if keyword == "ignore":
                if like or name in ("item", "user"):
                    continue
                elsewhere = reviews + items
            if all(name in other.mapping.absent for other in elsewhere):
                raise InputError(
                    f"{part.table.name} has no column {name!r}, which {option(keyword)} names. "
                    f"Its columns are {quoted(part.mapping.columns)}."
                )


def _check_alike(reviews: list[SourcePart]) -> list[str]:
    first = reviews[0]
    notes: list[str] = []
    for part in reviews[1:]:
        differing = set(first.mapping.sources) ^ set(part.mapping.sources)
        # A small JSON file may happen to have no record with some key.
        optional = first.table.keyed and part.table.keyed and "rating" not in differing
        if differing and not optional:
            raise InputError(
                f"{first.table.name} and {part.table.name} have different columns: only one has "
                f"{', '.join(sorted(differing))}. The first has {quoted(first.mapping.columns)}; "
                f"the second has {quoted(part.mapping.columns)}. Give only files of one kind, pass "
                f"a table of items with {option('items')}, "
                f"or leave columns out with {option('ignore')}."
            )
        if not notes and (columns := set(first.mapping.columns) ^ set(part.mapping.columns)):
            notes.append(
                f"The files' columns differ ({quoted(sorted(columns), 8)} in only one of "
                f"{first.table.name} and {part.table.name}), and are matched by role."
            )
    return notes
