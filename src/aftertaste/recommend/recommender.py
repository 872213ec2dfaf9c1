"""What a model keeps in order to recommend, and how it scores items for one user."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import task
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Labels, padded
from aftertaste.features.interactions import Histories, latest_rows
from aftertaste.features.item_facts import ItemFacts
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.collaborative.bpmf import BPMF, FittedBPMF
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings, UserEmbedding
from aftertaste.learners.collaborative.ease import HeadEASE
from aftertaste.learners.collaborative.implicit_als import ImplicitALS
from aftertaste.learners.collaborative.item_graph import ItemGraph
from aftertaste.learners.collaborative.neighbors import FittedNeighbors, UserNeighbors
from aftertaste.recommend.aspect_shift import AspectShift
from aftertaste.recommend.baseline_lists import Baseline, BaselineLists, ScoreTable
from aftertaste.recommend.catalog import Catalog
from aftertaste.recommend.mixture import Mixture
from aftertaste.recommend.selection import top_k, top_k_each
from aftertaste.recommend.signals import FACTS, History, Signals, UserBatch
from aftertaste.recommend.similarity import Audiences
from aftertaste.recommend.timeline import Timeline
from aftertaste.recommend.tuning import fit_ranking

RankBy = Literal["pick", "rating"]

_SWEEPS = 40
_LIKING_POWER = 0.75
_MIN_RATERS = 3
"""A model without histories keeps no trace of what fewer users than this have in common."""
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
class Recommender(State, tag="recommender"):
    catalog: Catalog
    factors: FittedBPMF
    als: ImplicitALS
    histories: Histories
    aspects: dict[str, AspectShift]
    ease: HeadEASE
    graph: ItemGraph
    timeline: Timeline
    mixture: Mixture
    baseline: Baseline | None = None
    """Offsets or neighbours, where the lists are theirs alone."""

    def __post_init__(self) -> None:
        sizes = {len(self.als.vectors), len(self.graph.neighbors), len(self.timeline.trend)}
        self.require(sizes == {len(self.catalog)}, "signals for each item")
        self.require((self.ease.items < len(self.catalog)).all(), "known items")
        self.require(self.timeline.ticks.shape == self.histories.rated.shape, "each rating's time")
        if isinstance(self.baseline, FittedNeighbors):
            theirs, ours = self.baseline.histories, self.histories
            shapes = {(len(each.users), len(each.items)) for each in (theirs, ours)}
            self.require(len(shapes) == 1, "neighbours among its own users and items")

    @staticmethod
    def suits(predictor: CalibratedModel, features: Dataset) -> bool:
        uses_history = any(Evidence.HISTORY in kind for kind in predictor.router.own_kinds)
        return uses_history and features.any_present("item")

    @classmethod
    def fit(
        cls, predictor: CalibratedModel | None, features: Dataset, ratings: Floats, seed: int
    ) -> "Recommender":
        """Learn what to list from who rated what.

        Parameters
        ----------
        predictor
            It has learned from the same rows, and lends what it can. None if they have no ratings.
        features
        ratings
            One for each row. With no `predictor`, all are NaN, and whatever was tried is liked.
        seed
        """
        with task("Preparing recommendations"):
            rows, items = latest_rows(features), features.labels("item").learned[1]
            histories, counts = (
                Histories.of(features, ratings, rows),
                np.bincount(items[items >= 0]),
            )
            facts = predictor.known.items if predictor else ItemFacts.of(features)
            catalog = Catalog(facts, features.schema, counts)
            factors = (predictor and _reusable_factors(predictor, histories)) or BPMF(
                sweeps=_SWEEPS if predictor else 2, seed=seed
            ).fit(features, np.nan_to_num(ratings))
            timeline = Timeline.of(features.numbers("time")[rows], histories.rated, len(counts))
            liked_from = _liked_from(ratings) if predictor else -np.inf
            labels = _item_labels(factors, catalog)
            als, ease, graph, mixture = fit_ranking(histories, timeline, labels, liked_from, seed)
            aspects = {
                aspect: AspectShift.fit(features, ratings, aspect)
                for aspect in features.schema.aspects
                if predictor and features.any_present(aspect)
            }
            baseline = _baseline(predictor) if predictor else None
            return cls(
                catalog, factors, als, histories, aspects, ease, graph, timeline, mixture, baseline
            )

    def updated(
        self, predictor: CalibratedModel, features: Dataset, ratings: Floats
    ) -> "Recommender":
        """With these ratings too, which `predictor` has learned already.

        The signals are refitted to the histories. What tuning chose, and the mixture, stay.
        """
        histories, sources = self.histories.updated(features, ratings)
        items, count = histories.items.encode(features.labels("item")), len(histories.items)
        counts = padded(self.catalog.counts, count) + np.bincount(items[items >= 0], None, count)
        timeline = self.timeline.updated(features.numbers("time"), sources, histories.rated, count)
        by_user, learned = histories.by_user, int(self.catalog.counts.sum())
        return replace(
            self,
            catalog=Catalog(predictor.known.items, self.catalog.schema, counts),
            factors=_reusable_factors(predictor, histories)
            or self.factors.updated(features, ratings, learned),
            als=replace(self.als, vectors=padded(self.als.vectors, count)).refit(by_user),
            histories=histories,
            aspects={
                name: shift.updated(features, ratings, name, self.histories)
                for name, shift in self.aspects.items()
            },
            ease=HeadEASE.fit(by_user, count),
            graph=ItemGraph.fit(by_user, timeline.ticks, count),
            timeline=timeline,
            baseline=self.baseline and _baseline(predictor),
        )

    def without_users(self, predictor: CalibratedModel) -> "Recommender":
        """`predictor` has lost its users already."""
        histories, by_user, count = (
            self.histories.emptied(),
            self.histories.by_user,
            len(self.catalog),
        )
        raters = np.bincount(by_user.columns, minlength=count)
        # A model that has no histories already has no more to hide, and nothing to link anew from.
        is_rare = (raters if raters.any() else self.catalog.counts) < _MIN_RATERS
        graph = self.graph
        if raters.any() and graph.neighbors.size:
            graph = ItemGraph.fit(by_user, self.timeline.ticks, count, _MIN_RATERS)
        return replace(
            self,
            factors=_reusable_factors(predictor, histories) or self.factors.without_users(),
            histories=histories,
            als=self.als.without_items(is_rare),
            graph=graph,
            timeline=self.timeline.without_users(is_rare),
            baseline=self.baseline and _baseline(predictor),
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
        own = self.histories.entries(user) if user >= 0 else slice(0)
        tried, ratings = self.histories.rated[own].astype(np.intp), self.histories.ratings[own]
        embedding = (
            self._baseline_lists.scores(user, tried, ratings)
            if self._baseline_lists
            else UserEmbedding.of_user(self.factors, user)
        )
        embeddings = self.embeddings.take(tried)
        return UserProfile(user, embedding, tried, ratings, embeddings, self.timeline.ticks[own])

    def new_user(
        self, items: Dataset, indices: Ints, ratings: Floats, days: Floats | None = None
    ) -> UserProfile:
        """Someone whom training did not meet.

        Parameters
        ----------
        items
            What they tried, with no user and no time.
        indices
            Each item's index in the catalog, or a negative number.
        ratings
            On the model's scale, or NaN.
        days
            When they tried each, since 1970, or NaN. By default, now.
        """
        embeddings = ItemEmbeddings.of(self.factors, items)
        (rated,) = np.nonzero(~np.isnan(ratings))
        embedding = (
            self._baseline_lists.scores(-1, indices, ratings)
            if self._baseline_lists
            else UserEmbedding.fold_in(self.factors, embeddings.take(rated), ratings[rated])
        )
        ticks = self.timeline.ticks_of(np.full(len(indices), np.nan) if days is None else days)
        return UserProfile(-1, embedding, indices, ratings, embeddings, ticks)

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
        if self._baseline_lists:
            terms = self._baseline_lists.by_source(profile.tried, profile.ratings, items[known])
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
        noise = float(np.sqrt(self.factors.user_noise[-1] * self.factors.item_noise[-1])) or 1.0
        deviations = np.clip((self.als.liked_from - predictions) / noise, -20, 20)
        return np.asarray((1 + np.exp(1.7 * deviations)) ** -_LIKING_POWER)

    @cached_property
    def audiences(self) -> Audiences:
        return Audiences(self.als, self.graph, self.embeddings.design[:, 1:], self.catalog.counts)

    @cached_property
    def signals(self) -> Signals:
        labels = _item_labels(self.factors, self.catalog)
        return Signals(self.als, self.ease, self.graph, self.timeline, self.catalog.counts, labels)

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
        if self._baseline_lists:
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
        if not self._baseline_lists:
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

    @cached_property
    def _baseline_lists(self) -> BaselineLists | None:
        return BaselineLists(self.baseline, self.catalog) if self.baseline else None


def _liked_from(ratings: Floats) -> float:
    """Halfway from the last rating under the median to the next, where predictions divide."""
    below = ratings < np.median(ratings)
    return float(
        (ratings[below].max() + ratings[~below].min()) / 2 if below.any() else ratings.min()
    )


def _untried(scores: Floats, profiles: Sequence[UserProfile], allowed: Mask) -> Floats:
    """Bar, in place, what each user has tried and what is not allowed."""
    for own, profile in zip(scores, profiles, strict=True):
        own[profile.tried[profile.tried >= 0]] = -np.inf
    if not allowed.all():
        scores[:, ~allowed] = -np.inf
    return scores


def _item_labels(factors: FittedBPMF, catalog: Catalog) -> dict[str, Labels]:
    """Numbered as in `ItemEmbeddings.codes`, so that items outside the catalog compare."""
    indexes = {n: factors.encoder.labels[n] for n in FACTS if n in factors.encoder.label_facts}
    return {
        name: Labels(index.names, index.encode(catalog.features.labels(name)).astype(np.intp))
        for name, index in indexes.items()
    }


def _baseline(predictor: CalibratedModel) -> Baseline | None:
    return next((f for f in predictor.router.fitted_parts() if isinstance(f, Baseline)), None)


def _reusable_factors(predictor: CalibratedModel, histories: Histories) -> FittedBPMF | None:
    for fit in predictor.router.fitted_parts():
        if isinstance(fit, FittedBPMF):
            users, items = fit.encoder.labels["user"], fit.encoder.labels["item"]
            if (users.names, items.names) == (histories.users.names, histories.items.names):
                return fit
    return None
