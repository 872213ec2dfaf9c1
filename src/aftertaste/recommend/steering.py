"""Lists that are steered toward flavours, toward one item, or both."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.errors import InputError
from aftertaste.recommend.catalog import Filters
from aftertaste.recommend.flavour.item_description import NO_PROFILES
from aftertaste.recommend.flavour.profiles import FlavourProfiles
from aftertaste.recommend.flavour.search import Wish, Words
from aftertaste.recommend.lookup import Id, find_item
from aftertaste.recommend.reasons import shared_flavours
from aftertaste.recommend.recommender import Recommender
from aftertaste.recommend.selection import top_k

_LIKE_ITEMS, _RERANKED = 200, 100
_LIKENESS_WEIGHT, _FLAVOUR_WEIGHT = 1.5, 3.0
_WISH_WEIGHT_BESIDE_LIKENESS = 0.5
_AUDIENCE_WEIGHT, _FACT_WEIGHTS = 0.6, {"style": 0.25, "maker": 0.15}


@dataclass(frozen=True)
class Steering:
    recommender: Recommender
    profiles: FlavourProfiles | None
    wish: Wish | None
    like: int | None

    @classmethod
    def of(
        cls,
        recommender: Recommender,
        profiles: FlavourProfiles | None,
        like: Id | None,
        more: Words,
        less: Words,
    ) -> "Steering | None":
        """None if nothing was asked for."""
        wish, catalog = None, recommender.catalog
        if more or less:
            if profiles is None:
                raise InputError(NO_PROFILES)
            wish = Wish.of(profiles, more, less, catalog.style_words)
        if like is None:
            return cls(recommender, profiles, wish, None) if wish else None
        return cls(recommender, profiles, wish, find_item(catalog, like))

    def scores(self, allowed: Mask, n: int) -> Floats:
        """How well each item fits, in nats. Minus infinity for one that is out of the question."""
        wish, like = self.wish, self.like
        if wish and wish.styles:
            # "Pinot noir" is one style, and "stout or porter" two.
            each = [
                Filters(word).passed_by(self.recommender.catalog.features) for word in wish.styles
            ]
            allowed = allowed & (
                both if (both := np.all(each, axis=0)).any() else np.any(each, axis=0)
            )
        if like is None:
            assert wish is not None
            scores = wish.scores()
            return scores if allowed.all() else np.where(allowed, scores, np.float32(-np.inf))
        allowed = allowed & wish.steps_from(like) if wish else allowed.copy()
        allowed[like] = False
        similarity = similarity_to(self.recommender, like)
        near = top_k(np.where(allowed, similarity, -np.inf), max(_LIKE_ITEMS, n))
        scores = np.full(len(allowed), -np.inf, np.float32)
        scores[near] = _LIKENESS_WEIGHT * similarity[near] / similarity[near].max(initial=1e-9)
        if wish:
            scores[near] += _FLAVOUR_WEIGHT * wish.likeness(like, near)
            scores[near] += _WISH_WEIGHT_BESIDE_LIKENESS * wish.scores()[near]
        return scores

    def shortlist(self, allowed: Mask, n: int) -> tuple[Ints, Floats]:
        """The best `n` of the whole catalog or more, best first, and how well each fits."""
        scores = self.scores(allowed, n)
        indices = top_k(scores, max(n, _RERANKED))
        fits = scores[indices]
        if self.wish and self.wish.wanted and self.like is None:
            fits[:_RERANKED] += _FLAVOUR_WEIGHT * self.wish.typicality(indices[:_RERANKED])
        order = np.argsort(-fits, kind="stable")
        return indices[order], fits[order]

    def reasons(self, indices: Ints) -> list[str]:
        """For items of the catalog."""
        texts = self.wish.reasons(indices) if self.wish else [""] * len(indices)
        if self.like is None:
            return texts
        like = f"like {self.recommender.catalog.titles[self.like]}"
        shared = (shared_flavours(self.profiles, self.like, at) for at in indices.tolist())
        likeness = [f"{like} ({words})" if words else like for words in shared]
        return ["; ".join(filter(None, pair)) for pair in zip(likeness, texts, strict=True)]


def similarity_to(recommender: Recommender, item: int) -> Floats:
    """For every item of the catalog, up to 1: how far the two share raters, style and maker."""
    similarities = _AUDIENCE_WEIGHT * recommender.audiences.similarity(None, np.array([item]))[:, 0]
    total = _AUDIENCE_WEIGHT
    for name, weight in _FACT_WEIGHTS.items():
        if (codes := recommender.embeddings.codes.get(name)) is not None:
            similarities += weight * ((codes == codes[item]) & (codes >= 0))
            total += weight
    return np.asarray(similarities / total)
