from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.sections import show_section, show_skipped
from aftertaste.cli.terminal import say, show, show_json
from aftertaste.errors import OptionError


@shared.reads_reviews
def study(
    files: shared.Files,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A study, or the group text or history; may be repeated."),
    ] = None,
    compare: Annotated[
        bool, Option("--compare", help="Study the first FILE, and set the others beside it.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.html", help="Write a report too.")
    ] = None,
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

    A study that the file lacks columns for is skipped, with the reason.
    """
    from aftertaste.studies.runner import choose_studies

    shared.check_outputs([output], files, reading)
    choose_studies(only or ())  # A mistyped name is reported before a long read.
    if compare and len(files) < 2:
        raise OptionError("--compare needs two or more files, as in --compare beer.csv wine.csv.")
    sources = [[file] for file in files] if compare else [files]
    first, *others = (shared.read_and_summarise(source, reading) for source in sources)
    results = at.study(
        first,
        only=only or (),
        compare=others,
        seed=seed,
        threads=threads,
        classes=shared.parse_classes(classes),
        tagger=tagger,
        southern=southern,
    )
    if json:
        show_json(results)
    else:
        show("\n".join(data.describe() for data in results.data) + "\n")
        if results.synthetic:
            show("These reviews are generated: the figures say nothing of real ones.\n")
        for section in results.sections:
            show_section(section)
        show_skipped(results.skipped)
    if output:
        at.report(results, output)
        say(f"Wrote {output}.")
