from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import aftertaste as at
from aftertaste.cli import shared
from aftertaste.cli.startup import load_model
from aftertaste.cli.terminal import say, show, show_json
from aftertaste.errors import OptionError

if TYPE_CHECKING:
    from aftertaste.data.schema import Schema

NewcomerRatings = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="Answer for someone whom the model has not met, from their ratings."
    ),
]


@shared.reads_reviews
def predict(
    model: shared.ModelFile,
    files: Annotated[list[str] | None, Argument(metavar="[FILE]...", help="Rows to score.")] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A file, whose ending picks the format, or a database's URL. By default, CSV is "
            "printed.",
        ),
    ] = None,
    output_table: shared.OutputTable = None,
    if_exists: shared.IfExists = "fail",
    level: shared.Level = 0.9,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add the probability of each rating class.")
    ] = False,
    aspect_scores: Annotated[
        bool, Option("--aspect-scores", help="Add each aspect's score, from the text alone.")
    ] = False,
    ratings: NewcomerRatings = None,
    threads: shared.Threads = None,
    cluster: shared.ClusterAddress = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Predict ratings, each with an interval.

    With no FILE, --text, --user, --item, --time and --aspect NAME=VALUE give one row's values.
    For a model of several text columns, repeat --text, as in --text pros=Light --text cons=Loud.
    """
    trained = load_model(model)

    from aftertaste.io import check_destination
    from aftertaste.io.databases.url import is_url, parse_url
    from aftertaste.model.novelty import NoveltyTally

    target = shared.destination(output, output_table)
    # In Python a plain string is a text, so each name says what it is.
    sources = [parse_url(name) if is_url(name) else Path(name) for name in files or ()]
    check_destination(
        target, [*sources, model, *filter(None, [ratings])], reading, if_exists=if_exists
    )
    rows: Any = sources or one_row(reading, trained.schema)
    if not files:
        check_one_person(rows, ratings)
    with at.use_threads(threads):
        batches = trained.predict_batches(
            rows, level, probabilities, aspect_scores, cluster, ratings, **reading if files else {}
        )
        tally = NoveltyTally(trained, reading if files else None)
        batches = map(tally.add, batches)
        if files or output:
            at.write_table(
                batches, target, format="json" if json and not output else None, if_exists=if_exists
            )
        elif json:
            show_json(next(batches).row(0, named=True))
        else:
            _show_answer(next(batches).row(0, named=True), level)
    if files and (news := tally.describe()):
        say(news)
    if target:
        say(f"Wrote {target}.")


def one_row(reading: "at.ReadOptions", schema: "Schema | None" = None) -> dict[str, object]:
    """The row that the column flags spell out when there is no file."""
    given: dict[str, Any] = dict(reading)
    row: dict[str, object] = {
        name: given[name] for name in ("user", "item", "time") if name in given
    }
    texts = given.get("text", [])
    columns = schema.sources.get("text", ()) if schema else ()
    for text in [texts] if isinstance(texts, str) else texts:
        name, equals, value = text.partition("=")
        if not (equals and name in (*columns, "headline", "pros", "cons")):
            name, value = "text", text
        row[name] = f"{row[name]}\n{value}" if name in row else value
    for pair in [*given.get("aspects", ()), *given.get("features", ())]:
        name, equals, value = pair.partition("=")
        if not equals:
            raise OptionError(
                f"With no FILE, give a name and a value, as in aroma=4, not {pair!r}."
            )
        row[name] = value
    if not row or given.keys() & {"table", "query"}:
        raise OptionError('Give a FILE, or values such as --text "Crisp and clean" or --user ana.')
    return row


def check_one_person(row: dict[str, object], ratings: Path | None) -> None:
    if ratings and "user" in row:
        raise OptionError("Give either --user or --ratings, not both.")


def describe_answer(answer: dict[str, Any], level: float) -> str:
    interval = f"{level:.0%} interval {answer['low']:.2f} to {answer['high']:.2f}"
    return f"{answer['prediction']:.2f}  ({interval}; evidence: {answer['evidence']})"


def _show_answer(answer: dict[str, Any], level: float) -> None:
    show(describe_answer(answer, level))
    for name, value in answer.items():
        if name.startswith("p_"):
            show(f"{name.removeprefix('p_'):>10}  {value:4.0%}")
        elif name.startswith("predicted_") and value is not None:
            show(f"{name.removeprefix('predicted_'):>10}  {value:.2f}")
