"""Putting the surveys of a source's files together as one table, and checking it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste.data.read_report import LeftOut
from aftertaste.data.reviews import Reviews
from aftertaste.io.clean.checks import find_relisted, find_repeats, scale_break
from aftertaste.io.pipeline import ReadPipeline
from aftertaste.io.scan import FileScan, compact

_REPEAT = "the same review came earlier, and training counts it once"


def assemble(
    scanner: ReadPipeline,
    surveys: list[FileScan],
    lean: bool = False,
    only: Collection[str] | None = None,
) -> Reviews:
    scanner.decide(surveys)
    schema, names = scanner.schema, [part.table.name for part in scanner.parts]
    lines = np.concatenate([d.lines for survey in surveys for d in survey.drafts])
    files = np.repeat(np.arange(len(surveys), dtype=np.int32), [s.counts["rows"] for s in surveys])
    marks = pl.concat([marks for survey in surveys for marks in survey.marks])
    wanted = [n for n in scanner.types if not lean or (n != "text" and (only is None or n in only))]
    frames = []
    for survey in surveys:
        while survey.drafts:
            frame = scanner.finish(survey.drafts.pop(0), wanted)
            frames.append(frame.with_columns(map(compact, frame)) if lean else frame)
    table = pl.concat(frames, rechunk=len(surveys) > 100 and not lean)

    again = find_repeats(table, marks, files)
    if scanner.bundled and "item" in table and "rating" in table:
        again = again.append(find_relisted(table, files)).unique().sort()
    rows = again.to_numpy()
    for number in np.unique(files[rows]):
        repeated = lines[rows[files[rows] == number]].tolist()
        scanner.leave_out(LeftOut(names[number], _REPEAT, None, repeated))
    repeats = pl.repeat(False, len(lines), eager=True).scatter(again, True) if len(rows) else None

    reading = scanner.reading()
    counts = {
        f"{n}s": table[n].n_unique() - table[n].has_nulls() for n in ("user", "item") if n in table
    }
    counts |= {"texts": int(marks["text"].sum())} if "text" in scanner.types else {}
    problems = list(reading.problems)
    if schema.scale and not scanner.like:
        problems += filter(None, [scale_break(table, schema.scale, files, lines, names)])
    counts = reading.counts | counts | {"repeats": len(rows)}
    return Reviews(table, schema, replace(reading, counts=counts, problems=problems), repeats)
