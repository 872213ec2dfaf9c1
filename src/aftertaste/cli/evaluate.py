from pathlib import Path
from typing import Annotated

from typer import Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.leaderboard import show_details, show_evaluation
from aftertaste.cli.terminal import show_json


@shared.reads_reviews
def evaluate(
    files: shared.Files,
    models: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help="A learner; may be repeated.")
    ] = None,
    trained: Annotated[
        list[Path] | None,
        Option(metavar="MODEL", help="A saved model to score on new rows; may be repeated."),
    ] = None,
    settings: shared.Settings = None,
    details: Annotated[
        bool, Option("--details", help="Add confusion matrices and coverage by rating.")
    ] = False,
    n: Annotated[
        int, Option("-n", help="The length of the lists that NDCG and recall judge.")
    ] = 10,
    split: shared.SplitKind = "random",
    holdout: shared.Holdout = 0.1,
    folds: shared.Folds = None,
    classes: shared.ClassStarts = None,
    level: shared.Level = 0.9,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Compare models on the same held-out rows."""
    options = shared.parse_settings(settings)
    if trained:
        # `--trained a.model b.model` leaves the second among the files.
        more = [Path(name) for name in files if name.endswith(".model")]
        trained, files = [*trained, *more], [name for name in files if Path(name) not in more]
    evaluation = at.evaluate(
        files if trained else shared.read_and_summarise(files, reading),
        models,
        trained=trained or (),
        settings=options,
        n=n,
        split=split,
        holdout=holdout,
        folds=folds,
        classes=shared.parse_classes(classes),
        level=level,
        seed=seed,
        threads=threads,
        **(reading if trained else {}),
    )
    if json:
        show_json(evaluation)
        return
    show_evaluation(evaluation)
    if details:
        show_details(evaluation)
