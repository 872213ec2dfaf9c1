"""What a model keeps in order to recommend, and how it scores items for one user."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import task
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Labels
from aftertaste.features.interactions import Histories
from aftertaste.learners.baselines import FittedOffsets, Offsets
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.collaborative.bpmf import BPMF, FittedBPMF
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings, UserEmbedding
from aftertaste.learners.collaborative.implicit_als import ImplicitALS
from aftertaste.learners.collaborative.neighbors import FittedNeighbors, UserNeighbors
from aftertaste.recommend.catalog import Catalog

RankBy = Literal["pick", "rating"]

_SWEEPS = 40
_ASPECT_SHRINKAGE = 10.0
_LIKING_POWER = 0.75
_POPULARITY_WEIGHT = 0.2
_STYLE_WEIGHT = 1.0
_MARGIN_STDS = 1.0
"""Ranking by rating takes off this many standard deviations of an item's posterior."""


class UserProfile(NamedTuple):
    user: int
    """Negative for someone who is not in the model."""
    embedding: UserEmbedding
    tried: Ints
    """Indices in the catalog, negative for items that it lacks."""
    ratings: Floats
    """NaN for an item that was tried and not rated."""
    tried_embeddings: ItemEmbeddings


@dataclass(frozen=True, eq=False)
class AspectShift(State, tag="aspect_shift"):
    """An aspect, as a multiple of the overall rating plus what users and items add to that."""

    slope: float
    offsets: FittedOffsets

    @classmethod
    def fit(cls, features: Dataset, ratings: Floats, aspect: str) -> "AspectShift":
        rows = features.notnull(aspect)
        overall, values = ratings[rows], features.numbers(aspect)[rows]
        slope = float(np.mean((overall - overall.mean()) * values) / (overall.var() or 1))
        offsets = Offsets(shrinkage=_ASPECT_SHRINKAGE).fit(
            features.take(rows), values - slope * overall
        )
        return cls(slope, offsets)

    def apply(self, overall: Floats, features: Dataset) -> Floats:
        return self.slope * overall + self.offsets.predict(features)


@dataclass(frozen=True, eq=False)
class Recommender(State, tag="recommender"):
    catalog: Catalog
    factors: FittedBPMF
    als: ImplicitALS
    histories: Histories
    aspects: dict[str, AspectShift]

    def __post_init__(self) -> None:
        self.require(
            len(self.als.vectors) == len(self.catalog.counts), "an ALS vector for each item"
        )

    @staticmethod
    def suits(predictor: CalibratedModel, features: Dataset) -> bool:
        uses_history = any(Evidence.HISTORY in kind for kind in predictor.router.own_kinds)
        return uses_history and features.any_present("item")

    @classmethod
    def fit(
        cls, predictor: CalibratedModel, features: Dataset, ratings: Floats, seed: int
    ) -> "Recommender":
        """`predictor` has learned from the same rows, and lends what it can."""
        with task("Preparing recommendations"):
            histories, items = Histories.of(features, ratings), features.labels("item").learned[1]
            counts = np.bincount(items[items >= 0])
            factors = _reusable_factors(predictor, histories) or BPMF(
                sweeps=_SWEEPS, seed=seed
            ).fit(features, ratings)
            return cls(
                Catalog(predictor.known.items, features.schema, counts),
                factors,
                ImplicitALS.fit(histories.by_user, len(counts), float(np.median(ratings)), seed),
                histories,
                {
                    aspect: AspectShift.fit(features, ratings, aspect)
                    for aspect in features.schema.aspects
                    if features.any_present(aspect)
                },
            )

    def without_users(self, predictor: CalibratedModel) -> "Recommender":
        """`predictor` has lost its users already."""
        histories = self.histories.emptied()
        return replace(
            self,
            factors=_reusable_factors(predictor, histories) or self.factors.without_users(),
            histories=histories,
            aspects={
                n: replace(a, offsets=a.offsets.without_users()) for n, a in self.aspects.items()
            },
        )

    @cached_property
    def embeddings(self) -> ItemEmbeddings:
        return ItemEmbeddings.of(self.factors, self.catalog.features)

    @cached_property
    def neighbors(self) -> FittedNeighbors:
        users, items, by_user = self.histories.users, self.histories.items, self.histories.by_user
        labels = {
            "user": Labels(users.names, by_user.entry_rows().astype(np.int32)),
            "item": Labels(items.names, by_user.columns.astype(np.int32)),
        }
        pairs = Dataset(len(by_user.columns), self.catalog.schema, labels)
        return UserNeighbors().fit(pairs, by_user.values.astype(np.float64))

    def known_user(self, user: int) -> UserProfile:
        """A user of the model, or an unknown one if `user` is negative."""
        tried, ratings = self.histories.of_user(user) if user >= 0 else np.zeros((2, 0))
        tried = tried.astype(np.intp)
        return UserProfile(
            user,
            UserEmbedding.of_user(self.factors, user),
            tried,
            ratings,
            self.embeddings.take(tried),
        )

    def new_user(self, items: Dataset, indices: Ints, ratings: Floats) -> UserProfile:
        embeddings, (rated,) = (
            ItemEmbeddings.of(self.factors, items),
            np.nonzero(~np.isnan(ratings)),
        )
        embedding = UserEmbedding.fold_in(self.factors, embeddings.take(rated), ratings[rated])
        return UserProfile(-1, embedding, indices, ratings, embeddings)

    def best(
        self,
        profile: UserProfile,
        n: int,
        allowed: Mask,
        rank_by: RankBy,
        aspect: str | None = None,
    ) -> Ints:
        """The indices of the best `n` allowed items that the user has not tried, in order."""
        if rank_by == "pick":
            scores = self.chances(profile)
        else:
            scores = self._of_aspect(
                profile.embedding.predict(self.embeddings), slice(None), aspect
            )
            scores -= self._margins
        scores[profile.tried[profile.tried >= 0]] = -np.inf
        if not allowed.all():
            scores[~allowed] = -np.inf
        if rank_by == "rating":
            return top_k(scores, n)
        # Liking can only lower a chance, and seldom by enough to matter beyond this shortlist.
        indices = top_k(scores, 20 * n + 200)
        predictions = self._of_aspect(
            profile.embedding.predict(self.embeddings.take(indices)), indices, aspect
        )
        return indices[top_k(scores[indices] * self.liking(predictions), n)]

    def chances(self, profile: UserProfile) -> Floats:
        """How likely the user is to try each item, up to a factor."""
        known = profile.tried >= 0
        vector = self.als.fold_in(profile.tried[known], profile.ratings[known])
        chances: Floats = self.als.vectors @ vector
        np.maximum(chances, 0, out=chances)
        # Where who rated what is silent, as for items that the model lacks, go by what is popular:
        # overall, and within the styles that they liked.
        prior_weights = np.full(
            len(self._style_shares), _POPULARITY_WEIGHT * max(len(known), 1), np.float32
        )
        if "style" not in self.embeddings.codes:
            return chances + self._popularity * float(prior_weights[0])
        styles = profile.tried_embeddings.codes["style"][profile.ratings >= self.als.liked_from]
        prior_weights += (
            _STYLE_WEIGHT
            * np.bincount(styles[styles >= 0], None, len(prior_weights))
            / self._style_shares
        )
        return chances + self._popularity * prior_weights.take(self.embeddings.codes["style"])

    def liking(self, predictions: Floats) -> Floats:
        """Rises from 0 to 1 with the chance of a rating at or above the median."""
        noise = float(np.sqrt(self.factors.user_noise[-1] * self.factors.item_noise[-1])) or 1.0
        deviations = np.clip((self.als.liked_from - predictions) / noise, -20, 20)
        return np.asarray((1 + np.exp(1.7 * deviations)) ** -_LIKING_POWER)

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
    def _style_shares(self) -> Floats:
        """Of all ratings, with a last for items of no style."""
        count = len(self.factors.encoder.labels.get("style", ())) + 1
        styles = self.embeddings.codes.get("style", np.full(len(self.catalog), -1)) % count
        return np.bincount(styles, self._popularity, count) + 0.01

    @cached_property
    def _margins(self) -> Floats:
        return _MARGIN_STDS * np.sqrt(self.embeddings.variances)

    @cached_property
    def _popularity(self) -> Floats:
        counts = self.catalog.counts
        return np.asarray(counts / counts.sum(), np.float32)


def _reusable_factors(predictor: CalibratedModel, histories: Histories) -> FittedBPMF | None:
    for fit in predictor.router.fitted_parts():
        if isinstance(fit, FittedBPMF):
            users, items = fit.encoder.labels["user"], fit.encoder.labels["item"]
            if (users.names, items.names) == (histories.users.names, histories.items.names):
                return fit
    return None


def top_k(scores: Floats, n: int) -> Ints:
    """The indices of the `n` highest finite scores, falling. Ties go to the earlier."""
    if len(scores) > 20 * n:
        # The n-th highest of a sample is a floor under the n-th highest of all.
        sample = scores[:: int(np.sqrt(len(scores) / n))]
        (indices,) = np.nonzero(scores >= np.partition(sample, -n)[-n])
    else:
        indices = np.arange(len(scores))
    near = scores[indices]
    if len(near) > n:
        indices = indices[near >= np.partition(near, -n)[-n]]
    indices = indices[np.argsort(-scores[indices], kind="stable")[:n]]
    return indices[np.isfinite(scores[indices])]
