import importlib
import os
from pathlib import Path
from typing import Annotated

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.evaluate import TestFiles
from aftertaste.cli.leaderboard import show_evaluation
from aftertaste.cli.startup import lasting_objects
from aftertaste.cli.terminal import say, show_json
from aftertaste.errors import OptionError

_FEW_REVIEWS = 5000


@shared.reads_reviews
def train(
    files: shared.Files,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    model: Annotated[str, Option(metavar="NAME", help="The learner, such as ridge.")] = "blend",
    settings: shared.Settings = None,
    test: TestFiles = None,
    report: Annotated[Path | None, Option(metavar="OUT.html", help="Write a report too.")] = None,
    no_histories: Annotated[
        bool, Option("--no-histories", help="Save nothing about users, for a model to pass on.")
    ] = False,
    split: shared.SplitKind = "random",
    holdout: shared.Holdout = 0.1,
    folds: shared.Folds = None,
    classes: shared.ClassStarts = None,
    level: shared.Level = 0.9,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Keep text on disk past this budget, such as 4GB.")
    ] = None,
    cluster: shared.ClusterAddress = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Learn from reviews, print the held-out error and save a model.

    --holdout 0 skips the evaluation.
    """
    _load_libraries()
    from aftertaste.io import has_streams

    shared.check_outputs([output, report], [*files, *(test or ())], reading)
    if report:
        from aftertaste.reports.document import check_report_name

        check_report_name(report)
    options = shared.parse_settings(settings)
    # Training lets go of the text, so the report reads it again, unless it can be read just once.
    piped = "-" in files or any(Path(name).is_fifo() for name in files if len(name) < 250)
    piped = piped or has_streams(files)
    if report and (memory or cluster):
        _check_room_for_a_report(memory, piped)
    reviews = shared.read_and_summarise(files, reading) if report and piped else None
    trained = at.train(
        files if reviews is None else reviews,
        model,
        test=test or None,
        settings=options,
        split=split,
        holdout=holdout,
        folds=folds,
        classes=shared.parse_classes(classes),
        level=level,
        seed=seed,
        threads=threads,
        memory=memory,
        cluster=cluster,
        **(reading if reviews is None else {}),
    )
    trained = trained.without_histories() if no_histories else trained
    trained.save(output)
    if json:
        facts = {"model": trained.name, "settings": trained.settings, "rows": trained.rows}
        show_json({**facts, "output": output, "evaluation": trained.evaluation})
    elif trained.evaluation:
        show_evaluation(trained.evaluation)
    chosen = "".join(f", {key}={value}" for key, value in trained.settings.items())
    say(f"Saved {output} ({trained.name}{chosen}; learned from {trained.rows:,} reviews).")
    if model == "blend" and "text" in trained.evidence and trained.rows < _FEW_REVIEWS:
        say("With so few reviews, --model pretrained usually predicts better from English text.")
    if report:
        if reviews is None:
            at.report(trained, report, reviews=files, memory=memory, **reading)
        else:
            at.report(trained, report, reviews=reviews)
        say(f"Wrote {report}.")


def _load_libraries() -> None:
    # Polars' allocator would keep the table's memory, which the learners need next.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:50,muzzy_decay_ms:0")
    with lasting_objects():
        importlib.import_module("aftertaste.model.train")


def _check_room_for_a_report(memory: str | None, piped: bool) -> None:
    from aftertaste.analysis.budget import LEAST_BUDGET
    from aftertaste.parallel.memory import require_budget

    if piped:
        raise OptionError(
            "With --memory or --cluster, --report reads the reviews a second time, so they must "
            "be in a file. `aftertaste convert` makes one."
        )
    if memory is None:
        raise OptionError("--report analyses the reviews on this machine. Give it a --memory.")
    require_budget(memory, LEAST_BUDGET, "--report")
