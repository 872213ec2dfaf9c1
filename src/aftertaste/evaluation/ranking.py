"""How often the top of a list holds what a user went on to like."""

from collections import defaultdict

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.evaluation.results import ListScores, Ranking
from aftertaste.features.dataset import Dataset
from aftertaste.features.interactions import Histories
from aftertaste.recommend.recommender import Recommender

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
        wanted = items[rated[values >= np.float32(recommender.als.liked_from)]]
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
        n, popular = self._n, recommender.catalog.by_popularity
        allowed = np.ones(len(popular), bool)
        shown: defaultdict[str, set[int]] = defaultdict(set)
        for user, liked in liked_items(recommender, held, ratings).items():
            profile = recommender.known_user(user)
            head = popular[: n + len(profile.tried)]
            lists = {
                f"{prefix}pick": recommender.best(profile, n, allowed, "pick"),
                f"{prefix}rating": recommender.best(profile, n, allowed, "rating"),
                f"{prefix}{MOST_POPULAR}": head[~np.isin(head, profile.tried)][:n],
            }
            for name, listed in lists.items():
                self._scores[name].append(ndcg_and_recall(listed, liked, n))
                shown[name].update(listed.tolist())
        for name, items in shown.items():
            self._coverage[name].append(len(items) / len(popular))

    def ranking(self) -> Ranking | None:
        """None where no user of the model liked an item of the model."""
        lists = []
        for name, scores in self._scores.items():
            ndcg, recall = np.mean(scores, axis=0).tolist()
            coverage = float(np.mean(self._coverage[name]))
            lists.append(ListScores(name, len(scores), ndcg, recall, coverage))
        return Ranking(self._n, lists) if lists else None
