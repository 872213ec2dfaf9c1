"""What one item is like: its flavours, what is praised and faulted, and its standing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aftertaste._core.wording import counted
from aftertaste.recommend.flavour.profiles import FEW_REVIEWS, FlavourProfiles, Tally
from aftertaste.recommend.lookup import labels
from aftertaste.recommend.recommender import Recommender

NO_PROFILES = (
    "This model has no flavour profiles. They come from the text of reviews, so train it again, "
    "with this release, on reviews that have text."
)
_FLAVOURS, _OPINIONS = 10, 5


@dataclass(frozen=True)
class Flavour:
    """`mentions` of the item's reviewers use the word.

    `share` is theirs after shrinking toward the style, and `usual` is that of all reviews. `clear`
    says that chance would seldom give so many.
    """

    word: str
    mentions: int
    share: float
    usual: float
    clear: bool


@dataclass(frozen=True)
class Opinion:
    """How many reviewers use the word in a clause that praises, or in one that faults."""

    word: str
    mentions: int


@dataclass(frozen=True)
class Standing:
    """The rating that a stranger is expected to give, on a scale that ends at `high`.

    `rank` is its place among the `of` items, and `style_rank` among the `style_of` of its style.
    """

    name: str
    prediction: float
    high: float
    rank: int
    of: int
    style_rank: int | None
    style_of: int | None


@dataclass(frozen=True)
class ItemDescription:
    """`facts` are the item's columns in a list. `reviews` counts those that its profile rests on.

    `standings` holds the overall rating, then each sub-rating.
    """

    item: str
    label: str
    facts: dict[str, Any]
    ratings: int
    reviews: int
    flavours: list[Flavour]
    praised: list[Opinion]
    faulted: list[Opinion]
    standings: list[Standing]
    notes: list[str]


def describe_item(
    recommender: Recommender, profiles: FlavourProfiles | None, index: int
) -> ItemDescription:
    catalog, one = recommender.catalog, np.array([index])
    catalog.schema.require_ratings("describe an item")
    facts = catalog.rows(one).row(0, named=True)
    reviews = int(profiles.reviews[index]) if profiles else 0
    flavours = _flavours(profiles, index) if profiles else []
    notes = []
    if profiles is None:
        notes.append(NO_PROFILES)
    elif reviews < FEW_REVIEWS:
        leaning = " and leans on its style" if profiles.styles[index] >= 0 else ""
        notes.append(f"The profile rests on {counted(reviews, 'review')}{leaning}.")
    elif not flavours:
        notes.append("No flavour clearly sets it apart from other items.")
    return ItemDescription(
        facts.pop("item"),
        labels(catalog, one)[0],
        facts,
        int(catalog.counts[index]),
        reviews,
        flavours,
        _opinions(profiles.praise, profiles.words, index) if profiles else [],
        _opinions(profiles.faults, profiles.words, index) if profiles else [],
        _standings(recommender, index),
        notes,
    )


def _flavours(profiles: FlavourProfiles, index: int) -> list[Flavour]:
    (counts,), (shares,) = profiles.counts(np.array([index])), profiles.shares(np.array([index]))
    usual = profiles.usual
    return [
        Flavour(
            profiles.words[at], int(counts[at]), float(shares[at]), float(usual[at]), bool(clear)
        )
        for at, clear in zip(*profiles.distinctive(index, _FLAVOURS), strict=True)
    ]


def _opinions(tally: Tally, words: list[str], index: int) -> list[Opinion]:
    opinions = [Opinion(words[at], int(count)) for at, count in zip(*tally.row(index), strict=True)]
    return sorted(opinions, key=lambda opinion: -opinion.mentions)[:_OPINIONS]


def _standings(recommender: Recommender, index: int) -> list[Standing]:
    catalog, overall = recommender.catalog, recommender.embeddings.predictions
    if catalog.schema.scale is None:
        return []
    columns = [("rating", overall, catalog.schema.scale)]
    for name, shift in recommender.aspects.items():
        columns.append((name, shift.apply(overall, catalog.features), catalog.schema.aspects[name]))
    styles = catalog.facts.labels("style").codes
    peers, has_style = styles == styles[index], styles[index] >= 0
    return [
        Standing(
            name,
            float(np.clip(values[index], scale.low, scale.high)),
            scale.high,
            int((values > values[index]).sum()) + 1,
            len(values),
            int((values[peers] > values[index]).sum()) + 1 if has_style else None,
            int(peers.sum()) if has_style else None,
        )
        for name, values, scale in columns
    ]
