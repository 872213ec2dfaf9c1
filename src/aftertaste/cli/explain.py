from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from aftertaste.cli import shared
from aftertaste.cli.predict import NewcomerRatings, check_one_person, describe_answer, one_row
from aftertaste.cli.startup import load_model
from aftertaste.cli.terminal import console, harmless, show, show_json, show_table

if TYPE_CHECKING:
    from aftertaste.model.explain import Explanation

_PART_NAMES = {
    "user": "the user's habit",
    "item": "the item's standing",
    "match": "their taste for it",
    "scale": "the end of the scale",
}


def explain(
    model: shared.ModelFile,
    text: Annotated[str | None, Option(help="A review.")] = None,
    user: Annotated[str | None, Option(help="A user's id.")] = None,
    item: Annotated[str | None, Option(help="An item's id or name.")] = None,
    time: Annotated[str | None, Option(help="A date, such as 2024-05-17.")] = None,
    aspects: Annotated[
        list[str] | None, Option("--aspect", metavar="NAME=VALUE", help="A sub-rating.")
    ] = None,
    features: Annotated[
        list[str] | None, Option("--feature", metavar="NAME=VALUE", help="Any other column.")
    ] = None,
    ratings: NewcomerRatings = None,
    level: shared.Level = 0.9,
    json: shared.Json = False,
) -> None:
    """Show what lifts and sinks one prediction."""
    flags = {"text": text, "user": user, "item": item, "time": time}
    given: Any = {name: value for name, value in flags.items() if value is not None}
    row = one_row(given | {"aspects": aspects or [], "features": features or []})
    check_one_person(row, ratings)
    explanation = load_model(model).explain(row, level=level, ratings=ratings)
    if json:
        show_json(explanation)
    else:
        show_explanation(explanation, level)


def show_explanation(explanation: "Explanation", level: float) -> None:
    show(describe_answer(vars(explanation), level) + "\n")
    if explanation.words:
        _show_coloured(explanation)
    _show_contributions(explanation)
    if explanation.aspects:
        rows = [
            [aspect.name, f"{aspect.prediction:.1f} of {aspect.high:g}", " ".join(aspect.sentences)]
            for aspect in explanation.aspects
        ]
        show_table(["Aspect", "From the text", "Sentences"], rows)


def _show_coloured(explanation: "Explanation") -> None:
    from rich.text import Text

    text = Text(harmless(explanation.text))
    strongest = max(abs(word.contribution) for word in explanation.words)
    for word in explanation.words:
        if abs(word.contribution) > strongest / 8:
            # Blue and orange stay apart for colour-blind readers.
            colour = "dodger_blue1" if word.contribution > 0 else "dark_orange"
            weight = " bold reverse" if abs(word.contribution) > strongest / 2 else ""
            text.stylize(colour + weight, word.start, word.end)
    console().print(text, end="\n\n")


def _show_contributions(explanation: "Explanation") -> None:
    amounts = [(f'"{phrase.text}"', phrase.contribution) for phrase in explanation.phrases]
    rest = sum(word.contribution for word in explanation.words) - sum(a for _, a in amounts)
    amounts += [(_PART_NAMES.get(name, name), a) for name, a in explanation.parts.items()]
    amounts = [*sorted(amounts, key=lambda pair: -abs(pair[1])), ("other words", rest)]
    rows = [[name, f"{amount:+.2f}"] for name, amount in amounts if round(amount, 2)]
    first, last = f"{explanation.base:.2f}", f"{explanation.prediction:.2f}"
    show_table(["", "Rating"], [["starting from", first], *rows, ["prediction", last]])
