"""Ridge regression on a review's LDA topics, which Braun and Timpe propose as future work."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.options import require_positive
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr, Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import Derived
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.learners.base import Attribution, Fitted
from aftertaste.learners.solvers.lda import MAX_TOPICS, fit_topics, topic_shares
from aftertaste.learners.text.base import LinearText, TextLearner
from aftertaste.learners.text.ridge import PENALTIES, choose_penalty, solve_ridge
from aftertaste.validation.splits import assign_folds

TOPIC_WORDS: dict[str, Any] = {
    "ngrams": (1, 1),
    "weighting": "counts",
    "stop_words": True,
    "max_terms": 5000,
    "tag_ngrams": False,
    "dependencies": False,
    "length": False,
    "experience": False,
}
"""The text options under which topics count words."""


@dataclass(frozen=True, eq=False)
class TopicModel(State, tag="lda_topics"):
    counter: TextVectorizer
    chances: Floats
    """Shape (words, topics): each topic's chance of each word."""

    def __post_init__(self) -> None:
        words, topics = self.chances.shape
        self.require(words == self.counter.width and 0 < topics <= MAX_TOPICS, "a row a word")

    def shares(self, features: Dataset) -> Floats:
        """Shape (rows, topics)."""
        return topic_shares(self.counter.transform(features).joined(), self.chances)

    def top_words(self, count: int) -> list[list[str]]:
        """Each topic's words that are both common in it and more so than in the others."""
        lift = self.chances / self.chances.mean(axis=1, keepdims=True)
        order = np.argsort(-self.chances * np.log(lift), axis=0, kind="stable")[:count]
        return [self.counter.vocabulary.terms(columns) for columns in order.T]


@dataclass(frozen=True, eq=False)
class FittedTopicRidge(Fitted, tag="topic_ridge"):
    topics: TopicModel
    weights: Floats
    """For the square root of each topic's share."""
    words: LinearText
    """Holds the intercept too."""

    def predict(self, features: Dataset) -> Floats:
        return self.words.predict(features) + self._from_topics(features)

    def explain(self, row: Dataset) -> Attribution:
        words, level = self.words.explain(row), self.weights.sum() / np.sqrt(len(self.weights))
        parts = words.parts | {Derived("topics"): float(self._from_topics(row)[0] - level)}
        return Attribution(float(words.base + level), words.tokens, parts)

    def settings(self) -> dict[str, Any]:
        return self.words.chosen

    def without_users(self) -> "FittedTopicRidge":
        return replace(self, words=self.words.without_users())

    def _from_topics(self, features: Dataset) -> Floats:
        return np.asarray(np.sqrt(self.topics.shares(features)) @ self.weights)


@dataclass(frozen=True, kw_only=True)
class TopicRidge(TextLearner):
    """Ridge on the square roots of a review's topic shares, beside its terms or alone.

    Parameters
    ----------
    topics
        How many, up to 128. They are learned from the 5,000 commonest words, less stop words.
    with_terms
        False leaves the topics as the only features.
    alpha
        Ridge's penalty. By default, cross-validation chooses it.
    """

    topics: int = 32
    with_terms: bool = True
    alpha: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "topics", most=MAX_TOPICS)
        require_positive(self, "alpha")

    def fit(self, features: Dataset, target: Floats) -> FittedTopicRidge:
        from scipy import sparse

        counter, counts = count_topic_words(features, self)
        topics = TopicModel(counter, fit_topics(counts, counter.width, self.topics, self.seed))
        roots = sparse.csr_matrix(np.sqrt(topic_shares(counts, topics.chances)))
        if self.with_terms:
            encoder, terms = TextVectorizer.fit(features, self)
            beside = terms.to_scipy()
        else:
            encoder, beside = counter, sparse.csr_matrix((len(target), counter.width))
        matrix = Matrix.of(sparse.hstack([beside, roots], "csr", np.float32))
        alpha, chosen = self.alpha, {}
        if alpha is None:
            folds = assign_folds(features, 5, self.seed)
            alpha = chosen["alpha"] = choose_penalty(matrix, target, folds, PENALTIES)[0]
        weights, intercept = solve_ridge(matrix, target, alpha)
        words = LinearText(encoder, weights[: encoder.width], intercept, chosen)
        return FittedTopicRidge(topics, weights[encoder.width :], words)


def count_topic_words(features: Dataset, options: TextOptions) -> tuple[TextVectorizer, Csr]:
    """The words that topics are made of, and each row's counts of them."""
    counter, matrix = TextVectorizer.fit(features, replace(options, **TOPIC_WORDS))
    return counter, matrix.joined()
