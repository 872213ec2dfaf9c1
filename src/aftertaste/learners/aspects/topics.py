"""Which sentences speak of which aspect, learned with no labelled sentences.

A word is a seed of an aspect if it is the aspect's name, or if reviews that use it rate that
aspect apart from the others. A mixture of word distributions, one for each aspect and one for
everything else, then grows the seeds into topics by expectation-maximisation.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.csr import Matrix
from aftertaste.features.vocabulary import TermOptions, Vocabulary
from aftertaste.parallel import LocalShards
from aftertaste.text.characters import SENTENCE_ENDS
from aftertaste.text.tokens import Corpus, Tokens, tokenize

_WORDS = TermOptions(ngrams=(1, 1), weighting="binary", max_terms=4000)
_SEEDS = 12
_MIN_SEED_SCORE = 3.0
_NAME_PULL, _SEED_PULL = 12.0, 4.0
_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Topics(State, tag="aspect_topics"):
    names: list[str]
    vocabulary: Vocabulary
    weights: Floats
    """Shape (words, topics): log odds. Aspects come first, then "other", then padding."""
    priors: Floats

    def __post_init__(self) -> None:
        shape = (len(self.vocabulary), len(self.priors))
        self.require(self.weights.shape == shape and len(self.names) < shape[1], "odds a topic")

    @classmethod
    def fit(cls, corpus: Corpus, names: list[str], contrasts: Floats) -> "Topics":
        """`contrasts` say how far each review rates each aspect from the mean of its aspects."""
        sentences, reviews = _sentences(corpus)
        vocabulary, matrix = Vocabulary.fit(sentences, _WORDS)
        pulls = _seed_pulls(vocabulary, matrix, names, contrasts[reviews])
        priors = np.full(pulls.shape[1], -1e9)
        priors[: len(names) + 1] = [*[0] * len(names), 2]
        weights, usual = pulls, vocabulary.rows_with / vocabulary.rows_with.sum()
        for _ in range(_ROUNDS):
            shares = _shares(matrix.times(weights) + priors.astype(np.float32))
            counts = matrix.transposed_times(shares) + 500 * usual[:, None]
            weights = (np.log(counts / counts.sum(axis=0)) + pulls).astype(np.float32)
            priors = np.where(priors > -1e9, np.log(shares.mean(axis=0) + 1e-9), priors)
        return cls(names, vocabulary, weights, priors)

    def sentences(self, review: Corpus) -> dict[str, Ints]:
        """For each aspect, the token ranges of its sentences in a corpus of one review."""
        sentences, _ = _sentences(review)
        shares = _shares(self.vocabulary.transform(sentences).times(self.weights) + self.priors)
        offsets = sentences.joined().offsets
        ranges = np.column_stack([offsets[:-1], offsets[1:]])
        return {name: ranges[shares[:, topic] > 0.5] for topic, name in enumerate(self.names)}


def _sentences(corpus: Corpus) -> tuple[Corpus, Ints]:
    """The same tokens with a row for each sentence, and the review of each."""
    tokens = corpus.joined()
    closes = np.array([word in SENTENCE_ENDS for word in corpus.words], bool)[tokens.ids]
    offsets = np.union1d(np.flatnonzero(closes[:-1] & ~closes[1:]) + 1, tokens.offsets)
    shard = Tokens(tokens.ids, offsets, np.zeros(len(offsets) - 1, np.uint64))
    reviews = np.searchsorted(tokens.offsets, offsets[:-1], side="right") - 1
    return Corpus(corpus.words, LocalShards([shard]), np.array([0, len(reviews)])), reviews


def _seed_pulls(
    vocabulary: Vocabulary, matrix: Matrix, names: list[str], contrasts: Floats
) -> Floats:
    """Log odds that seed words add to their topics."""
    padded = np.zeros((len(matrix), (len(names) // 8 + 1) * 8), np.float32)
    padded[:, : len(names)] = (contrasts - contrasts.mean(axis=0)) / (contrasts.std(axis=0) + 1e-9)
    # Common words reach high scores on tiny effects, so the square root is tempered.
    scores = np.abs(matrix.transposed_times(padded)) / np.sqrt(vocabulary.rows_with)[:, None]
    strength = scores / vocabulary.rows_with[:, None] ** 0.25
    pulls = np.zeros(scores.shape, np.float32)
    for topic, name in enumerate(names):
        own = np.flatnonzero(
            (scores.argmax(axis=1) == topic) & (scores[:, topic] > _MIN_SEED_SCORE)
        )
        pulls[own[np.argsort(-strength[own, topic])[:_SEEDS]], topic] = _SEED_PULL
        forms = [word + end for word in tokenize(pl.Series([name])).words for end in ("", "s")]
        pulls[np.isin(vocabulary.terms(), forms), topic] = _NAME_PULL
    return pulls


def _shares(log_odds: Floats) -> Floats:
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
