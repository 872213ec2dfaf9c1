"""Reviews that may not be what they seem."""

import polars as pl

from aftertaste._core.figures import Cell, Section, Table
from aftertaste._core.wording import counted, percent, series, shortened
from aftertaste.analysis.passages import one_line

TITLE = "Suspicious reviews"
_KINDS = {
    "copied text": "copied text",
    "burst": "a burst of unusual ratings",
    "inverted scale": "a scale used upside down",
}
_ROWS_NAMED = 3


def describe_suspicious(suspicious: pl.DataFrame, reviews: int) -> str:
    flagged = suspicious["row"].n_unique()
    counts = {
        words: suspicious.filter(kind=kind)["row"].n_unique() for kind, words in _KINDS.items()
    }
    kinds = series(f"{words} ({count:,})" for words, count in counts.items() if count)
    return (
        f"Of {counted(reviews, 'review')}, {flagged:,} ({percent(flagged / reviews)}) deserve a "
        f"second look, for {kinds}. They still count in the means."
    )


def cases_table(suspicious: pl.DataFrame, most: int) -> Table:
    """The largest cases, taking each kind in turn."""
    text = pl.col("text").drop_nulls().first() if "text" in suspicious.columns else pl.lit(None)
    cases = suspicious.group_by("case", "kind", "reason", maintain_order=True).agg("row", text=text)
    shown = cases.sort(pl.int_range(pl.len()).over("kind"), maintain_order=True).head(most)
    rows: list[list[Cell]] = []
    for _, kind, reason, numbers, example in shown.iter_rows():
        named = ", ".join(map(str, numbers[:_ROWS_NAMED])) + ", …" * (len(numbers) > _ROWS_NAMED)
        quote = f" “{shortened(one_line(example), 100)}”" if example else ""
        rows.append([kind, shortened(reason, 300) + quote, named])
    title = f"{shown.height} of the {cases.height:,} cases" if cases.height > most else "The cases"
    return Table(title, ["Kind", "Reason", "Rows"], rows)


def suspicious_section(suspicious: pl.DataFrame, reviews: int) -> Section:
    finding = describe_suspicious(suspicious, reviews)
    return Section("suspicious", TITLE, finding, [cases_table(suspicious, 8)])
