from typing import Annotated

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.terminal import say, show_json
from aftertaste.errors import OptionError

_OUTPUT_HELP = (
    "Ends in .csv, .tsv, .jsonl, .json, .parquet or .xlsx, or is a database's URL. By default, CSV "
    "is printed."
)


@shared.reads_reviews
def convert(
    files: shared.Files,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="OUT", help=_OUTPUT_HELP)
    ] = None,
    output_table: shared.OutputTable = None,
    if_exists: shared.IfExists = "fail",
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Write the clean table, with every row, in memory that does not grow with the file."""
    target = shared.destination(output, output_table)
    if json and not target:
        raise OptionError("--json prints how the file was read, so the table needs -o OUT.")
    report = at.convert(files, target, if_exists=if_exists, **reading)
    for line in report.summary() + report.problems:
        say(line)
    if json:
        show_json(report)
    if target:
        say(f"Wrote {target}.")
