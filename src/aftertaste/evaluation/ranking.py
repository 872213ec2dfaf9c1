"""How often the top of a list holds what a user went on to like."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.evaluation.results import ListScores, Ranking
from aftertaste.features.dataset import Dataset
from aftertaste.features.interactions import Histories
from aftertaste.recommend.recommender import RankBy, Recommender

MOST_POPULAR = "most-popular"
_MOST_USERS = 3000


def liked_items(
    recommenders: Sequence[Recommender], held: Dataset, ratings: Floats
) -> list[dict[int, Ints]]:
    """For a sample of the users whom all the models know, the untried items that they liked.

    Each model gets the same users and items, by its own numbers. An item that only another model
    knows is -1, which no list holds.
    """
    later, known = Histories.of(held, ratings), [each.histories for each in recommenders]
    users = np.array([each.users.find(later.users.names) for each in known])
    items = np.array([each.items.find(later.items.names) for each in known])
    liked: list[dict[int, Ints]] = [{} for _ in known]
    shared = np.flatnonzero((users >= 0).all(axis=0))
    for index in np.random.default_rng(0).permutation(shared).tolist():
        rated, values = later.of_user(index)
        wanted, own = items[:, rated[recommenders[0].als.liked(values)]], users[:, index].tolist()
        tried = [np.isin(wanted[at], each.of_user(own[at])[0]) for at, each in enumerate(known)]
        wanted = wanted[:, (wanted >= 0).any(axis=0) & ~np.any(tried, axis=0)]
        if wanted.size:
            for at, each in enumerate(liked):
                each[own[at]] = wanted[at]
        if len(liked[0]) == _MOST_USERS:
            break
    return liked


def ndcg_and_recall(listed: Ints, liked: Ints, n: int) -> tuple[float, float]:
    gains, hits = 1 / np.log2(np.arange(n) + 2), np.isin(listed, liked)
    return gains[: len(hits)] @ hits / gains[: len(liked)].sum(), hits.sum() / len(liked)


class RankingCard:
    """Collects rounds of an evaluation."""

    def __init__(self, n: int) -> None:
        self._n = n
        self._scores: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
        self._coverage: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, recommenders: Mapping[str, Recommender], held: Dataset, ratings: Floats) -> None:
        """Score each model's lists in each order, under names that start with its key."""
        if not recommenders:
            return
        wanted = liked_items(list(recommenders.values()), held, ratings)
        for (prefix, recommender), liked in zip(recommenders.items(), wanted, strict=True):
            profiles = [recommender.known_user(user) for user in liked]
            allowed = np.ones(len(recommender.catalog), bool)
            for order in get_args(RankBy):
                lists = recommender.best_for_each(profiles, self._n, allowed, order)
                self._score(prefix + order, lists, liked, len(allowed))
        self._add_most_popular(recommender, liked)

    def _add_most_popular(self, recommender: Recommender, liked: dict[int, Ints]) -> None:
        """Score the most rated items of the rows that `recommender` learned from."""
        popular = recommender.catalog.by_popularity
        lists = []
        for user in liked:
            tried = recommender.histories.of_user(user)[0]
            head = popular[: self._n + len(tried)]
            lists.append(head[~np.isin(head, tried)][: self._n])
        self._score(MOST_POPULAR, lists, liked, len(popular))

    def ranking(self) -> Ranking | None:
        """None where no user of the model liked an item of the model."""
        lists = []
        for name, scores in self._scores.items():
            ndcg, recall = np.mean(scores, axis=0).tolist()
            coverage = float(np.mean(self._coverage[name]))
            lists.append(ListScores(name, len(scores), ndcg, recall, coverage))
        return Ranking(self._n, lists) if lists else None

    def _score(self, name: str, lists: list[Ints], liked: dict[int, Ints], item_count: int) -> None:
        if lists:
            pairs = zip(lists, liked.values(), strict=True)
            self._scores[name] += [ndcg_and_recall(*pair, self._n) for pair in pairs]
            self._coverage[name].append(len(np.unique(np.concatenate(lists))) / item_count)
