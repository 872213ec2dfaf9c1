"""Reading reviews whole, or a batch at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from aftertaste.errors import InputError
from aftertaste.files import PathLike, check_output
from aftertaste.progress import log, track
from aftertaste.reviews.account import LeftOut, Reading
from aftertaste.reviews.checks import find_relisted, find_repeats, scale_break, text_marks
from aftertaste.reviews.cleaning import Draft
from aftertaste.reviews.formats.raw import conform
from aftertaste.reviews.options import ReadOptions, Source, check_options
from aftertaste.reviews.scanner import Scanner
from aftertaste.reviews.sources import input_files
from aftertaste.reviews.table import Batch, Reviews, Schema
from aftertaste.reviews.writing import output_format, write_table


def read(source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]) -> Reviews:
    """Read files, folders, globs, "-" (standard input) or frames into the clean table.

    `like` is a model's schema, whose column names and scales then apply. `Reviews` are returned as
    they are, unless an option asks for something that they lack.
    """
    if isinstance(source, Reviews):
        return _reread(source, options)
    return _assemble(source, like, options, None)


def read_without_text(
    source: Source, take_text: Callable[[pl.Series], None], **options: Unpack[ReadOptions]
) -> Reviews:
    """Like `read`, but hand the text to `take_text` a batch at a time, in order, and keep none."""
    return _assemble(source, None, options, take_text)


def read_batches(
    source: Source, *, like: Schema | None = None, **options: Unpack[ReadOptions]
) -> Iterator[Batch]:
    """Every row of the source, in at least one batch, in memory that does not grow with it."""
    with ExitStack() as stack:
        scanner = _surveyed(source, like, options, stack)
        empty = True
        for chunk, draft in scanner.drafts():
            clean = scanner.finish(draft)
            if chunk.broken:
                whole = ~pl.int_range(chunk.frame.height, eager=True).is_in(list(chunk.broken))
                clean = clean.select(pl.all().gather((whole.cum_sum() - 1).set(~whole, None)))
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
) -> Reading:
    """Write the clean table, a batch at a time; with no path, to standard output."""
    output_format(path, format)
    path = None if str(path) == "-" else path
    if path is not None:
        items = options.get("items")
        check_output(path, input_files([source, [] if items is None else items]))
    with ExitStack() as stack:
        scanner = _surveyed(source, None, options, stack)
        if not scanner.types:
            raise InputError(" ".join(scanner.reading().problems))
        frames = (scanner.finish(draft) for _, draft in track(scanner.drafts(), "Converting"))
        write_table((Reviews(f, scanner.schema).labelled() for f in frames), path, format=format)
        return scanner.reading()


def _surveyed(
    source: Source, like: Schema | None, options: ReadOptions, stack: ExitStack
) -> Scanner:
    scanner = Scanner(source, like, options, stack)
    for _ in scanner.survey(brief=True):
        pass
    # A model needs no rating, so two candidates for it are no obstacle.
    if questions := scanner.undecided(rating=like is None):
        raise InputError(" ".join(questions))
    return scanner


def _reread(reviews: Reviews, options: ReadOptions) -> Reviews:
    settings, schema = check_options(options), reviews.schema
    asked = {name for name, value in options.items() if value is not None and name != "keep"}
    asked -= {
        name for name in ("aspects", "features", "ignore", "missing") if not options.get(name)
    }
    if not asked and all(name in reviews.table for name in settings.keep):
        return reviews
    others = set(reviews.table.columns) - {*settings.ignore, *settings.named.get("rating", ())}
    options = options | {
        "aspects": options.get("aspects") or [a for a in schema.aspects if a in others],
        "features": [*(f for f in schema.features if f in others), *settings.features],
    }
    return _assemble(reviews, None, options, None)


def _assemble(
    source: Source,
    like: Schema | None,
    options: ReadOptions,
    take_text: Callable[[pl.Series], None] | None,
) -> Reviews:
    drafts: list[Draft] = []
    numbers, marks, texts = [], [], 0
    with ExitStack() as stack:
        scanner = Scanner(source, like, options, stack, whole=take_text is None)
        for number, draft in track(scanner.survey(), "Reading"):
            text = draft.columns.get("text", pl.Series(dtype=pl.String).clear(len(draft.lines)))
            marks.append(text_marks(text))
            if take_text:
                take_text(text)
                texts += text.count()
                draft.columns.pop("text", None)
            drafts.append(draft)
            numbers.append(number)
    table = pl.concat([scanner.finish(draft) for draft in drafts], rechunk=len(scanner.parts) > 100)
    has_text = "text" in table
    table = table.drop("text", strict=False) if take_text else table

    schema, names = scanner.schema, [part.table.name for part in scanner.parts]
    lines = np.concatenate([draft.lines for draft in drafts])
    files = np.repeat(np.array(numbers, np.int32), [len(draft.lines) for draft in drafts])
    repeats = find_repeats(
        table, list(schema.aspects), pl.concat(marks) if has_text else None, files
    )
    if scanner.bundled and {"item", "rating"} <= set(table.columns):
        repeats = find_relisted(table, files) | (False if repeats is None else repeats)
    again = np.empty(0, np.int64) if repeats is None else repeats.arg_true().to_numpy()
    for number in np.unique(files[again]):
        repeated = lines[again[files[again] == number]].tolist()
        reason = "the same review came earlier, and training counts it once"
        scanner.leave_out(LeftOut(names[number], reason, None, repeated))

    reading = scanner.reading()
    counts = {f"{n}s": table[n].drop_nulls().n_unique() for n in ("user", "item") if n in table}
    counts |= {"repeats": len(again)} | ({"texts": texts} if take_text and has_text else {})
    broken = schema.scale and not like and scale_break(table, schema.scale, files, lines, names)
    problems = reading.problems + ([broken] if broken else [])
    reading = replace(reading, counts=reading.counts | counts, problems=problems)
    return Reviews(table, schema, reading, repeats)
