"""What a model keeps in order to recommend, and how it scores items for one person."""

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
_POPULARITY_PULL = 0.2
_STYLE_PULL = 1.0
_CAUTION = 1.0
"""Ranking by rating takes off this many standard deviations of the doubt about an item."""


class UserProfile(NamedTuple):
    user: int
    """Negative for someone who is not in the model."""
    taste: UserEmbedding
    tried: Ints
    """Places in the catalogue, negative for items that it lacks."""
    ratings: Floats
    """NaN for an item that was tried and not rated."""
    shelf: ItemEmbeddings


@dataclass(frozen=True, eq=False)
class AspectShift(State, tag="aspect_shift"):
    """An aspect, as a multiple of the overall rating plus what users and items add to that."""

    slope: float
    rest: FittedOffsets

    @classmethod
    def fit(cls, features: Dataset, ratings: Floats, aspect: str) -> "AspectShift":
        rows = features.notnull(aspect)
        overall, values = ratings[rows], features.numbers(aspect)[rows]
        slope = float(np.mean((overall - overall.mean()) * values) / (overall.var() or 1))
        rest = Offsets(shrinkage=_ASPECT_SHRINKAGE).fit(
            features.take(rows), values - slope * overall
        )
        return cls(slope, rest)

    def apply(self, overall: Floats, features: Dataset) -> Floats:
        return self.slope * overall + self.rest.predict(features)


@dataclass(frozen=True, eq=False)
class Recommender(State, tag="recommender"):
    catalogue: Catalog
    factors: FittedBPMF
    picks: ImplicitALS
    histories: Histories
    aspects: dict[str, AspectShift]

    def __post_init__(self) -> None:
        self.require(len(self.picks.vectors) == len(self.catalogue.counts), "picks for each item")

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
            aspects={n: replace(a, rest=a.rest.without_users()) for n, a in self.aspects.items()},
        )

    @cached_property
    def shelf(self) -> ItemEmbeddings:
        return ItemEmbeddings.of(self.factors, self.catalogue.features)

    @cached_property
    def neighbors(self) -> FittedNeighbors:
        users, items, lists = self.histories.users, self.histories.items, self.histories.by_user
        labels = {
            "user": Labels(users.names, lists.owners.astype(np.int32)),
            "item": Labels(items.names, lists.others.astype(np.int32)),
        }
        pairs = Dataset(len(lists.others), self.catalogue.schema, labels)
        return UserNeighbors().fit(pairs, lists.ratings.astype(np.float64))

    def member(self, user: int) -> UserProfile:
        """A user of the model, or a stranger if `user` is negative."""
        tried, ratings = self.histories.of_user(user) if user >= 0 else np.zeros((2, 0))
        tried = tried.astype(np.intp)
        return UserProfile(
            user, UserEmbedding.of_user(self.factors, user), tried, ratings, self.shelf.take(tried)
        )

    def newcomer(self, items: Dataset, places: Ints, ratings: Floats) -> UserProfile:
        shelf, (rated,) = ItemEmbeddings.of(self.factors, items), np.nonzero(~np.isnan(ratings))
        taste = UserEmbedding.of_ratings(self.factors, shelf.take(rated), ratings[rated])
        return UserProfile(-1, taste, places, ratings, shelf)

    def best(
        self, person: UserProfile, n: int, allowed: Mask, rank_by: RankBy, aspect: str | None = None
    ) -> Ints:
        """The places of the best `n` allowed items that the person has not tried, in order."""
        if rank_by == "pick":
            scores = self.chances(person)
        else:
            scores = self._of_aspect(person.taste.predict(self.shelf), slice(None), aspect)
            scores -= self._margins
        scores[person.tried[person.tried >= 0]] = -np.inf
        if not allowed.all():
            scores[~allowed] = -np.inf
        if rank_by == "rating":
            return top_k(scores, n)
        # Liking can only lower a chance, and seldom by enough to matter beyond this shortlist.
        places = top_k(scores, 20 * n + 200)
        predictions = self._of_aspect(person.taste.predict(self.shelf.take(places)), places, aspect)
        return places[top_k(scores[places] * self.liking(predictions), n)]

    def chances(self, person: UserProfile) -> Floats:
        """How likely the person is to try each item, up to a factor."""
        known = person.tried >= 0
        own = self.picks.person(person.tried[known], person.ratings[known])
        chances: Floats = self.picks.vectors @ own
        np.maximum(chances, 0, out=chances)
        # Where who rated what is silent, as for items that the model lacks, go by what is popular:
        # overall, and within the styles that they liked.
        pulls = np.full(len(self._style_shares), _POPULARITY_PULL * max(len(known), 1), np.float32)
        if "style" not in self.shelf.codes:
            return chances + self._popularity * float(pulls[0])
        styles = person.shelf.codes["style"][person.ratings >= self.picks.liked_from]
        pulls += (
            _STYLE_PULL * np.bincount(styles[styles >= 0], None, len(pulls)) / self._style_shares
        )
        return chances + self._popularity * pulls.take(self.shelf.codes["style"])

    def liking(self, predictions: Floats) -> Floats:
        """Rises from 0 to 1 with the chance of a rating at or above the median."""
        noise = float(np.sqrt(self.factors.user_noise[-1] * self.factors.item_noise[-1])) or 1.0
        deviations = np.clip((self.picks.liked_from - predictions) / noise, -20, 20)
        return np.asarray((1 + np.exp(1.7 * deviations)) ** -_LIKING_POWER)

    def _of_aspect(self, overall: Floats, places: Ints | slice, aspect: str | None) -> Floats:
        """Predictions that rank as the aspect does, still in the overall rating's units."""
        if aspect is None:
            return overall
        slope, rest = self._aspect_terms[aspect]
        return slope * overall + rest[places]

    @cached_property
    def _aspect_terms(self) -> dict[str, tuple[float, Floats]]:
        terms, overall = {}, self.shelf.predictions
        for name, shift in self.aspects.items():
            values = shift.apply(overall, self.catalogue.features)
            unit = float(overall.std() / (values.std() or 1))
            rest = (values - values.mean() - shift.slope * overall) * unit + overall.mean()
            terms[name] = shift.slope * unit, rest.astype(np.float32)
        return terms

    @cached_property
    def _style_shares(self) -> Floats:
        """Of all ratings, with a last for items of no style."""
        count = len(self.factors.coding.labels.get("style", ())) + 1
        styles = self.shelf.codes.get("style", np.full(len(self.catalogue), -1)) % count
        return np.bincount(styles, self._popularity, count) + 0.01

    @cached_property
    def _margins(self) -> Floats:
        return _CAUTION * np.sqrt(self.shelf.doubts)

    @cached_property
    def _popularity(self) -> Floats:
        counts = self.catalogue.counts
        return np.asarray(counts / counts.sum(), np.float32)


def _reusable_factors(predictor: CalibratedModel, histories: Histories) -> FittedBPMF | None:
    for fit in predictor.router.fitted_parts():
        if isinstance(fit, FittedBPMF):
            users, items = fit.coding.labels["user"], fit.coding.labels["item"]
            if (users.names, items.names) == (histories.users.names, histories.items.names):
                return fit
    return None


def top_k(scores: Floats, n: int) -> Ints:
    """The places of the `n` highest finite scores, falling. Ties go to the earlier."""
    if len(scores) > 20 * n:
        # The n-th highest of a sample is a floor under the n-th highest of all.
        sample = scores[:: int(np.sqrt(len(scores) / n))]
        (places,) = np.nonzero(scores >= np.partition(sample, -n)[-n])
    else:
        places = np.arange(len(scores))
    near = scores[places]
    if len(near) > n:
        places = places[near >= np.partition(near, -n)[-n]]
    places = places[np.argsort(-scores[places], kind="stable")[:n]]
    return places[np.isfinite(scores[places])]
