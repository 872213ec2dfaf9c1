from typing import TYPE_CHECKING, Annotated

from typer import Option

import aftertaste as at
from aftertaste._core.wording import counted, points
from aftertaste.cli import shared
from aftertaste.cli.terminal import show, show_json, show_table
from aftertaste.errors import OptionError

if TYPE_CHECKING:
    from aftertaste.recommend.flavour.item_description import ItemDescription
    from aftertaste.recommend.flavour.taste import Taste


@shared.reads_reviews
def describe(
    model: shared.ModelFile,
    item: Annotated[
        str | None,
        Option("--item", metavar="ITEM", help="An item's id or name. With --ratings, its column."),
    ] = None,
    user: Annotated[str | None, Option(metavar="ID", help="A user of the model.")] = None,
    ratings: Annotated[
        str | None, Option(metavar="FILE", help="One person's ratings, such as their own export.")
    ] = None,
    json: shared.Json = False,
    *,
    reading: "at.ReadOptions",
) -> None:
    """Say what an item tastes like, or what a person likes.

    The flags that name columns or a scale apply to --ratings.
    """
    from aftertaste.recommend.flavour.taste import Taste

    if reading and not ratings:
        raise OptionError(f"--{next(iter(reading))} says how to read --ratings.")
    if ratings and item:
        reading, item = {**reading, "item": item}, None
    described = at.load(model).describe(item, user=user, ratings=ratings, reading=reading)
    if json:
        show_json(described)
        return
    if isinstance(described, Taste):
        _show_taste(described)
    else:
        _show_item(described)
    for note in described.notes:
        show(note)


def _show_item(item: "ItemDescription") -> None:
    style, abv = item.facts.get("style"), item.facts.get("abv")
    facts = [style, abv and f"{abv:g}% ABV", counted(item.ratings, "rating")]
    show(f"{item.label} ({', '.join(filter(None, facts))})\n")
    if item.flavours:
        rows = [
            [
                f.word,
                f"{f.mentions} of {item.reviews}",
                f"{f.usual:.1%}",
                "" if f.clear else "not clear",
            ]
            for f in item.flavours
        ]
        show_table(["Known for", "Reviews", "Usual", ""], rows)
    for title, opinions in (("Praised", item.praised), ("Faulted", item.faulted)):
        if opinions:
            show(f"{title}: {', '.join(f'{each.word} ({each.mentions})' for each in opinions)}\n")
    places = [
        [
            each.name,
            f"{points(each.prediction)} of {each.high:g}",
            f"{each.rank:,} of {each.of:,}",
            f"{each.style_rank:,} of {each.style_of:,}" if each.style_rank else None,
        ]
        for each in item.standings
    ]
    if places:
        show_table(["", "Expected", "Rank", "In its style" if style else ""], places)


def _show_taste(taste: "Taste") -> None:
    crowd = "" if taste.crowd_mean is None else f"; the crowd would give {points(taste.crowd_mean)}"
    show(f"{counted(taste.ratings, 'rating')}, with a mean of {points(taste.mean)}{crowd}.\n")
    for title, preferences in (
        ("Likes", taste.likes),
        ("Dislikes", taste.dislikes),
        ("Likes more than the crowd does", taste.above_crowd),
        ("Likes less than the crowd does", taste.below_crowd),
    ):
        rows = [
            [p.name, p.kind, p.items]
            + [
                points(mean)
                for mean in (p.mean, p.others, p.crowd, p.crowd_others)
                if mean is not None
            ]
            for p in preferences
        ]
        if rows:
            headers = [title, "", "Items", "Their mean", "Other items", "Crowd", "Crowd on others"]
            show_table(headers[: len(rows[0])], rows)
