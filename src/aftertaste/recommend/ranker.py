"""How the items of a catalog are scored and ordered for one user."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings, UserEmbedding
from aftertaste.recommend.aspect_shift import AspectShift
from aftertaste.recommend.baseline_lists import BaselineLists, ScoreTable
from aftertaste.recommend.catalog import Catalog
from aftertaste.recommend.mixture import Mixture
from aftertaste.recommend.selection import top_k, top_k_each
from aftertaste.recommend.signals import History, Signals, UserBatch

RankBy = Literal["pick", "rating"]

_LIKING_POWER = 0.75
_MARGIN_STDS = 1.0
"""Ranking by rating takes off this many standard deviations of an item's posterior."""


class UserProfile(NamedTuple):
    user: int
    """Negative for someone who is not in the model."""
    embedding: UserEmbedding | ScoreTable
    tried: Ints
    """Indices in the catalog, negative for items that it lacks."""
    ratings: Floats
    """NaN for an item that was tried and not rated."""
    tried_embeddings: ItemEmbeddings
    ticks: Ints
    """When each item was tried, on the model's timeline."""

    @property
    def history(self) -> History:
        return History(self.tried, self.ratings, self.ticks, self.tried_embeddings.codes)


@dataclass(frozen=True, eq=False)
class Ranker:
    catalog: Catalog
    embeddings: ItemEmbeddings
    signals: Signals
    mixture: Mixture
    aspects: dict[str, AspectShift]
    baseline_lists: BaselineLists | None
    liked_from: float
    noise: float
    """The standard deviation of a rating about its prediction."""

    def best(
        self,
        profile: UserProfile,
        n: int,
        allowed: Mask,
        rank_by: RankBy,
        aspect: str | None = None,
    ) -> Ints:
        """The indices of the best `n` allowed items that the user has not tried, in order."""
        return self.best_for_each([profile], n, allowed, rank_by, aspect)[0]

    def best_for_each(
        self,
        profiles: Sequence[UserProfile],
        n: int,
        allowed: Mask,
        rank_by: RankBy,
        aspect: str | None = None,
    ) -> list[Ints]:
        """`best` for many users, in batches."""
        order, size = (
            self._picks if rank_by == "pick" else self._best_rated,
            self.signals.batch_size,
        )
        batches = (profiles[start : start + size] for start in range(0, len(profiles), size))
        return [listed for batch in batches for listed in order(batch, n, allowed, aspect)]

    def chances(self, profile: UserProfile) -> Floats:
        """How likely the user is to try each item, up to a factor."""
        if isinstance(profile.embedding, ScoreTable):
            return profile.embedding.chances
        everything = np.arange(len(self.catalog))[None]
        return np.asarray(self._chances(self.signals.batch([profile.history]), everything)[0])

    def contributions(self, profile: UserProfile, indices: Ints) -> Floats:
        """How much each item that the user tried adds to their chance of trying each of these.

        Parameters
        ----------
        profile
        indices
            Items of the catalog. A negative one, which it lacks, gets zeros.

        Returns
        -------
        Floats
            Shape (indices, profile.tried): shares of the sum of signals that `pick` ranks by. What
            a row lacks of 1 is the item's popularity. A share is negative where the tried item
            speaks against. An item that they disliked can have a share too, since it says what they
            try. Lists of offsets or of user neighbours have no such terms, and give zeros.
        """
        items, rows = np.unique(indices, return_inverse=True)
        shares, known = np.zeros((len(items), len(profile.tried))), items >= 0
        if self.baseline_lists:
            terms = self.baseline_lists.by_source(profile.tried, profile.ratings, items[known])
            shares[known] = terms / self.chances(profile)[items[known], None]
        elif known.any():
            batch = self.signals.batch([profile.history])
            features = self.signals.features(batch, items[None, known])
            weights = self.mixture.weights(features)[:, 0]
            terms = np.einsum(
                "si,sit->it", weights, self.signals.by_source(profile.history, items[known])
            )
            shares[known] = terms / (weights * features.signals[:, 0]).sum(axis=0)[:, None]
        return shares[rows]

    def liking(self, predictions: Floats) -> Floats:
        """Rises from 0 to 1 with the chance of a rating at or above the median."""
        deviations = np.clip((self.liked_from - predictions) / self.noise, -20, 20)
        return np.asarray((1 + np.exp(1.7 * deviations)) ** -_LIKING_POWER)

    def _chances(self, batch: UserBatch, candidates: Ints) -> Floats:
        features = self.signals.features(batch, candidates)
        chances = self.mixture.chances(features)
        # Tuning met nobody who had tried none of the catalog, so its gates say nothing of them.
        if (is_cold := np.bincount(batch.users, minlength=len(chances)) == 0).any():
            chances[is_cold] = Mixture.plain(self.mixture.scales).chances(features)[is_cold]
        return chances

    def _picks(
        self, profiles: Sequence[UserProfile], n: int, allowed: Mask, aspect: str | None
    ) -> list[Ints]:
        size = self.mixture.shortlist(n)
        if self.baseline_lists:
            totals = np.array([self.chances(profile) for profile in profiles])
            candidates = top_k_each(_untried(totals, profiles, allowed), size)
            chances = np.take_along_axis(totals, candidates, axis=1)
        else:
            batch = self.signals.batch([profile.history for profile in profiles])
            totals = self.signals.total(batch, self.mixture.scales)
            candidates = top_k_each(_untried(totals, profiles, allowed), size)
            chances = self._chances(batch, candidates)
        predictions = [
            profile.embedding.predict(self.embeddings.take(own))
            for profile, own in zip(profiles, candidates, strict=True)
        ]
        chances *= self.liking(self._of_aspect(np.array(predictions), candidates, aspect))
        chances[candidates < 0] = -np.inf
        return [own[top_k(scores, n)] for own, scores in zip(candidates, chances, strict=True)]

    def _best_rated(
        self, profiles: Sequence[UserProfile], n: int, allowed: Mask, aspect: str | None
    ) -> list[Ints]:
        predictions = np.array([profile.embedding.predict(self.embeddings) for profile in profiles])
        scores = self._of_aspect(predictions, slice(None), aspect)
        if not self.baseline_lists:
            scores -= self._margins
        return [top_k(own, n) for own in _untried(scores, profiles, allowed)]

    def _of_aspect(self, overall: Floats, indices: Ints | slice, aspect: str | None) -> Floats:
        """Predictions that rank as the aspect does, still in the overall rating's units."""
        if aspect is None:
            return overall
        slope, rest = self._aspect_terms[aspect]
        return slope * overall + rest[indices]

    @cached_property
    def _aspect_terms(self) -> dict[str, tuple[float, Floats]]:
        terms, overall = {}, self.embeddings.predictions
        for name, shift in self.aspects.items():
            values = shift.apply(overall, self.catalog.features)
            unit = float(overall.std() / (values.std() or 1))
            rest = (values - values.mean() - shift.slope * overall) * unit + overall.mean()
            terms[name] = shift.slope * unit, rest.astype(np.float32)
        return terms

    @cached_property
    def _margins(self) -> Floats:
        return _MARGIN_STDS * np.sqrt(self.embeddings.variances)


def _untried(scores: Floats, profiles: Sequence[UserProfile], allowed: Mask) -> Floats:
    """Bar, in place, what each user has tried and what is not allowed."""
    for own, profile in zip(scores, profiles, strict=True):
        own[profile.tried[profile.tried >= 0]] = -np.inf
    if not allowed.all():
        scores[:, ~allowed] = -np.inf
    return scores
