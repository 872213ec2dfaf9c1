"""Prediction from the k nearest users, or items.

    rating[u, i] = m[u] + Σ s[u, v] (rating[v, i] - m[v]) / Σ s[u, v]

The sums run over the neighbours v of u who rated i, s is a cosine similarity and m is a user's mean
rating: equations 7 and 8 of Jiao and Fang, "Rating prediction for beer" (2015), after Resnick and
others' GroupLens (1994). The centred form puts the offsets' prediction in place of m, shrinks s and
damps the sum, as in Koren, "Factor in the neighbors" (2010). Item neighbours swap users and items.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, get_args

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.caller import option
from aftertaste._core.options import require_positive
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Labels
from aftertaste.features.interactions import Histories
from aftertaste.features.keys import MATCH
from aftertaste.learners.base import Attribution, Fitted, Learner
from aftertaste.learners.baselines import FittedOffsets, Offsets
from aftertaste.learners.collaborative.neighbor_search import Neighbors, NeighborSearch, Similarity

Choice = Literal["once", "each"]

_SHRINKAGE = 100.0
"""A centred similarity is shrunk to zero as if by this many shared ratings that said nothing."""
_DAMPING = 0.3
"""And a prediction to the offsets, as if by a neighbour this similar who agreed with them."""


@dataclass(frozen=True, eq=False)
class FittedNeighbors(Fitted, tag="neighbors"):
    """Neighbours are found when a prediction needs them, which takes one pass over shared items."""

    histories: Histories
    offsets: FittedOffsets
    between: str
    """The column whose members are neighbours: user or item."""
    neighbors: int
    min_common: int
    similarity: str
    chosen: str

    def __post_init__(self) -> None:
        self.require(min(self.neighbors, self.min_common) > 0, "a neighbour and a shared rating")
        self.require(self.between in ("user", "item"), "users or items as neighbours")
        self.require(self.similarity in get_args(Similarity), "a known similarity")
        self.require(self.chosen in get_args(Choice), "a known way to choose")

    def predict(self, features: Dataset) -> Floats:
        return self.predict_with_support(features)[0]

    def predict_with_support(self, features: Dataset) -> tuple[Floats, Ints]:
        """Predictions, and how many neighbours each rests on. With none, it is the offsets'."""
        return self.predict_with_each(features, [self.neighbors])[0]

    def predict_with_each(
        self, features: Dataset, counts: Sequence[int]
    ) -> list[tuple[Floats, Ints]]:
        """The same for several numbers of neighbours, rising."""
        users = self.histories.users.encode(features.labels("user"))
        items = self.histories.items.encode(features.labels("item"))
        (known,) = np.nonzero((users >= 0) & (items >= 0))
        rows, columns = (users, items) if self.between == "user" else (items, users)
        (search, means), baseline = self._search, self.offsets.predict(features)
        answers: list[tuple[Floats, Ints]] = []
        for votes in search.vote(
            rows[known], columns[known], means, counts, once=self.chosen == "once"
        ):
            predictions, support = baseline.copy(), np.zeros(len(features), np.int64)
            support[known], supported = votes.support, votes.support > 0
            if self.similarity == "centered":
                predictions[known] += votes.weighted / (votes.weights + _DAMPING)
            else:
                deviations = votes.weighted[supported] / votes.weights[supported]
                predictions[known[supported]] = means[rows[known[supported]]] + deviations
            answers.append((predictions, support))
        return answers

    def nearest(self, name: str, count: int) -> pl.DataFrame:
        """The neighbours of one user or item, the most similar first."""
        index = self.histories.users if self.between == "user" else self.histories.items
        codes, similarities, shared = self._search[0].nearest(index.positions[name], count)
        names = pl.Series(Labels(index.names, codes).values(), dtype=pl.String)
        return pl.DataFrame({self.between: names, "similarity": similarities, "shared": shared})

    def poll(
        self, user: int, rated: Ints, ratings: Floats, baseline: Floats
    ) -> tuple[Floats, Floats]:
        """Ask one user's neighbours, or those of each item that they rated, about every item.

        Parameters
        ----------
        user
            Negative for a newcomer.
        rated, ratings
            Their items, as indices in `histories`, and what they gave them.
        baseline
            What offsets predict that they give each item.

        Returns
        -------
        predictions
            For each item, with neighbours that are chosen once.
        votes
            For each item, the summed similarity of the neighbours that speak for it.
        """
        (search, means), is_centered = self._search, self.similarity == "centered"
        values = ratings - baseline[rated] * is_centered
        if self.between == "item":
            found = [self.item_neighbors(item) for item in rated.tolist()]
            ballots = [
                (each.rows, each.similarities, each.similarities * deviation)
                for each, deviation in zip(found, values - means[rated], strict=True)
            ]
            centres = means
        else:
            count, (offsets, items, theirs) = self.neighbors, search.by_row
            near = (
                search.nearest(user, count)
                if user >= 0
                else search.nearest_to(rated, values, count)
            )
            ballots = []
            for other, similarity in zip(near.rows, near.similarities, strict=True):
                own = slice(offsets[other], offsets[other + 1])
                weights = np.full(len(items[own]), similarity)
                ballots.append((items[own], weights, weights * (theirs[own] - means[other])))
            centres = np.full(len(baseline), values.sum() / max(len(values), 1))
        votes, sums = np.zeros((2, len(baseline)))
        for voted, weights, weighted in ballots:
            votes[voted] += weights
            sums[voted] += weighted
        if is_centered:
            return baseline + sums / (votes + _DAMPING), votes
        return np.where(votes > 0, centres + sums / np.where(votes > 0, votes, 1), baseline), votes

    def item_neighbors(self, item: int) -> Neighbors:
        """Of a model between items. Each item's are found once."""
        if item not in self._item_neighbors:
            self._item_neighbors[item] = self._search[0].nearest(item, self.neighbors)
        return self._item_neighbors[item]

    def explain(self, row: Dataset) -> Attribution:
        baseline = self.offsets.explain(row)
        match = float(self.predict(row)[0]) - baseline.total
        return Attribution(baseline.base, parts=baseline.parts | {MATCH: match})

    def without_users(self) -> FittedOffsets:
        return self.offsets.without_users()

    @cached_property
    def _item_neighbors(self) -> dict[int, Neighbors]:
        return {}

    @cached_property
    def _search(self) -> tuple[NeighborSearch, Floats]:
        """And what each user's or item's ratings are measured from."""
        histories, is_centered = self.histories, self.similarity == "centered"
        matrix, width = histories.by_user, len(histories.items)
        if is_centered:
            user_offsets, item_offsets = (self.offsets.offsets[name] for name in ("user", "item"))
            baseline = (
                self.offsets.mean + user_offsets[matrix.entry_rows()] + item_offsets[matrix.columns]
            )
            matrix = matrix._replace(values=(matrix.values - baseline).astype(np.float32))
        if self.between == "item":
            matrix, width = matrix.transposed(width), len(histories.users)
        search = NeighborSearch.of(
            matrix,
            width,
            whole_norms=self.similarity == "cosine",
            min_common=self.min_common,
            shrinkage=_SHRINKAGE * is_centered,
        )
        counts = matrix.lengths()
        sums = np.bincount(matrix.entry_rows(), matrix.values * (not is_centered), len(counts))
        return search, sums / np.maximum(counts, 1)


@dataclass(frozen=True, kw_only=True)
class _Neighbors(Learner):
    evidence = Evidence.HISTORY
    between: ClassVar[str]

    neighbors: int = 40
    min_common: int = 2
    similarity: Similarity = "centered"
    chosen: Choice = "each"

    def __post_init__(self) -> None:
        require_positive(self, "neighbors", "min_common", most=2**31 - 1)

    def fit(self, features: Dataset, target: Floats) -> FittedNeighbors:
        if not (features.any_present("user") and features.any_present("item")):
            raise InputError(
                "Neighbours need both users and items. "
                f"Name them with {option('user')} and {option('item')}."
            )
        histories, offsets = Histories.of(features, target), Offsets().fit(features, target)
        options = self.neighbors, self.min_common, self.similarity, self.chosen
        return FittedNeighbors(histories, offsets, self.between, *options)


@dataclass(frozen=True, kw_only=True)
class UserNeighbors(_Neighbors):
    """Predicts from what the most similar users gave the item.

    Parameters
    ----------
    neighbors
        How many neighbours a prediction rests on, at most.
    min_common
        A neighbour shares at least this many items.
    similarity
        `cosine` takes each norm over all of a user's ratings, and `shared-cosine` over the shared
        items. `centered` works on the offsets' residuals, and trusts few shared items less.
    chosen
        Neighbours are chosen `once` for each user, as in the paper, or `each` time among those who
        rated the item.
    """

    between = "user"


@dataclass(frozen=True, kw_only=True)
class ItemNeighbors(_Neighbors):
    """Predicts from what the user gave the most similar items.

    It takes the options of `UserNeighbors`, with users and items swapped.
    """

    between = "item"
