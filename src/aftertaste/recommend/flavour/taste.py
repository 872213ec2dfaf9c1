"""A person's likes and dislikes, as far as their ratings show them.

Each trait splits their rated items in two. It is reported only if its correlation with their
ratings beats the largest of any trait in nearly all shuffles of those ratings (the max-T test of
Westfall and Young, 1993), which allows for trying hundreds of traits that overlap. Ratings
count by rank, or three drain pours under one trait would set a bar that no broad taste could reach.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.wording import counted
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.recommend.flavour.item_description import NO_PROFILES
from aftertaste.recommend.flavour.profiles import MIN_LIFT, FlavourProfiles
from aftertaste.recommend.names.drink_words import GRAPES, REGIONS
from aftertaste.recommend.names.typed import words_of
from aftertaste.recommend.person import Person

_MIN_ITEMS = 3
"""On each side of a trait."""
_MAX_RATINGS, _MAX_TRAITS = 5000, 1000
_SHUFFLES = 1000
_FALSE_ALARMS = 0.025
"""For the likes, and again for the differences from the crowd."""
_MIN_SHARE = 0.1
_FINDINGS_A_KIND = 4
_MOSTLY_KNOWN = 0.75

_Trait = tuple[str, str]


@dataclass(frozen=True)
class Preference:
    """Their `mean` rating of the `items` that have a trait, beside that of their `others`.

    `kind` is flavour, style, maker, grape, region, strength or the name of a feature. Among the
    differences from the crowd, `crowd` and `crowd_others` are what a stranger is expected to give
    the same two groups.
    """

    kind: str
    name: str
    items: int
    mean: float
    others: float
    crowd: float | None = None
    crowd_others: float | None = None


@dataclass(frozen=True)
class Taste:
    """`mean` is that of their `ratings`, and `crowd_mean` a stranger's for the same items.

    That is None unless the model knows most of them, since for the others it would be a guess.
    """

    ratings: int
    mean: float
    crowd_mean: float | None
    likes: list[Preference]
    dislikes: list[Preference]
    above_crowd: list[Preference]
    below_crowd: list[Preference]
    notes: list[str]


def describe_taste(person: Person, profiles: FlavourProfiles | None) -> Taste:
    person.recommender.catalog.schema.require_ratings("describe a taste")
    profile, has_crowd = person.profile, len(person.recommender.histories.users) != 1
    (rows,) = np.nonzero(~np.isnan(profile.ratings))
    if not len(rows):
        raise InputError("There are no ratings to go by.")
    rows = rows[-_MAX_RATINGS:]
    ratings, indices = profile.ratings[rows].astype(np.float64), profile.tried[rows]
    traits = {name: has[rows] for name, has in _fact_traits(person.items)}
    # A person's own notes tell what they wrote when pleased, not what the items are like.
    traits |= _flavour_traits(profiles, indices) if profiles and has_crowd else {}
    names = sorted(traits, key=lambda name: -traits[name].sum())[:_MAX_TRAITS]
    has = np.array([traits[name] for name in names], bool).reshape(-1, len(rows))
    likes, dislikes = _preferences(names, has, ratings, None)

    known = (indices >= 0) & (has_crowd or person.own is not None)
    crowd = profile.tried_embeddings.predictions[rows][known].astype(np.float64)
    above, below = _preferences(names, has[:, known], ratings[known], crowd)
    notes = [NO_PROFILES] if profiles is None else []
    if not (likes or dislikes):
        notes.append(f"No like or dislike is clear from {counted(len(rows), 'rating')}.")
    if known.any() and not (above or below):
        notes.append("No difference from the crowd's taste is clear.")
    expected = float(profile.tried_embeddings.predictions[rows].mean())
    crowd_mean = expected if known.mean() >= _MOSTLY_KNOWN else None
    return Taste(len(rows), float(ratings.mean()), crowd_mean, likes, dislikes, above, below, notes)


def _preferences(
    names: list[_Trait], has: Mask, ratings: Floats, crowd: Floats | None
) -> tuple[list[Preference], list[Preference]]:
    """The traits that raise the ratings, and those that lower them, beyond any `crowd`."""
    sizes = has.sum(axis=1)
    (usable,) = np.nonzero(np.minimum(sizes, len(ratings) - sizes) >= _MIN_ITEMS)
    if not len(usable):
        return [], []
    # A free slope: someone who only spreads the crowd's opinion wider has no taste of their own.
    design = np.column_stack([np.ones(len(ratings)), *([] if crowd is None else [crowd])])
    correlations, bar = _max_t(has[usable], ratings, design)
    found: dict[bool, list[Preference]] = {True: [], False: []}
    for at in np.argsort(-np.abs(correlations))[: np.count_nonzero(np.abs(correlations) > bar)]:
        (kind, name), own = names[usable[at]], has[usable[at]]
        columns = (ratings,) if crowd is None else (ratings, crowd)
        means = [float(column[side].mean()) for column in columns for side in (own, ~own)]
        gap = means[0] - means[1] - (0 if crowd is None else means[2] - means[3])
        listed = found[bool(gap > 0)]
        if gap * correlations[at] > 0 and sum(p.kind == kind for p in listed) < _FINDINGS_A_KIND:
            listed.append(Preference(kind, name, int(own.sum()), *means))
    return found[True], found[False]


def _max_t(has: Mask, ratings: Floats, design: Floats) -> tuple[Floats, float]:
    """Each trait's partial correlation with the ratings, and what chance seldom reaches."""
    residuals = ratings - design @ np.linalg.lstsq(design, ratings)[0]
    columns = np.column_stack([pl.Series(residuals.round(6)).rank().to_numpy(), has.T])
    columns -= design @ np.linalg.lstsq(design, columns)[0]
    lengths = np.linalg.norm(columns, axis=0)
    units = (columns / np.where(lengths > 1e-6, lengths, np.inf)).astype(np.float32)
    shuffled = np.random.default_rng(0).permuted(np.tile(units[:, 0], (_SHUFFLES, 1)), axis=1)
    largest = np.abs(shuffled @ units[:, 1:]).max(axis=1)
    bar = np.quantile(largest, 1 - _FALSE_ALARMS, method="higher")
    return units[:, 0] @ units[:, 1:], float(bar) + 1e-5


def _fact_traits(items: Dataset) -> Iterator[tuple[_Trait, Mask]]:
    rows: defaultdict[_Trait, list[int]] = defaultdict(list)
    for column in ("style", "maker", *items.schema.features):
        for row, label in enumerate(items.labels(column).values()):
            if label:
                rows[column, label].append(row)
            if label and column == "style" and " - " in label:
                rows[column, label.partition(" - ")[0]].append(row)
    names, ids = (items.labels(column).values() for column in ("item_name", "item"))
    for row, (name, item) in enumerate(zip(names, ids, strict=True)):
        words = f" {' '.join(words_of(name or item))} "
        for kind, phrases in (("grape", GRAPES), ("region", REGIONS)):
            for phrase in (phrase for phrase in phrases if f" {phrase} " in words):
                rows[kind, phrase.title()].append(row)
    # Of two traits with the same items, such as a style and its family, the first stays.
    for own, trait in {tuple(own): trait for trait, own in reversed(rows.items())}.items():
        if len(own) >= _MIN_ITEMS:
            yield trait, np.bincount(own, minlength=len(items)) > 0
    if items.any_present("abv"):
        abv = items.numbers("abv")
        low, high = np.nanquantile(abv, [1 / 3, 2 / 3], method="nearest")
        yield ("strength", f"{low:g}% or less"), abv <= low
        yield ("strength", f"{high:g}% or more"), abv >= high


def _flavour_traits(profiles: FlavourProfiles, indices: Ints) -> dict[_Trait, Mask]:
    """An item has the flavours that it is known for. One that the model lacks has none."""
    bars = np.maximum(MIN_LIFT * profiles.usual, _MIN_SHARE)
    has = (profiles.shares(indices.clip(0)) >= bars) & (indices >= 0)[:, None]
    return {
        ("flavour", profiles.words[at]): has[:, at] for at in np.flatnonzero(profiles.is_flavour)
    }
