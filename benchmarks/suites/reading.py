"""Reading a million generated reviews in each format, beside the barest way to parse the file.

Ours also finds the roles, cleans the text, parses the dates, checks the scale and finds repeats.
The files are generated, so `data` is not used. They are kept in the temporary folder for reuse.
"""

import ast
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import Command, Comparison, Contender, Work, aftertaste

ROWS = int(os.environ.get("READING_ROWS", 1_000_000))
DUMP_KEYS = {
    "item_name": "beer/name",
    "item": "beer/beerId",
    "maker": "beer/brewerId",
    "abv": "beer/ABV",
    "style": "beer/style",
    "appearance": "review/appearance",
    "aroma": "review/aroma",
    "palate": "review/palate",
    "taste": "review/taste",
    "rating": "review/overall",
    "time": "review/time",
    "user": "review/profileName",
    "text": "review/text",
}


def _write(path: Path) -> None:
    import polars as pl

    import aftertaste as at
    from aftertaste._core.files import replacing

    # Real text is never pure ASCII, which decodes faster.
    table = at.generate(ROWS).labelled()
    table = table.with_columns(
        pl.col("text").str.replace("Thanks to", "It’s from Café", literal=True)
    )
    if path.suffix not in (".snap", ".dicts"):
        return at.write_table(table, path)
    dump = table.with_columns(pl.col("time").dt.epoch("s")).rename(DUMP_KEYS)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for row in dump.select(DUMP_KEYS.values()).iter_rows(named=True):
            if path.suffix == ".dicts":
                file.write(f"{row!a}\n")
            else:
                file.write("".join(f"{key}: {value}\n" for key, value in row.items()) + "\n")
    return None


def _file(ending: str) -> Path:
    folder = Path(tempfile.gettempdir(), f"aftertaste-reading-{ROWS}")
    folder.mkdir(exist_ok=True)
    if not (path := folder / f"synthetic.{ending}").exists():
        _write(path)
    return path


def _timed(read: Callable[[Path], object], path: Path) -> Work:
    def work() -> None:
        read(path)

    return work


def _ours(path: Path) -> Work:
    from aftertaste import read

    return _timed(read, path)


def _polars(function: str, path: Path) -> Work:
    import polars as pl

    return _timed(getattr(pl, function), path)


def _line_loop(path: Path) -> list[dict[str, str]]:
    reviews, review = [], {}
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            key, colon, value = line.partition(":")
            if colon:
                review[key] = value.strip()
            else:
                reviews.append(review)
                review = {}
    return reviews


def _literal_eval(path: Path) -> list[object]:
    with path.open(encoding="utf-8") as lines:
        return [ast.literal_eval(line) for line in lines]


def cases(data: Path) -> list[Comparison]:
    peers = {
        "csv": ("polars.read_csv", partial(_polars, "read_csv"), 3),
        "jsonl": ("polars.read_ndjson", partial(_polars, "read_ndjson"), 3),
        "parquet": ("polars.read_parquet", partial(_polars, "read_parquet"), 3),
        "snap": ("a Python line loop", partial(_timed, _line_loop), 2),
        "dicts": ("ast.literal_eval", partial(_timed, _literal_eval), 1),
    }
    comparisons = []
    for ending, (name, prepare, repeats) in peers.items():
        path = _file(ending)
        work = f"Read {ROWS:,} synthetic reviews, {ending}, {path.stat().st_size / 1e6:.0f} MB"
        peer = Contender(name, partial(prepare, path), repeats)
        comparisons.append(Comparison(work, [Contender("aftertaste", partial(_ours, path)), peer]))
    source = _file("csv")
    command = aftertaste("convert", source, "-o", source.with_name("converted.parquet"))
    work = f"Convert {ROWS:,} synthetic reviews from CSV to Parquet, streaming"
    return [*comparisons, Comparison(work, [Command("aftertaste convert", command, repeats=1)])]
