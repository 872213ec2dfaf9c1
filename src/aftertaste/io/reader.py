"""Reading reviews whole, or a batch at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TypeVar, Unpack

import polars as pl

from aftertaste._core.files import PathLike, check_output
from aftertaste._core.progress import log, track
from aftertaste.data.read_report import ReadReport
from aftertaste.data.reviews import Batch, Reviews
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.io.assemble import assemble
from aftertaste.io.formats.raw import conform, frame_of
from aftertaste.io.pipeline import ReadPipeline
from aftertaste.io.pooling import survey_whole
from aftertaste.io.read_options import ReadOptions, ReadSettings, Source, check_options
from aftertaste.io.scan import FileScan
from aftertaste.io.sources import input_files
from aftertaste.io.tables import Selection, select
from aftertaste.io.writer import output_format, write_table

T = TypeVar("T")


def read(source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]) -> Reviews:
    """Read files, folders, globs, "-" (standard input) or frames into the clean table.

    `like` is a model's schema, whose column names and scales then apply. `Reviews` are returned as
    they are, unless an option asks for something that they lack.
    """
    if isinstance(source, Reviews):
        if not _asks_for_change(source, options):
            return source
        options = _keeping_roles(source, options)
    settings = check_options(options)
    with ExitStack() as stack:
        scanner = ReadPipeline(select(source, settings, like, stack, whole=True), settings, like)
        surveys = track(survey_whole(scanner.surveyors), "ReadReport", len(scanner.surveyors))
        return assemble(scanner, list(surveys))


def read_without_text(
    source: Source,
    keep_text: Callable[[Iterator[pl.Series]], T],
    run: Callable[[list[Callable[[], tuple[FileScan, T]]]], Iterable[FileScan]],
    *,
    only: Collection[str] | None = None,
    **options: Unpack[ReadOptions],
) -> Reviews:
    """`read` for sources larger than memory: no text in the table, and strings as categories.

    `run` gets one task for each file, which pickles if `keep_text` does, and returns their surveys
    in order. A task gives `keep_text` that file's text, a batch at a time and a value for each row
    of the table. `only` names the columns to keep beside `time` and `rating`; the schema is whole.
    """
    settings = check_options(options)
    with ExitStack() as stack:
        selection = select(source, settings, None, stack, whole=False)
        scanner = ReadPipeline(selection, settings, None)
        joined = ["item"] if selection.catalogue or selection.bundled else []
        only = None if only is None else {*only, "time", "rating", *joined}
        surveys = run([partial(surveyor.lean, keep_text, only) for surveyor in scanner.surveyors])
        return assemble(scanner, list(surveys), lean=True, only=only)


def read_batches(
    source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]
) -> Iterator[Batch]:
    """Every row of the source, in at least one batch, in memory that does not grow with it."""
    settings = check_options(options)
    with ExitStack() as stack:
        yield from _batches(select(source, settings, like, stack, whole=False), settings, like)


def file_readers(
    source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]
) -> list[Callable[[], Iterator[Batch]]]:
    """`read_batches` as a picklable function for each file, which settles its own dates."""
    settings = check_options(options)
    selection = select(source, settings, like, None, whole=False)
    alone = (replace(selection, reviews=[part]) for part in selection.reviews)
    return [partial(_batches, each, settings, like) for each in alone]


def _batches(selection: Selection, settings: ReadSettings, like: Schema | None) -> Iterator[Batch]:
    scanner, empty = _surveyed(selection, settings, like), True
    for chunk, draft in scanner.drafts():
        clean = scanner.finish(draft)
        if chunk.broken:
            whole = ~pl.int_range(chunk.frame.height, eager=True).is_in(list(chunk.broken))
            rows = (whole.cum_sum() - 1).set(~whole, None)
            clean = frame_of({column.name: column.gather(rows) for column in clean}, len(rows))
        if chunk.frame.height:
            empty = False
            yield Batch(conform(chunk.frame, scanner.raw_types), clean)
    if empty:
        yield Batch(pl.DataFrame(schema=scanner.raw_types), pl.DataFrame(schema=scanner.types))
    for group in scanner.reading().left_out[:5]:
        log.info(group.describe(verb="Could not use"))


def convert(
    source: Source,
    path: PathLike | None,
    *,
    format: str | None = None,
    **options: Unpack[ReadOptions],
) -> ReadReport:
    """Write the clean table, a batch at a time; with no path, to standard output."""
    output_format(path, format)
    path = None if str(path) == "-" else path
    if path is not None:
        items = options.get("items")
        check_output(path, input_files([source, [] if items is None else items]))
    with ExitStack() as stack:
        settings = check_options(options)
        scanner = _surveyed(select(source, settings, None, stack, whole=False), settings, None)
        if not scanner.types:
            raise InputError(" ".join(scanner.reading().problems))
        frames = (scanner.finish(draft) for _, draft in track(scanner.drafts(), "Converting"))
        write_table((Reviews(f, scanner.schema).labelled() for f in frames), path, format=format)
        return scanner.reading()


def _surveyed(selection: Selection, settings: ReadSettings, like: Schema | None) -> ReadPipeline:
    scanner = ReadPipeline(selection, settings, like)
    scanner.decide(surveyor.brief() for surveyor in scanner.surveyors)
    # A model needs no rating, so two candidates for it are no obstacle.
    if questions := scanner.undecided(rating=like is None):
        raise InputError(" ".join(questions))
    return scanner


def _asks_for_change(reviews: Reviews, options: ReadOptions) -> bool:
    lacking = [name for name in check_options(options).keep if name not in reviews.table]
    others = [value for name, value in options.items() if name != "keep" and value is not None]
    return bool(lacking) or any(not isinstance(v, list | tuple) or len(v) for v in others)


def _keeping_roles(reviews: Reviews, options: ReadOptions) -> ReadOptions:
    """The options, with the aspects and features that `reviews` already has."""
    settings, schema = check_options(options), reviews.schema
    others = set(reviews.table.columns) - {*settings.ignore, *settings.named.get("rating", ())}
    return options | {
        "aspects": options.get("aspects") or [name for name in schema.aspects if name in others],
        "features": [*(name for name in schema.features if name in others), *settings.features],
    }
