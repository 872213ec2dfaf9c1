"""Hidden factors as topics: an item's factors are also the topic mix of its reviews.

With θ_i = softmax(factors of item i), the fit minimises

    ½·Σ (rating - prediction)² - text_weight·log-likelihood of the items' reviews under θ and φ

plus ridge penalties. A few reviews hold many words, so they place an item long before its ratings
could. Text is read in training only.

McAuley and Leskovec, "Hidden factors and hidden topics" (RecSys 2013). Expected topic counts stand
in for their sampled ones, and the users' tuned penalty for their κ, which has the same effect.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.caller import option
from aftertaste._core.options import require_positive
from aftertaste.errors import InputError
from aftertaste.features.csr import Csr
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.vectorizer import TextOptions
from aftertaste.learners.base import Attribution, Fitted, Learner
from aftertaste.learners.collaborative.explicit_als import (
    MAX_RANK,
    OFFSET_PENALTY,
    WIDTH,
    FactorTables,
    RatedPairs,
    Regressions,
    as_regressors,
    descend,
    lane_penalties,
    unexplained,
)
from aftertaste.learners.solvers.lda import expected_counts, fit_topics, topic_shares, word_chances
from aftertaste.learners.text.topic_ridge import TopicModel, count_topic_words
from aftertaste.validation.metrics import mean_squared_error
from aftertaste.validation.splits import assign_folds

_PENALTIES = (3000.0, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0)
_ITEM_PENALTY = 0.1
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class FittedHFT(Fitted, tag="hft"):
    tables: FactorTables
    topics: TopicModel
    chosen: dict[str, Any] = field(default_factory=dict)

    def predict(self, features: Dataset) -> Floats:
        return self.tables.predict(features)

    def explain(self, row: Dataset) -> Attribution:
        return self.tables.explain(row)

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def without_users(self) -> "FittedHFT":
        return replace(self, tables=self.tables.without_users())


@dataclass(frozen=True, kw_only=True)
class HFT(Learner):
    """A factor model whose item factors are tied to the topics of the training reviews.

    Parameters
    ----------
    topics
        Topics, and so factors, up to 15.
    text_weight
        What a word counts for beside a rating.
    penalty
        On the users' factors. By default, a fifth of the rows chooses it.
    """

    evidence = Evidence.HISTORY

    topics: int = 10
    text_weight: float = 0.1
    penalty: float | None = None

    def __post_init__(self) -> None:
        require_positive(self, "topics", most=MAX_RANK)
        require_positive(self, "text_weight", "penalty")

    def fit(self, features: Dataset, target: Floats) -> FittedHFT:
        if not (features.notnull("text") & features.notnull("item")).any():
            raise InputError(
                "HFT learns about items from their reviews, so it needs text and items. "
                f"Name the columns with {option('text')} and {option('item')}."
            )
        if self.penalty is not None:
            return _TopicFitter(features, target, self).run(self.penalty)
        held = assign_folds(features, 5, self.seed) == 0
        tuning, validation = (
            _TopicFitter(features.take(~held), target[~held], self),
            features.take(held),
        )
        penalty = descend(
            _PENALTIES,
            lambda each: mean_squared_error(target[held], tuning.run(each).predict(validation)),
        )
        return replace(
            _TopicFitter(features, target, self).run(penalty), chosen={"penalty": penalty}
        )


class _TopicFitter:
    """All that does not depend on the penalty, with plain LDA as the start."""

    def __init__(self, features: Dataset, target: Floats, options: HFT) -> None:
        from scipy.sparse import csr_matrix

        self.options, self.pairs = options, RatedPairs(features, target)
        pairs, rank = self.pairs, options.topics
        self.counter, counts = count_topic_words(features, TextOptions())
        known = (pairs.items < pairs.item_count - 1).astype(np.float32)
        rows = pairs.items, np.arange(len(target))
        owners = csr_matrix((known, rows), (pairs.item_count, len(target)))
        summed = owners @ counts.to_scipy(self.counter.width)
        self.documents = Csr.of(summed.indptr, summed.indices, summed.data)
        self.chances = fit_topics(self.documents, self.counter.width, rank, options.seed)
        self.shares = topic_shares(self.documents, self.chances)
        self.by_user = Regressions(pairs.users, pairs.user_count, pairs.items, rank)
        # The text enters an item's regression as one more row for each topic.
        item_of, topic_of = np.divmod(np.arange(pairs.item_count * rank), rank)
        own, other = (
            np.append(pairs.items, item_of),
            np.append(pairs.users, pairs.user_count + topic_of),
        )
        self.by_item = Regressions(own, pairs.item_count, other, rank)

    def run(self, penalty: float) -> FittedHFT:
        from scipy.special import softmax

        pairs, rank, chances = self.pairs, self.options.topics, self.chances
        users = np.zeros((pairs.user_count, WIDTH), np.float32)
        items = np.zeros((pairs.item_count, WIDTH), np.float32)
        factors, logs = items[:, 1 : rank + 1], np.log(self.shares)
        factors[:] = logs - logs.mean(axis=1, keepdims=True)
        on_users = lane_penalties(OFFSET_PENALTY, penalty)
        on_items = lane_penalties(OFFSET_PENALTY, _ITEM_PENALTY)
        axes, mean = np.eye(WIDTH, dtype=np.float32)[1 : rank + 1], 0.0

        def residuals() -> Floats:
            return unexplained(pairs.ratings - mean, users, pairs.users, items, pairs.items)

        for _ in range(_ROUNDS):
            mean += float(residuals().mean())
            users += self.by_user.changes(
                as_regressors(items), residuals(), on_users, -on_users * users
            )
            users[-1] = 0
            shares = softmax(factors, axis=1)
            counts, by_word = expected_counts(
                self.documents, np.arange(len(items)), chances, shares, 1
            )
            chances = word_chances(by_word)
            gaps, weights = _as_least_squares(counts, shares)
            items += self.by_item.changes(
                np.vstack([as_regressors(users), axes]),
                np.append(residuals(), gaps),
                on_items,
                -on_items * items,
                np.append(np.ones_like(pairs.ratings), self.options.text_weight * weights),
            )
            items[-1] = 0
        tables = pairs.tables(mean, users[None], items[None], rank)
        return FittedHFT(tables, TopicModel(self.counter, chances))


def _as_least_squares(counts: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Residuals and weights whose product is the slope of the log-likelihood in each factor.

    The residual is the log of found over expected counts, so that a step never overshoots.
    """
    expected = shares * counts.sum(axis=1, keepdims=True)
    gaps = np.log((counts + 1e-3) / (expected + 1e-3))
    weights = np.divide(counts - expected, gaps, out=expected.copy(), where=np.abs(gaps) > 1e-2)
    return gaps, weights
