"""Why an item is on a person's list."""

from collections.abc import Callable

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.wording import counted
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.recommend.recommender import Recommender, UserProfile

_SHARES = {"public": 0.6, "style": 0.25, "maker": 0.15}
_LEAST_LIKENESS = 0.14
_FAVOURITES = 200


def item_similarity(
    recommender: Recommender,
    others: Ints,
    other_shelf: ItemEmbeddings,
    places: Ints | None,
    shelf: ItemEmbeddings,
) -> Floats:
    """Shape (places, others), up to 1: how far items share their public, style and maker.

    None stands for every item of the catalogue.
    """
    directions = recommender.picks.directions
    ours = directions if places is None else directions[places] * (places >= 0)[:, None]
    cosines = ours @ (directions[others] * (others >= 0)[:, None]).T
    alike = _SHARES["public"] * np.maximum(cosines, 0) ** 2
    for name in _shared_facts(shelf):
        codes = shelf.codes[name][:, None]
        alike += _SHARES[name] * ((codes == other_shelf.codes[name]) & (codes >= 0))
    return np.asarray(alike / sum(_SHARES[n] for n in ("public", *_shared_facts(shelf))))


def _shared_facts(shelf: ItemEmbeddings) -> list[str]:
    return [name for name in ("style", "maker") if name in shelf.codes]


def reasons(
    recommender: Recommender,
    person: UserProfile,
    places: Ints,
    shelf: ItemEmbeddings,
    name_of: Callable[[int], str],
) -> list[str]:
    """For each item, the likest of the person's favourites, or else what others make of it.

    `name_of` takes a position in the person's history.
    """
    liked = _favourites(person.ratings, recommender.factors.mean)
    nearest = strengths = np.zeros(len(places), np.intp)
    if len(liked):
        alike = item_similarity(
            recommender, person.tried[liked], person.shelf.take(liked), places, shelf
        )
        # Among items that are much alike, the one that they rated higher is the better reason.
        nearest = (alike * np.linspace(1, 0.85, len(liked))).argmax(axis=1)
        strengths, nearest = alike[np.arange(len(places)), nearest], liked[nearest]
    texts = []
    for row, (place, source) in enumerate(zip(places.tolist(), nearest.tolist(), strict=True)):
        if strengths[row] >= _LEAST_LIKENESS:
            same = [
                name
                for name in _shared_facts(shelf)
                if shelf.codes[name][row] == person.shelf.codes[name][source] >= 0
            ]
            link = f"same {' and '.join(same)}" if same else "tried by the same people"
            texts.append(
                f"because you rated {name_of(source)} at {person.ratings[source]:.3g} ({link})"
            )
        elif place >= 0:
            standing = "above" if shelf.predictions[row] >= recommender.factors.mean else "below"
            count = counted(int(recommender.catalogue.counts[place]), "rating")
            texts.append(f"{standing} average, from {count}")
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
