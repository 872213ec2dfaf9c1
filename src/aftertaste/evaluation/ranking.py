"""How often the top of a list holds what a user went on to like."""

from collections import defaultdict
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
    recommender: Recommender, held: Dataset, ratings: Floats, seed: int = 0
) -> dict[int, Ints]:
    """For a sample of the model's users, the untried items of the model's that they liked."""
    known, later = recommender.histories, Histories.of(held, ratings)
    users, items = known.users.find(later.users.names), known.items.find(later.items.names)
    liked = {}
    for index in np.random.default_rng(seed).permutation(np.flatnonzero(users >= 0)).tolist():
        rated, values = later.of_user(index)
        wanted = items[rated[recommender.als.liked(values)]]
        wanted = np.setdiff1d(wanted[wanted >= 0], known.of_user(users[index])[0])
        if len(wanted):
            liked[int(users[index])] = wanted
        if len(liked) == _MOST_USERS:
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

    def add(
        self, recommender: Recommender, held: Dataset, ratings: Floats, prefix: str = ""
    ) -> None:
        """Score a model's lists in each order, under names that start with `prefix`."""
        liked = liked_items(recommender, held, ratings)
        profiles = [recommender.known_user(user) for user in liked]
        allowed = np.ones(len(recommender.catalog), bool)
        for order in get_args(RankBy):
            lists = recommender.best_for_each(profiles, self._n, allowed, order)
            self._score(prefix + order, lists, liked, len(allowed))

    def add_most_popular(
        self, recommender: Recommender, held: Dataset, ratings: Floats, prefix: str = ""
    ) -> None:
        """Score the most rated items of the rows that `recommender` learned from."""
        liked, popular = liked_items(recommender, held, ratings), recommender.catalog.by_popularity
        lists = []
        for user in liked:
            tried = recommender.histories.of_user(user)[0]
            head = popular[: self._n + len(tried)]
            lists.append(head[~np.isin(head, tried)][: self._n])
        self._score(prefix + MOST_POPULAR, lists, liked, len(popular))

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
