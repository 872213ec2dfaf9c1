"""Reading reviews whole, or a batch at a time."""

import filecmp
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TypeVar, Unpack

import polars as pl

from aftertaste._core.progress import log, track
from aftertaste.data.read_report import ReadReport
from aftertaste.data.reviews import Batch, Reviews
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError, OutputError
from aftertaste.io.assemble import assemble
from aftertaste.io.databases.writing import IfExists
from aftertaste.io.formats.raw import conform, frame_of
from aftertaste.io.pipeline import ReadPipeline
from aftertaste.io.read_options import ReadOptions, Source, check_options
from aftertaste.io.scan import FileScan, scan_whole
from aftertaste.io.tables import Selection, select
from aftertaste.io.writer import Destination, check_destination, write_table

T = TypeVar("T")


def read(source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]) -> Reviews:
    """Read reviews into the clean table, finding the format and each column's role.

    Parameters
    ----------
    source : path, URL, frame, Reviews or a list of these
        Files, folders, globs, "-" (standard input), a database's URL, Polars or pandas frames,
        any Arrow stream, or a list of dicts. `Reviews` are returned as they are, unless an option
        asks for something that they lack.
    like : Schema, optional
        A model's schema, whose column names and scales then apply.
    **options
        See `ReadOptions`.

    Returns
    -------
    Reviews

    Examples
    --------
    >>> import aftertaste as at, polars as pl
    >>> frame = pl.DataFrame({"Stars": ["4/5", "2/5"], "Review": ["Crisp.", "Flat."]})
    >>> at.read(frame).table.to_dicts()
    [{'rating': 4.0, 'text': 'Crisp.'}, {'rating': 2.0, 'text': 'Flat.'}]
    """
    if isinstance(source, Reviews):
        if not _asks_for_change(source, options):
            return source
        options = _keeping_roles(source, options)
    with ExitStack() as stack:
        pipeline = ReadPipeline(select(source, options, like, stack, whole=True))
        scans = track(scan_whole(pipeline.scanners), "Reading", len(pipeline.scanners))
        return assemble(pipeline, list(scans))


def read_without_text(
    source: Source,
    keep_text: Callable[[Iterator[pl.Series]], T],
    run: Callable[[list[Callable[[], tuple[FileScan, T]]]], Iterable[FileScan]],
    **options: Unpack[ReadOptions],
) -> Reviews:
    """`read` for sources larger than memory: no text in the table, and strings as categories.

    `run` gets one task for each file, which pickles if `keep_text` does, and returns their scans
    in order. A task gives `keep_text` that file's text, a batch at a time and a value for each row
    of the table.
    """
    with ExitStack() as stack:
        pipeline = ReadPipeline(select(source, options, None, stack, whole=False))
        scans = run([partial(each.without_text, keep_text) for each in pipeline.scanners])
        return assemble(pipeline, list(scans), no_text=True)


def read_batches(
    source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]
) -> Iterator[Batch]:
    """Every row of the source, in at least one batch, in memory that does not grow with it."""
    with ExitStack() as stack:
        yield from _batches(select(source, options, like, stack, whole=False))


def file_readers(
    source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]
) -> list[Callable[[], Iterator[Batch]]]:
    """`read_batches` as a picklable function for each file, which settles its own dates."""
    selection = select(source, options, like, None, whole=False)
    alone = (replace(selection, reviews=[part]) for part in selection.reviews)
    return [partial(_batches, each) for each in alone]


def _batches(selection: Selection) -> Iterator[Batch]:
    pipeline, empty = _resolved_pipeline(selection), True
    for chunk, parsed in pipeline.parse():
        clean = pipeline.finish(parsed)
        if chunk.broken:
            whole = ~pl.int_range(chunk.frame.height, eager=True).is_in(list(chunk.broken))
            rows = (whole.cum_sum() - 1).set(~whole, None)
            clean = frame_of({column.name: column.gather(rows) for column in clean}, len(rows))
        if chunk.frame.height:
            empty = False
            yield Batch(conform(chunk.frame, pipeline.raw_types), clean)
    if empty:
        yield Batch(pl.DataFrame(schema=pipeline.raw_types), pl.DataFrame(schema=pipeline.types))
    # Rows that are read for a model are answered whatever their own rating is.
    unread = ("rating",) if selection.like else ()
    for group in [g for g in pipeline.report().left_out if g.column not in unread][:5]:
        log.info(group.describe(verb="Could not use"))


def convert(
    source: Source,
    path: Destination,
    *,
    format: str | None = None,
    if_exists: IfExists = "fail",
    **options: Unpack[ReadOptions],
) -> ReadReport:
    """Write the clean table of a source, a batch at a time, without holding it in memory.

    Parameters
    ----------
    source
        As for `read`.
    path, format, if_exists
        As for `write_table`. The path may not be one of the inputs.
    **options
        See `ReadOptions`.

    Returns
    -------
    ReadReport

    Examples
    --------
    >>> import aftertaste as at
    >>> at.write_table(at.generate(100), "reviews.csv")
    >>> at.convert("reviews.csv", "reviews.parquet").counts["rows"]
    100
    """
    check_destination(path, source, options, format, if_exists)
    with ExitStack() as stack:
        selection = select(source, options, None, stack, whole=False)
        _check_not_piped(path, selection)
        pipeline = _resolved_pipeline(selection)
        if not pipeline.types:
            raise InputError(" ".join(pipeline.report().problems))
        frames = (pipeline.finish(parsed) for _, parsed in track(pipeline.parse(), "Converting"))
        labelled = (Reviews(frame, pipeline.schema).labelled() for frame in frames)
        write_table(labelled, path, format=format, if_exists=if_exists)
        return pipeline.report()


def _check_not_piped(path: Destination, selection: Selection) -> None:
    """A pipe does not say which file feeds it, but that file has the same bytes."""
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path):  # noqa: PTH113 (a URL)
        return
    copies = {part.table.pipe_copy for part in selection.reviews + selection.items}
    if any(copy and filecmp.cmp(copy, path, shallow=False) for copy in copies):
        raise OutputError(f"{path} holds what was piped in. Choose another name for the output.")


def _resolved_pipeline(selection: Selection) -> ReadPipeline:
    pipeline = ReadPipeline(selection)
    pipeline.resolve(scanner.stats_only() for scanner in pipeline.scanners)
    # A model needs no rating, so two candidates for it are no obstacle.
    if ambiguities := pipeline.ambiguities(rating=selection.like is None):
        raise InputError(" ".join(ambiguities))
    return pipeline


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
