from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Exit, Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.leaderboard import show_details, show_leaderboard
from aftertaste.cli.terminal import say, show_json
from aftertaste.errors import OptionError

if TYPE_CHECKING:
    from aftertaste.data.schema import Schema

GATE_FAILED = 3
"""The exit code. 1 and 2 are for errors."""

TestFiles = Annotated[
    list[str] | None,
    Option("--test", metavar="FILE", help="Score on these rows, in place of a split."),
]


@shared.reads_reviews
def evaluate(
    files: shared.Files,
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="NAME", help="A learner, or ridge:alpha=3; may be repeated."),
    ] = None,
    trained: Annotated[
        list[Path] | None,
        Option(metavar="MODEL", help="A saved model to score on new rows; may be repeated."),
    ] = None,
    gate: Annotated[
        Literal["better", "no-worse"] | None,
        Option(
            help=f"Exit with {GATE_FAILED} unless the second --trained model is clearly better "
            "than the first, or is not clearly worse."
        ),
    ] = None,
    settings: shared.Settings = None,
    test: TestFiles = None,
    predictions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Another tool's predictions to score; may be repeated."),
    ] = None,
    evidence: Annotated[
        str | None, Option(metavar="KIND", help="What those are from, such as text+history.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Error, bias and coverage for each group, or each month."),
    ] = None,
    details: Annotated[
        bool, Option("--details", help="Add confusion matrices and coverage by rating.")
    ] = False,
    export: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the tables and charts there.")
    ] = None,
    format: Annotated[
        list[str] | None,
        Option(metavar="ENDING", help="Export only csv, md, tex, svg or pdf; may be repeated."),
    ] = None,
    export_splits: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the training and test rows there.")
    ] = None,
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
    import orjson

    from aftertaste.analysis.groupings import grouping
    from aftertaste.analysis.model_errors import errors_by
    from aftertaste.io import input_files
    from aftertaste.reports import export as exporting
    from aftertaste.reports.leaderboard import leaderboard_figures

    if trained:
        # `--trained a.model b.model` leaves the second among the files.
        more = [Path(name) for name in files if name.endswith(".model")]
        trained, files = [*trained, *more], [name for name in files if Path(name) not in more]
    if gate and (len(trained or ()) != 2 or len(set(trained or ())) != 2):
        raise OptionError("--gate needs two models: --trained LIVE --trained CANDIDATE.")
    if format and not export:
        raise OptionError("--format applies to --export. Name a folder with that too.")
    formats = exporting.check_formats(format or exporting.FORMATS)
    options = shared.parse_settings(settings)
    saved = {str(path): at.load(path) for path in trained or ()}
    if saved:
        reviews = scored = _read(files, by, reading, next(iter(saved.values())).schema)
    else:
        reviews = scored = _read(files, None if test else by, reading)
        for line in reviews.reading.summary():
            say(line)
    if test:
        scored = _read(test, by, reading, reviews.schema)
    for column in by or ():
        grouping(scored, column)  # A mistyped name is reported before a long fit.
    others = [*(test or ()), *(predictions or ()), *filter(None, [reading.get("items")])]
    inputs = input_files([*files, *others])
    if export_splits and any(export_splits.resolve() == f.resolve().parent for f in inputs):
        raise OptionError("--export-splits needs a folder of its own, with no input in it.")
    evaluation = at.evaluate(
        reviews,
        models,
        trained=saved,
        test=scored if test else None,
        predictions=predictions or None,
        evidence=evidence,
        export_splits=export_splits,
        settings=options,
        n=n,
        split=split,
        holdout=holdout,
        folds=folds,
        classes=shared.parse_classes(classes),
        level=level,
        seed=seed,
        threads=threads,
    )
    groups = {column: errors_by(evaluation, scored, column) for column in by or ()}
    if json:
        show_json({**orjson.loads(at.to_json(evaluation)), "by": groups} if by else evaluation)
    else:
        show_leaderboard(evaluation, groups, list(saved))
        if details:
            show_details(evaluation)
    if export_splits:
        say(f"Wrote the splits in {export_splits}.")
    if export:
        figures = leaderboard_figures(evaluation, groups)
        written = exporting.export(figures, export, formats, inputs=inputs)
        say(f"Wrote {len(written)} files in {export}.")
    if gate and evaluation.change:
        passes = evaluation.change.high < 0 if gate == "better" else evaluation.change.low <= 0
        say(f"The candidate {'passes' if passes else 'fails'} --gate {gate}.")
        if not passes:
            raise Exit(GATE_FAILED)


def _read(
    files: list[str], by: list[str] | None, reading: "at.ReadOptions", like: "Schema | None" = None
) -> "at.Reviews":
    from aftertaste.analysis.scope import read_with_groups

    options: Any = {**reading, "like": like}
    return read_with_groups(files, by, None, options) if by else at.read(files, **options)
