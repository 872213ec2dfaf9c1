from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import aftertaste as at
from aftertaste._core.figures import Skipped
from aftertaste.cli import shared
from aftertaste.cli.sections import show_section, show_skipped
from aftertaste.cli.terminal import say, show, show_heading, show_json, show_paragraph
from aftertaste.errors import OptionError

if TYPE_CHECKING:
    from aftertaste.studies.results import StudyResults


@shared.reads_reviews
def study(
    files: shared.Files,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A study, or text, history or related; may be repeated."),
    ] = None,
    compare: Annotated[
        bool, Option("--compare", help="Study the first FILE, and set the others beside it.")
    ] = False,
    details: Annotated[
        bool, Option("--details", help="Print every study's tables, as --only does for some.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.html", help="Write a report too.")
    ] = None,
    export: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write every table and chart there, for use in a paper."),
    ] = None,
    format: Annotated[
        list[str] | None,
        Option(metavar="ENDING", help="Export only csv, md, tex, svg or pdf; may be repeated."),
    ] = None,
    split: Annotated[
        Literal["random", "time", "user", "item", "first"],
        Option(
            help="Test on random or the latest rows, whole users or items, or all but the first."
        ),
    ] = "random",
    neighbors_of: Annotated[
        str | None, Option(metavar="USER", help="The user whose neighbours are shown.")
    ] = None,
    min_common: Annotated[int, Option(min=1, help="The fewest items that neighbours share.")] = 10,
    classes: shared.ClassStarts = None,
    tagger: Annotated[
        Literal["lexicon", "spacy"], Option(help="The source of lemmas and parts of speech.")
    ] = "lexicon",
    southern: Annotated[bool, Option("--southern", help="December to February is summer.")] = False,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Run the experiments of two papers on rating prediction.

    It prints each study's finding. One that the file lacks columns for is skipped.
    """
    from aftertaste.io import input_files
    from aftertaste.reports import export as exporting
    from aftertaste.studies.runner import choose_studies

    shared.check_outputs([output], files, reading)
    choose_studies(only or ())  # A mistyped name is reported before a long read.
    if format and not export:
        raise OptionError("--format applies to --export. Name a folder with that too.")
    formats = exporting.check_formats(format or exporting.FORMATS)
    if compare and len(files) < 2:
        raise OptionError("--compare needs two or more files, as in --compare beer.csv wine.csv.")
    others = [shared.read_and_summarise([file], reading) for file in files[1:] if compare]
    results = at.study(
        files[:1] if compare else files,
        only=only or (),
        compare=others,
        seed=seed,
        threads=threads,
        classes=shared.parse_classes(classes),
        tagger=tagger,
        southern=southern,
        split=split,
        neighbors_of=neighbors_of,
        min_common=min_common,
        **reading,
    )
    sections = [
        replace(section, figures=[*map(exporting.with_spelled_cells, section.figures)])
        for section in results.sections
    ]
    if json:
        show_json(results)
    else:
        _show(replace(results, sections=sections), tables=bool(only or details))
    if export:
        inputs = input_files([*files, *filter(None, [reading.get("items")])])
        written = exporting.export(results.sections, export, formats, inputs=inputs)
        say(f"Wrote {len(written)} files in {export}.")
    if output:
        at.report(
            results if output.suffix.lower() == ".json" else replace(results, sections=sections),
            output,
        )
        say(f"Wrote {output}.")


def _show(results: "StudyResults", *, tables: bool) -> None:
    show("\n".join(data.describe() for data in results.data) + "\n")
    if results.synthetic:
        show("These reviews are generated: the figures say nothing of real ones.\n")
    for section in results.sections:
        if tables:
            show_section(section)
        else:
            show_heading(f"{section.title} [{section.name}]")
            show_paragraph(section.finding)
    names = defaultdict(list)
    for each in results.skipped:
        names[each.reason].append(each.name)
    show_skipped(Skipped(", ".join(each), "", reason) for reason, each in names.items())
    if not tables:
        show("For the tables, add --only NAME, --details, -o study.html or --export FOLDER.")
