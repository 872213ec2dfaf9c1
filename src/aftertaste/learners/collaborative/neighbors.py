"""The neighbour models: their options, and their predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, get_args

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Labels
from aftertaste.features.interactions import Histories
from aftertaste.features.keys import MATCH
from aftertaste.learners.base import Attribution, Fitted, Learner
from aftertaste.learners.baselines import FittedOffsets, Offsets
from aftertaste.learners.collaborative.neighbor_search import Graph, Similarity

Choice = Literal["once", "each"]

_SHRINKAGE = 100.0
"""A centred similarity is pulled to zero as if by this many shared ratings that said nothing."""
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
        (rows,) = np.nonzero((users >= 0) & (items >= 0))
        owners, keys = (users, items) if self.between == "user" else (items, users)
        (graph, centres), usual = self._graph, self.offsets.predict(features)
        answers: list[tuple[Floats, Ints]] = []
        for votes in graph.vote(
            owners[rows], keys[rows], centres, counts, once=self.chosen == "once"
        ):
            predictions, support = usual.copy(), np.zeros(len(features), np.int64)
            support[rows], heard = votes.voters, votes.voters > 0
            if self.similarity == "centered":
                predictions[rows] += votes.weighted / (votes.weights + _DAMPING)
            else:
                departures = votes.weighted[heard] / votes.weights[heard]
                predictions[rows[heard]] = centres[owners[rows[heard]]] + departures
            answers.append((predictions, support))
        return answers

    def nearest(self, name: str, count: int) -> pl.DataFrame:
        """The neighbours of one user or item, the most similar first."""
        index = self.histories.users if self.between == "user" else self.histories.items
        others, similarities, shared = self._graph[0].nearest(index.positions[name], count)
        names = pl.Series(Labels(index.names, others).values(), dtype=pl.String)
        return pl.DataFrame({self.between: names, "similarity": similarities, "shared": shared})

    def explain(self, row: Dataset) -> Attribution:
        usual = self.offsets.explain(row)
        match = float(self.predict(row)[0]) - usual.total
        return Attribution(usual.base, parts=usual.parts | {MATCH: match})

    def without_users(self) -> FittedOffsets:
        return self.offsets.without_users()

    @cached_property
    def _graph(self) -> tuple[Graph, Floats]:
        """And what each owner's ratings are measured from."""
        histories, is_centered = self.histories, self.similarity == "centered"
        lists, keys = histories.by_user, len(histories.items)
        if is_centered:
            user_offsets, item_offsets = (self.offsets.offsets[name] for name in ("user", "item"))
            usual = self.offsets.mean + user_offsets[lists.owners] + item_offsets[lists.others]
            lists = lists._replace(ratings=(lists.ratings - usual).astype(np.float32))
        if self.between == "item":
            lists, keys = lists.transposed(keys), len(histories.users)
        graph = Graph.of(
            lists,
            keys,
            whole_norms=self.similarity == "cosine",
            min_common=self.min_common,
            shrinkage=_SHRINKAGE * is_centered,
        )
        sums = np.bincount(lists.owners, lists.ratings * (not is_centered), len(lists.counts))
        return graph, sums / np.maximum(lists.counts, 1)


@dataclass(frozen=True, kw_only=True)
class _Neighbors(Learner):
    evidence = Evidence.HISTORY
    between: ClassVar[str]

    neighbors: int = 40
    min_common: int = 2
    """A neighbour shares at least this many items (or, between items, users)."""
    similarity: Similarity = "centered"
    """`cosine` is equation 7, with each norm over all of a user's ratings. `shared-cosine` takes
    norms over shared items. Both predict by equation 8. `centered` works on what the offsets
    leave unexplained, and trusts few shared items less."""
    chosen: Choice = "each"
    """Once for each user, as in the paper, or each time among those who rated the item."""

    def __post_init__(self) -> None:
        require_positive(self, "neighbors", "min_common", most=2**31 - 1)

    def fit(self, features: Dataset, target: Floats) -> FittedNeighbors:
        if not (features.any_present("user") and features.any_present("item")):
            raise InputError(
                "Neighbours need both users and items. Name them with --user and --item."
            )
        histories, offsets = Histories.of(features, target), Offsets().fit(features, target)
        options = self.neighbors, self.min_common, self.similarity, self.chosen
        return FittedNeighbors(histories, offsets, self.between, *options)


@dataclass(frozen=True, kw_only=True)
class UserNeighbors(_Neighbors):
    between = "user"


@dataclass(frozen=True, kw_only=True)
class ItemNeighbors(_Neighbors):
    between = "item"
