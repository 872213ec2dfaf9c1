"""The parts of the blend that read text. Each gives a few outputs a row, in standard deviations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.features.labels import Index
from aftertaste.features.matrix import Csr
from aftertaste.features.rows import Features
from aftertaste.features.vocabulary import TermOptions, Vocabulary, frequent_words
from aftertaste.learners.linear import LinearText
from aftertaste.learners.networks.bag import BagNetwork
from aftertaste.learners.networks.sequence import SequenceNetwork
from aftertaste.learners.networks.training import Targets
from aftertaste.learners.ridge import Ridge
from aftertaste.progress import track
from aftertaste.shards import parallel
from aftertaste.state import State
from aftertaste.text.tokens import Tokens

Network = TypeVar("Network")

_BAG_TERMS = TermOptions(punctuation=True, min_reviews=3, max_terms=400_000)
_MAX_WORDS = 30_000
_JITTER = 0.12


class Reader(State, ABC):
    @abstractmethod
    def outputs(self, features: Features) -> Floats:
        """Shape (rows, outputs)."""

    @abstractmethod
    def attribute(self, row: Features, mix: Floats) -> Floats:
        """Each token's part in the sum of the outputs, weighted by `mix`."""


class Lesson(NamedTuple):
    """Rows with text, and their standardised ratings."""

    features: Features
    ratings: Floats
    seed: int
    folds: Ints | None = None
    """Given when out-of-fold outputs are wanted."""
    earlier: Reader | None = None
    """Given in a refit: the same reader, from most of these rows."""


class Teacher(Protocol):
    def __call__(self, lesson: Lesson) -> tuple[Reader, Floats]:
        """The reader of all the rows, and their out-of-fold outputs if the lesson has folds."""


@dataclass(frozen=True, eq=False)
class RidgeReader(Reader):
    fit: LinearText

    def outputs(self, features: Features) -> Floats:
        return self.fit.predict(features)[:, None]

    def attribute(self, row: Features, mix: Floats) -> Floats:
        return np.asarray(self.fit.explain(row).tokens * mix[0])


def teach_ridge(lesson: Lesson) -> tuple[Reader, Floats]:
    ridge = Ridge(punctuation=True, seed=lesson.seed)
    if lesson.folds is not None:
        fit, held_out = ridge.cross_fit(
            lesson.features, lesson.ratings, lesson.folds, every_row=True
        )
        return RidgeReader(fit), held_out[:, None]
    assert isinstance(lesson.earlier, RidgeReader)
    settled = replace(ridge, **lesson.earlier.fit.settings())
    return RidgeReader(settled.fit(lesson.features, lesson.ratings)), np.zeros((0, 1))


@dataclass(frozen=True, eq=False)
class BagReader(Reader):
    vocabulary: Vocabulary
    network: BagNetwork

    def __post_init__(self) -> None:
        self.require(len(self.network.weights) == len(self.vocabulary), "weights for each term")

    def outputs(self, features: Features) -> Floats:
        matrix = self.vocabulary.transform(features.corpus)
        return np.concatenate(list(matrix.shards.gather(_run_bag, self.network)))

    def attribute(self, row: Features, mix: Floats) -> Floats:
        entries = self.vocabulary.transform(row.corpus).joined()
        amounts = self.network.attribute(entries, mix)
        return self.vocabulary.spread(row.corpus, entries.columns, amounts)


def _run_bag(rows: Csr, network: BagNetwork) -> Floats:
    return network.run(rows, np.arange(len(rows.offsets) - 1))


def teach_bag(lesson: Lesson) -> tuple[Reader, Floats]:
    vocabulary, sharded = Vocabulary.fit(lesson.features.corpus, _BAG_TERMS)
    matrix, epochs = sharded.joined(), _epochs(lesson.features)
    del sharded

    def train(rows: Ints, targets: Targets, seed: int) -> BagNetwork:
        return BagNetwork.train(matrix, len(vocabulary), rows, targets, epochs, seed)

    networks, outputs = _train_networks(lesson, 1, train, lambda net, rows: net.run(matrix, rows))
    return BagReader(vocabulary, networks[0]), outputs


@dataclass(frozen=True, eq=False)
class SequenceReader(Reader):
    words: Index
    """Word `i` has row `i + 1` of each table. Row 0 stands for any other word."""
    networks: tuple[SequenceNetwork, ...]

    def __post_init__(self) -> None:
        sizes = {len(network.table) for network in self.networks}
        self.require(sizes == {len(self.words) + 1}, "vectors for each word")

    def outputs(self, features: Features) -> Floats:
        corpus = features.corpus
        table_rows = _table_rows(self.words, corpus.words)
        return np.concatenate(list(corpus.shards.gather(_run_sequences, table_rows, self.networks)))

    def attribute(self, row: Features, mix: Floats) -> Floats:
        ids = _table_rows(self.words, row.corpus.words).take(row.corpus.joined().ids)
        return _mean([network.attribute(ids, mix) for network in self.networks])


def _table_rows(known: Index, words: list[str]) -> Ints:
    return (known.find(words) + 1).astype(np.uint32)


def _renumbered(tokens: Tokens, table_rows: Ints) -> Tokens:
    return Tokens(table_rows.take(tokens.ids), tokens.offsets, tokens.digests)


def _run_sequences(tokens: Tokens, table_rows: Ints, networks: Sequence[SequenceNetwork]) -> Floats:
    text, everyone = _renumbered(tokens, table_rows), np.arange(len(tokens.offsets) - 1)
    return _mean([network.run(text, everyone) for network in networks])


def teach_sequences(lesson: Lesson) -> tuple[Reader, Floats]:
    corpus, epochs = lesson.features.corpus, _epochs(lesson.features)
    words, tokens = frequent_words(corpus, 3, _MAX_WORDS, punctuation=True), corpus.lengths.sum()
    table_rows = _table_rows(words, corpus.words)
    shares = np.bincount(table_rows, corpus.word_counts, len(words) + 1) / tokens
    text = _renumbered(corpus.joined(), table_rows)

    def train(rows: Ints, targets: Targets, seed: int) -> SequenceNetwork:
        return SequenceNetwork.train(text, shares, rows, targets, epochs, seed)

    # Half read each way. With little text, more of them cost little and steady the most.
    count = 4 if len(corpus) > 2000 and tokens < 3e6 else 2
    networks, outputs = _train_networks(lesson, count, train, lambda net, rows: net.run(text, rows))
    return SequenceReader(words, networks), outputs


def _epochs(features: Features) -> int:
    return round(np.interp(len(features), [200_000, 1_000_000], [4, 2]))


def _train_networks(
    lesson: Lesson,
    count: int,
    train: Callable[[Ints, Targets, int], Network],
    run: Callable[[Network, Ints], Floats],
) -> tuple[tuple[Network, ...], Floats]:
    """`count` networks of all the rows, and out-of-fold outputs from one more for each fold."""
    features, ratings, seed, folds, _ = lesson
    masks = [] if folds is None else [folds == fold for fold in range(folds.max() + 1)]
    targets = Targets.of(features, ratings, np.ones(len(features), bool))
    outputs = np.empty((len(features) * bool(masks), len(targets.emphasis)), np.float32)

    def job(number: int) -> Network | None:
        if number < count:
            return train(np.arange(len(features)), targets, seed * 100 + number)
        held = masks[number - count]
        network = train(
            np.flatnonzero(~held), Targets.of(features, ratings, ~held), seed * 100 + number
        )
        outputs[held] = run(network, np.flatnonzero(held))
        return None

    jobs = count + len(masks)
    results = list(track(parallel(job, range(jobs)), "Learning from text", jobs))
    # Outputs of one network are nearly collinear, and their small differences are quirks of its
    # seed. Noise keeps the stack from leaning on what the final networks will not repeat.
    outputs += np.random.default_rng(seed).normal(0, _JITTER, outputs.shape)
    return tuple(network for network in results if network is not None), outputs


def _mean(outputs: list[Floats]) -> Floats:
    return sum(outputs[1:], outputs[0]) / np.float32(len(outputs))
