"""What a model keeps in order to recommend: fitted, updated, and stripped of its users."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
from aftertaste.recommend.baseline_lists import Baseline, BaselineLists
from aftertaste.recommend.catalog import Catalog
from aftertaste.recommend.mixture import Mixture
from aftertaste.recommend.ranker import RankBy, Ranker, UserProfile
from aftertaste.recommend.signals import FACTS, Signals
from aftertaste.recommend.similarity import Audiences
from aftertaste.recommend.timeline import Timeline
from aftertaste.recommend.tuning import fit_ranking

__all__ = ["RankBy", "Recommender"]

_SWEEPS = 40
_MIN_RATERS = 3
"""A model without histories keeps no trace of what fewer users than this have in common."""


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

    def best_for_each(
        self, profiles: Sequence[UserProfile], n: int, allowed: Mask, rank_by: RankBy
    ) -> list[Ints]:
        """For each user, the indices of the best `n` allowed items that they have not tried."""
        return self.ranker.best_for_each(profiles, n, allowed, rank_by)

    @cached_property
    def ranker(self) -> Ranker:
        noise = float(np.sqrt(self.factors.user_noise[-1] * self.factors.item_noise[-1])) or 1.0
        return Ranker(
            self.catalog,
            self.embeddings,
            self.signals,
            self.mixture,
            self.aspects,
            self._baseline_lists,
            self.als.liked_from,
            noise,
        )

    @cached_property
    def audiences(self) -> Audiences:
        return Audiences(self.als, self.graph, self.embeddings.design[:, 1:], self.catalog.counts)

    @cached_property
    def signals(self) -> Signals:
        labels = _item_labels(self.factors, self.catalog)
        return Signals(self.als, self.ease, self.graph, self.timeline, self.catalog.counts, labels)

    @cached_property
    def _baseline_lists(self) -> BaselineLists | None:
        return BaselineLists(self.baseline, self.catalog) if self.baseline else None


def _liked_from(ratings: Floats) -> float:
    """Halfway from the last rating under the median to the next, where predictions divide."""
    below = ratings < np.median(ratings)
    return float(
        (ratings[below].max() + ratings[~below].min()) / 2 if below.any() else ratings.min()
    )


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
