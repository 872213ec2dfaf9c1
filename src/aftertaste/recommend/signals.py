"""The signs that a user will try an item, for a batch of users at once.

Each signal is at least 0, and is a sum over what the user rated, or else a kind of popularity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.ids import Labels
from aftertaste.learners.collaborative.ease import HeadEASE
from aftertaste.learners.collaborative.implicit_als import ImplicitALS
from aftertaste.learners.collaborative.item_graph import CLOSENESS, WALK, ItemGraph, time_order
from aftertaste.recommend.timeline import ERAS, NOW, Timeline, era_of

FACTS = {"style": 0.01, "maker": 0.0005}
"""What is added to a label's share of all ratings, so that a rare one does not run away."""
LINKS = {
    "walk": WALK,
    "close": CLOSENESS,
    "close to recent": CLOSENESS,
    "close to liked": CLOSENESS,
}
SIGNALS = ("factors", "popularity", "trend", "ease", *FACTS, *LINKS)
CONTEXTS = ("item's ratings", "user's ratings", "user's absence")
"""What a signal's weight may depend on. Each is a logarithm."""
MULTIPLIERS = ("trend over popularity", "era")
"""Logarithms too, of what scales the sum of the signals."""

_FIRST_LINK = len(SIGNALS) - len(LINKS)
_LINK_KINDS = list(LINKS.values())


class History(NamedTuple):
    """What one user has tried."""

    items: Ints
    """Negative for an item that the catalog lacks."""
    ratings: Floats
    ticks: Ints
    codes: dict[str, Ints]
    """Each item's style and maker, where the catalog has those."""


class UserBatch(NamedTuple):
    """An entry is a user with one of the catalog's items that they have tried."""

    sizes: Floats
    vectors: Floats
    head_scores: Floats
    label_weights: dict[str, Floats]
    """Shape (users, labels + 1): how many items of a label they liked, over its share of all."""
    eras: Floats
    absences: Floats
    users: Ints
    items: Ints
    neighbors: Ints
    """Shape (entries, links)."""
    links: Floats
    """Shape (entries, LINKS, links)."""


class Features(NamedTuple):
    """Of each user's candidates. Every array has the shape (its names, users, candidates)."""

    signals: Floats
    contexts: Floats
    multipliers: Floats


@dataclass(frozen=True, eq=False)
class Signals:
    als: ImplicitALS
    ease: HeadEASE
    graph: ItemGraph
    timeline: Timeline
    counts: Ints
    labels: dict[str, Labels]
    """A row for each item, for those of `FACTS` that the catalog has."""

    @property
    def batch_size(self) -> int:
        """So many users' scores for every item stay in the processor's cache."""
        return max(min(500_000 // len(self.counts), 128), 1)

    def batch(self, histories: Sequence[History]) -> UserBatch:
        count, lengths = len(histories), np.array([len(each.items) for each in histories])
        users, sizes = np.repeat(np.arange(count), lengths), np.maximum(lengths, 1)
        items, ratings, ticks = (
            np.concatenate([each[at] for each in histories]) for at in range(3)
        )
        liked, known = self.als.liked(ratings), items >= 0

        order, tie_starts, tie_stops = time_order(users, ticks)
        later, latest = np.empty(len(users)), np.where(lengths, 0, NOW)
        later[order] = np.cumsum(lengths)[users] - (tie_starts + tie_stops + 1) / 2
        latest[users] = ticks[order]
        sources = np.ones((len(users), len(LINKS), 1), np.float32)
        sources[:, 2, 0], sources[:, 3, 0] = 1 / (1 + later / 2), liked

        label_weights: dict[str, Floats] = {}
        for name, shares in self._shares.items():
            codes = np.concatenate([each.codes[name] for each in histories])
            counted = liked & (codes >= 0)
            label_weights[name] = (
                _tally(users[counted], codes[counted], count, len(shares)) / shares
            )
        return UserBatch(
            sizes.astype(np.float32),
            self.als.fold_in_each(users[known], items[known], ratings[known], count),
            np.maximum(self.ease.scores(users, items, count), 0),
            label_weights,
            _tally(users, era_of(ticks), count, ERAS) / sizes[:, None],
            np.log(1.01 - latest / NOW),
            users[known],
            items[known],
            self.graph.neighbors[items[known]],
            self.graph.weights(items[known])[:, _LINK_KINDS] * sources[known],
        )

    def total(self, batch: UserBatch, scales: Floats) -> Floats:
        """Shape (users, items): the sum of the signals, each times its scale."""
        total: Floats = (batch.vectors * scales[0]) @ self.als.vectors.T
        np.maximum(total, 0, out=total)
        sizes = batch.sizes[:, None]
        weights = scales[1] * sizes
        for name, own in batch.label_weights.items():
            weights = weights + (own * scales[SIGNALS.index(name)]).take(
                self.labels[name].codes, axis=1
            )
        total += weights * self._popularity
        total += scales[2] * sizes * self.timeline.trend
        total[:, self.ease.items] += scales[3] * batch.head_scores[:, :-1]
        cells = batch.users[:, None] * total.shape[1] + batch.neighbors
        np.add.at(total.reshape(-1), cells.ravel(), (scales[_FIRST_LINK:] @ batch.links).ravel())
        return total

    def features(self, batch: UserBatch, candidates: Ints) -> Features:
        """`candidates` has a row of distinct items for each user. -1 pads it, and gets nonsense."""
        signals = np.zeros((len(SIGNALS), *candidates.shape), np.float32)
        products = self.als.vectors.take(candidates, axis=0) @ batch.vectors[..., None]
        popularity, trend = self._popularity[candidates], self.timeline.trend[candidates]
        sizes, rows = batch.sizes[:, None], np.arange(len(candidates))[:, None]
        signals[0] = np.maximum(products[..., 0], 0)
        signals[1], signals[2] = sizes * popularity, sizes * trend
        signals[3] = batch.head_scores[rows, self.ease.places(candidates)]
        for name, own in batch.label_weights.items():
            signals[SIGNALS.index(name)] = (
                own[rows, self.labels[name].codes[candidates]] * popularity
            )
        entries, places, weights = self._links_to(batch, candidates)
        cells = batch.users[entries] * candidates.shape[1] + places
        for signal, values in zip(signals[_FIRST_LINK:], weights.T, strict=True):
            np.add.at(signal.reshape(-1), cells, values)

        counts = np.maximum(self.counts[candidates], 1).astype(np.float32)
        contexts = np.empty((len(CONTEXTS), *candidates.shape), np.float32)
        contexts[0], contexts[1], contexts[2] = (
            np.log(counts),
            np.log(sizes),
            batch.absences[:, None],
        )
        # As if one more user, of no particular time, had rated each item.
        era = (self.timeline.era_match(batch.eras, candidates) * counts + 1) / (counts + 1)
        return Features(signals, contexts, np.log([trend / popularity, era]))

    def by_source(self, history: History, items: Ints) -> Floats:
        """Shape (SIGNALS, items, tried): each tried item's terms. `items` are distinct."""
        terms, _ = self.by_entry([history], items[None])
        return terms.transpose(0, 2, 1)

    def by_entry(self, histories: Sequence[History], candidates: Ints) -> tuple[Floats, Features]:
        """Each tried item's terms, and the features that they add up to.

        The terms have the shape (SIGNALS, all that the users tried, that user's candidates).
        """
        batch = self.batch(histories)
        features = self.features(batch, candidates)
        users = np.repeat(np.arange(len(histories)), [len(each.items) for each in histories])
        items, ratings = (np.concatenate([each[at] for each in histories]) for at in range(2))
        (known,), targets = np.nonzero(items >= 0), candidates[users]
        terms = np.zeros((len(SIGNALS), *targets.shape), np.float32)
        bounds = batch.users.searchsorted(np.arange(1, len(histories)))
        for own, listed in zip(np.split(known, bounds), candidates, strict=True):
            terms[0, own] = self.als.contributions(items[own], ratings[own], listed).T
        sources, columns = self.ease.places(items), self.ease.places(targets)
        rows, slots = np.nonzero((sources >= 0)[:, None] & (columns >= 0))
        levels = self.ease.levels[sources[rows], columns[rows, slots]]
        terms[3, rows, slots] = levels * self.ease.steps[sources[rows]]
        # These two count only where their sum is positive.
        terms[[0, 3]] *= features.signals[[0, 3]][:, users] > 0
        for name, shares in self._shares.items():
            codes = self.labels[name].codes[targets]
            own_codes = np.concatenate([each.codes[name] for each in histories])
            same = (codes == own_codes[:, None]) & (codes >= 0) & self.als.liked(ratings)[:, None]
            terms[SIGNALS.index(name)] = same * self._popularity[targets] / shares[codes]
        entries, places, weights = self._links_to(batch, candidates)
        for term, values in zip(terms[_FIRST_LINK:], weights.T, strict=True):
            np.add.at(term.reshape(-1), known[entries] * targets.shape[1] + places, values)
        return terms, features

    def _links_to(self, batch: UserBatch, candidates: Ints) -> tuple[Ints, Ints, Floats]:
        """For each link that ends at a candidate: its entry, the candidate's place, its weights."""
        places = np.zeros((len(candidates), len(self.counts) + 1), np.int32)
        places[np.arange(len(candidates))[:, None], candidates] = 1 + np.arange(candidates.shape[1])
        found = places.take(batch.users[:, None] * places.shape[1] + batch.neighbors)
        entries, links = np.nonzero(found)
        return entries, found[entries, links] - 1, batch.links[entries, :, links]

    @cached_property
    def _popularity(self) -> Floats:
        counts = np.maximum(self.counts, 1)
        return np.asarray(counts / counts.sum(), np.float32)

    @cached_property
    def _shares(self) -> dict[str, Floats]:
        """Of all ratings, for each label and lastly for none."""
        shares = {}
        for name, labels in self.labels.items():
            size = len(labels.names) + 1
            totals = np.bincount(labels.codes % size, self._popularity, size)
            shares[name] = (totals + FACTS[name]).astype(np.float32)
        return shares


def _tally(rows: Ints, columns: Ints, height: int, width: int) -> Floats:
    counts = np.bincount(rows * width + columns, minlength=height * width)
    return counts.reshape(height, width).astype(np.float32)
