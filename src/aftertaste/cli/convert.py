from pathlib import Path
from typing import Annotated

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.terminal import say, show_json
from aftertaste.errors import OptionError

_OUTPUT_HELP = "Ends in .csv, .tsv, .jsonl, .json, .parquet or .xlsx. By default, CSV is printed."


@shared.reads_reviews
def convert(
    files: shared.Files,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help=_OUTPUT_HELP)
    ] = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Write the clean table, with every row, in memory that does not grow with the file."""
    if json and str(output or "-") == "-":
        raise OptionError("--json prints how the file was read, so the table needs -o OUT.")
    report = at.convert(files, output, **reading)
    for line in report.summary() + report.problems:
        say(line)
    if json:
        show_json(report)
    if str(output or "-") != "-":
        say(f"Wrote {output}.")
