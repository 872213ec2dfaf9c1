from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.terminal import say, show_json
from aftertaste.errors import OptionError


@shared.reads_reviews
def insights(
    files: shared.Files,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="item, maker, style, month or any column; may be repeated."),
    ] = None,
    compare: Annotated[
        tuple[str, str] | None,
        Option(metavar="A B", help="Explain the gap from one group of --by to another."),
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Use only these reviews; may be repeated."),
    ] = None,
    theme: Annotated[
        list[str] | None,
        Option(metavar="NAME[=WORD,...]", help="A theme of your own; may be repeated."),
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
    memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="Use a random sample past this budget, such as 2GB."),
    ] = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Show what people praise and complain of, what it costs, and why the rating changed."""
    from aftertaste.cli.findings import show_insights
    from aftertaste.reports.document import check_report_name

    shared.check_outputs([output], files, reading)
    if output:
        check_report_name(output)
    found = at.insights(
        files,
        by,
        compare=compare,
        where=_conditions(where or []),
        themes=theme,
        seed=seed,
        threads=threads,
        memory=memory,
        **reading,
    )
    if json:
        show_json(found)
    else:
        show_insights(found, top, grouped=bool(by))
    if export:
        if export.is_dir():
            shared.check_outputs([*found.export_paths(export, format)], files, reading)
        say(f"Wrote {', '.join(path.name for path in found.export(export, format))} in {export}.")
    if output:
        at.report(found, output)
        say(f"Wrote {output}.")


def _conditions(typed: list[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for pair in typed:
        column, equals, value = pair.partition("=")
        if not equals or not column or column[-1] in "<>!":
            examples = "as in style=Porter or, for a range, rating=1..2"
            raise OptionError(f"--where takes COLUMN=VALUE, {examples}; not {pair!r}.")
        conditions.setdefault(column.strip(), []).append(value.strip())
    return conditions
