"""Why an item is on a user's list."""

from collections.abc import Callable

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.wording import counted
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.recommend.recommender import Recommender, UserProfile

_WEIGHTS = {"co-rating": 0.6, "style": 0.25, "maker": 0.15}
_MIN_SIMILARITY = 0.14
_FAVOURITES = 200


def item_similarity(
    recommender: Recommender,
    others: Ints,
    other_embeddings: ItemEmbeddings,
    indices: Ints | None,
    embeddings: ItemEmbeddings,
) -> Floats:
    """Shape (indices, others), up to 1: how far items share their raters, style and maker.

    None stands for every item of the catalog.
    """
    similarities = _WEIGHTS["co-rating"] * recommender.audiences.similarity(indices, others)
    for name in _shared_facts(embeddings):
        codes = embeddings.codes[name][:, None]
        similarities += _WEIGHTS[name] * ((codes == other_embeddings.codes[name]) & (codes >= 0))
    return np.asarray(
        similarities / sum(_WEIGHTS[n] for n in ("co-rating", *_shared_facts(embeddings)))
    )


def _shared_facts(embeddings: ItemEmbeddings) -> list[str]:
    return [name for name in ("style", "maker") if name in embeddings.codes]


def reasons(
    recommender: Recommender,
    profile: UserProfile,
    indices: Ints,
    embeddings: ItemEmbeddings,
    name_of: Callable[[int], str],
) -> list[str]:
    """For each item, the most similar of the user's favourites, or else how others rate it.

    `name_of` takes a position in the user's history.
    """
    liked = _favourites(profile.ratings, recommender.factors.mean)
    nearest = strengths = np.zeros(len(indices), np.intp)
    if len(liked):
        similarities = item_similarity(
            recommender,
            profile.tried[liked],
            profile.tried_embeddings.take(liked),
            indices,
            embeddings,
        )
        # Among items that are much alike, the one that they rated higher is the better reason.
        nearest = (similarities * np.linspace(1, 0.85, len(liked))).argmax(axis=1)
        strengths, nearest = similarities[np.arange(len(indices)), nearest], liked[nearest]
    texts = []
    for row, (index, source) in enumerate(zip(indices.tolist(), nearest.tolist(), strict=True)):
        if strengths[row] >= _MIN_SIMILARITY:
            same = [
                name
                for name in _shared_facts(embeddings)
                if embeddings.codes[name][row] == profile.tried_embeddings.codes[name][source] >= 0
            ]
            link = f"same {' and '.join(same)}" if same else "tried by the same people"
            texts.append(
                f"because you rated {name_of(source)} at {profile.ratings[source]:.3g} ({link})"
            )
        elif index >= 0 and np.isinf(recommender.als.liked_from):
            texts.append(f"chosen {counted(int(recommender.catalog.counts[index]), 'time')}")
        elif index >= 0:
            standing = (
                "above" if embeddings.predictions[row] >= recommender.factors.mean else "below"
            )
            count = counted(int(recommender.catalog.counts[index]), "rating")
            texts.append(f"{standing} average, from {count}")
        else:
            texts.append("judged by its facts alone")
    return texts


def _favourites(ratings: Floats, global_mean: float) -> Ints:
    """Best first. Someone who has rated only what they disliked has none."""
    (rated,) = np.nonzero(~np.isnan(ratings))
    own = ratings[rated]
    bar = min((own.sum() + global_mean) / (len(own) + 1), max(own.max(initial=0), global_mean))
    order = np.argsort(-own, kind="stable")[:_FAVOURITES]
    return rated[order[own[order] >= bar]]
