"""Why an item is on a person's list."""

from collections.abc import Callable

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.learners.factors.tastes import Shelf
from aftertaste.model.recommending.recommender import Person, Recommender
from aftertaste.reviews.account import counted

_SHARES = {"public": 0.6, "style": 0.25, "maker": 0.15}
_LEAST_LIKENESS = 0.14
_FAVOURITES = 200


def likeness(
    recommender: Recommender, places: Ints, shelf: Shelf, others: Ints, other_shelf: Shelf
) -> Floats:
    """Shape (places, others), up to 1: how far items share their public, style and maker."""
    directions = recommender.picks.directions
    ours, theirs = (directions[each] * (each >= 0)[:, None] for each in (places, others))
    alike = _SHARES["public"] * (ours @ theirs.T)
    facts = [name for name in ("style", "maker") if name in shelf.codes]
    for name in facts:
        codes = shelf.codes[name][:, None]
        alike += _SHARES[name] * ((codes == other_shelf.codes[name]) & (codes >= 0))
    return np.asarray(alike / sum(_SHARES[name] for name in ("public", *facts)))


def reasons(
    recommender: Recommender,
    person: Person,
    places: Ints,
    shelf: Shelf,
    name_of: Callable[[int], str],
) -> list[str]:
    """For each item, the likest of the person's favourites, or else what others make of it.

    `name_of` takes a position in the person's history.
    """
    liked = _favourites(person.ratings, recommender.factors.mean)
    nearest = strengths = np.zeros(len(places), np.intp)
    if len(liked):
        alike = likeness(recommender, places, shelf, person.tried[liked], person.shelf.take(liked))
        # Among items that are much alike, the one that they rated higher is the better reason.
        nearest = (alike * np.linspace(1, 0.85, len(liked))).argmax(axis=1)
        strengths, nearest = alike[np.arange(len(places)), nearest], liked[nearest]
    counts, above = recommender.catalogue.counts, shelf.predictions >= recommender.factors.mean
    texts = []
    for place, source, strength, is_good in zip(
        places.tolist(), nearest.tolist(), strengths.tolist(), above.tolist(), strict=True
    ):
        if strength >= _LEAST_LIKENESS:
            texts.append(f"because you rated {name_of(source)} {person.ratings[source]:.3g}")
        elif place >= 0:
            standing = "above" if is_good else "below"
            texts.append(f"{standing} average, from {counted(int(counts[place]), 'rating')}")
        else:
            texts.append("judged by its facts alone")
    return texts


def _favourites(ratings: Floats, everyones_mean: float) -> Ints:
    """Best first. Someone who has rated only what they disliked has none."""
    (rated,) = np.nonzero(~np.isnan(ratings))
    own = ratings[rated]
    bar = min(
        (own.sum() + everyones_mean) / (len(own) + 1), max(own.max(initial=0), everyones_mean)
    )
    order = np.argsort(-own, kind="stable")[:_FAVOURITES]
    return rated[order[own[order] >= bar]]
