from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.terminal import say, show, show_json, show_table

if TYPE_CHECKING:
    from aftertaste.analysis import Insights, Standings

_QUOTED_CHARACTERS = 160


@shared.reads_reviews
def insights(
    files: shared.Files,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="item, maker, style, month or any column; may be repeated."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.html", help="Write a report too.")
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write every table there, in full.")
    ] = None,
    format: Annotated[
        Literal["csv", "tsv", "xlsx", "parquet", "json", "jsonl"],
        Option(help="The format of the exported tables."),
    ] = "csv",
    top: Annotated[
        int, Option("--top", "-n", min=1, help="The rows to print at each end of a table.")
    ] = 5,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Show standings, the phrases that lift or sink them, and contradictory reviews."""
    from aftertaste.analysis import columns_to_keep

    shared.check_outputs([output], files, reading)
    reviews = shared.read_and_summarise(files, {**reading, "keep": columns_to_keep(by)})
    found = at.insights(reviews, by, seed=seed, threads=threads)
    if json:
        show_json(found)
    else:
        _show(found, top)
    if export:
        if export.is_dir():
            shared.check_outputs([export / f"{n}.{format}" for n in found.tables()], files, reading)
        say(f"Wrote {', '.join(path.name for path in found.export(export, format))} in {export}.")
    if output:
        at.report(found, output)
        say(f"Wrote {output}.")


def _show(found: "Insights", top: int) -> None:
    from aftertaste._core.wording import points, shortened
    from aftertaste.reports.sections.data_profile import describe_data
    from aftertaste.reports.sections.review_text import cautions, strongest

    show(describe_data(found.profile, found.synthetic) + "\n")
    for standings in found.standings.values():
        _show_standings(standings, top)
    if found.words is not None and found.words.height:
        lifting, sinking = strongest(found.words, top)
        both = [*lifting.iter_rows(), *sinking.reverse().iter_rows()]
        rows = [[word, f"{effect:+.2f}", f"{n:,}", points(mean)] for word, effect, n, mean in both]
        show_table(["Phrase", "Effect", "Reviews", "Their mean"], rows, "Strongest words")
    if (table := found.contradictions) is not None and table.height:
        starkest = table.head(top).select("row", "rating", "prediction", "text").iter_rows()
        rows = [
            [
                row,
                f"{rating:g}",
                points(read),
                shortened(" ".join(text.split()), _QUOTED_CHARACTERS),
            ]
            for row, rating, read, text in starkest
        ]
        title = f"Reviews whose rating contradicts their text ({table.height:,} in all)"
        show_table(["Row", "Rated", "Reads as", "Text"], rows, title)
    for caution in cautions(found):
        show(caution)
    for skipped in found.skipped:
        show(f"Left out: {skipped.title}. {skipped.reason}")


def _show_standings(standings: "Standings", top: int) -> None:
    from aftertaste._core.wording import points, shortened
    from aftertaste.reports.sections.ranking_tables import extremes

    total = standings.table.height
    # Months and versions read best in their own order, and the latest matter most.
    table = standings.table.tail(4 * top) if standings.ordered else extremes(standings, top)
    phrases = [name for name in ("lifts", "sinks") if name in table.columns]
    rows: list[list[object]] = [
        [
            shortened(row["name"], 48),
            f"{row['reviews']:,}",
            points(row["standing"]),
            f"{points(row['low'])}-{points(row['high'])}",
            *(row[name] for name in phrases),
        ]
        for row in table.iter_rows(named=True)
    ]
    if omitted := total - table.height:
        gap: list[object] = [f"({omitted:,} more)", *[""] * (3 + len(phrases))]
        rows.insert(0 if standings.ordered else top, gap)
    headers = [standings.by, "Reviews", "Standing", "95% range", *map(str.capitalize, phrases)]
    corrections = {"user": ", corrected for harsh and generous reviewers"}
    corrections["item"] = ", corrected for the items rated"
    title = f"Standings by {standings.by}{corrections.get(standings.corrected_for or '', '')}"
    show_table(headers, rows, title)
