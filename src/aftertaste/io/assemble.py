"""Putting the scans of a source's files together as one table, and checking it."""

from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste.data.read_report import LeftOut
from aftertaste.data.reviews import Reviews
from aftertaste.io.checks import find_relisted, find_repeats, scale_break
from aftertaste.io.pipeline import ReadPipeline
from aftertaste.io.scan import FileScan, compact

_REPEAT = "the same review came earlier, and training counts it once"


def assemble(pipeline: ReadPipeline, scans: list[FileScan], no_text: bool = False) -> Reviews:
    pipeline.resolve(scans)
    schema, names = pipeline.schema, [part.table.name for part in pipeline.parts]
    lines = np.concatenate([chunk.lines for scan in scans for chunk in scan.chunks])
    files = np.repeat(np.arange(len(scans), dtype=np.int32), [s.counts["rows"] for s in scans])
    keys = pl.concat([each for scan in scans for each in scan.repeat_keys])
    wanted = [name for name in pipeline.types if not (no_text and name == "text")]
    frames = []
    for scan in scans:
        while scan.chunks:
            frame = pipeline.finish(scan.chunks.pop(0), wanted)
            frames.append(frame.with_columns(map(compact, frame)) if no_text else frame)
    table = pl.concat(frames, rechunk=len(scans) > 100 and not no_text)

    again = find_repeats(table, keys, files)
    if pipeline.bundled and "item" in table and "rating" in table:
        again = again.append(find_relisted(table, files)).unique().sort()
    rows = again.to_numpy()
    for number in np.unique(files[rows]):
        repeated = lines[rows[files[rows] == number]].tolist()
        pipeline.leave_out(LeftOut(names[number], _REPEAT, None, repeated))
    repeats = pl.repeat(False, len(lines), eager=True).scatter(again, True) if len(rows) else None

    report = pipeline.report()
    counts = {
        f"{n}s": table[n].n_unique() - table[n].has_nulls() for n in ("user", "item") if n in table
    }
    counts |= {"texts": int(keys["text"].sum())} if "text" in pipeline.types else {}
    problems = list(report.problems)
    if schema.scale and not pipeline.like:
        problems += filter(None, [scale_break(table, schema.scale, files, lines, names)])
    counts = report.counts | counts | {"repeats": len(rows)}
    return Reviews(table, schema, replace(report, counts=counts, problems=problems), repeats)
