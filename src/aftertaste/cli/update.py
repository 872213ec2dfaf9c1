from pathlib import Path
from typing import Annotated

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.leaderboard import show_evaluation
from aftertaste.cli.terminal import say, show_json
from aftertaste.errors import OptionError


@shared.reads_reviews
def update(
    model: shared.ModelFile,
    files: shared.Files,
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="The file to write; it may be MODEL.")
    ],
    no_histories: Annotated[
        bool, Option("--no-histories", help="Save nothing about users, for a model to pass on.")
    ] = False,
    threads: shared.Threads = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Teach a saved model new reviews, without the old ones.

    It prints how the model did on them before it learned from them.
    """
    shared.check_outputs([output], files, reading)
    old = at.load(model)
    if no_histories and output.exists() and output.samefile(model):
        raise OptionError("A model without histories cannot be updated again. Give it a new name.")
    new = old.update(files, threads=threads, **reading)
    if new.evaluation and not json:
        show_evaluation(new.evaluation)
    (new.without_histories() if no_histories else new).save(output)
    added = new.rows - old.rows
    if json:
        facts = {"model": new.name, "rows": new.rows, "added": added, "output": output}
        show_json({**facts, "evaluation": new.evaluation})
    say(f"Saved {output} ({new.name}; learned from {new.rows:,} reviews, {added:,} of them new).")
    if added > old.rows / 2:
        say("With so many new reviews, training again on all of them will predict better.")
