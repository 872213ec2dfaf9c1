"""The parts of the blend that read text. Each gives a few outputs a row, in standard deviations."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.progress import track
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index, Labels
from aftertaste.features.vocabulary import TermOptions, Vocabulary, frequent_words
from aftertaste.learners.neural.bag_mlp import BagMLP
from aftertaste.learners.neural.rnn import GatedRNN
from aftertaste.learners.neural.rnn_kernels import TokenSequences
from aftertaste.learners.neural.sgd import Targets
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.ridge import Ridge
from aftertaste.parallel import parallel_map
from aftertaste.text.tokens import Corpus, Tokens

Network = TypeVar("Network")

_BAG_TERMS = TermOptions(ngrams=(1, 3), punctuation=True, min_reviews=5, max_terms=400_000)
_TRIPLE_TOKENS = 40_000_000
"""Past this, counting runs of three words takes more memory than their small gain is worth."""
_MAX_WORDS = 30_000
_STEM_LETTERS = 5
_JITTER = 0.06


class Reader(State, ABC):
    @abstractmethod
    def outputs(self, features: Dataset) -> Floats:
        """Shape (rows, outputs)."""

    @abstractmethod
    def attribute(self, row: Dataset, mix: Floats) -> Floats:
        """Each token's part in the sum of the outputs, weighted by `mix`."""


class Lesson(NamedTuple):
    """Rows with text, and their standardised ratings."""

    features: Dataset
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
class RidgeReader(Reader, tag="ridge_reader"):
    fit: LinearText

    def outputs(self, features: Dataset) -> Floats:
        return self.fit.predict(features)[:, None]

    def attribute(self, row: Dataset, mix: Floats) -> Floats:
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
class BagReader(Reader, tag="bag_reader"):
    vocabulary: Vocabulary
    network: BagMLP

    def __post_init__(self) -> None:
        self.require(len(self.network.weights) == len(self.vocabulary), "weights for each term")

    def outputs(self, features: Dataset) -> Floats:
        matrix = self.vocabulary.transform(features.corpus)
        return np.concatenate(list(matrix.shards.gather(_run_bag, self.network)))

    def attribute(self, row: Dataset, mix: Floats) -> Floats:
        entries = self.vocabulary.transform(row.corpus).joined()
        amounts = self.network.attribute(entries, mix)
        return self.vocabulary.spread(row.corpus, entries.columns, amounts)


def _run_bag(rows: Csr, network: BagMLP) -> Floats:
    return network.run(rows, np.arange(len(rows.offsets) - 1))


def teach_bag(lesson: Lesson) -> tuple[Reader, Floats]:
    corpus = lesson.features.corpus
    terms = (
        _BAG_TERMS if corpus.lengths.sum() < _TRIPLE_TOKENS else replace(_BAG_TERMS, ngrams=(1, 2))
    )
    vocabulary, sharded = Vocabulary.fit(corpus, terms)
    matrix = sharded.joined(use_up=True)

    def train(rows: Ints, targets: Targets, epochs: int, seed: int) -> BagMLP:
        return BagMLP.train(matrix, len(vocabulary), rows, targets, epochs, seed)

    networks, outputs = _train_networks(lesson, 1, train, lambda net, rows: net.run(matrix, rows))
    return BagReader(vocabulary, networks[0]), outputs


@dataclass(frozen=True, eq=False)
class Spelling(State, tag="spelling"):
    """How words map to the rows of a network's table. Row 0 stands for any unknown word."""

    known: Index
    letters: int | None
    """Words are cut to this length, a crude stem that works in any language."""

    @classmethod
    def fit(cls, corpus: Corpus, letters: int | None) -> "Spelling":
        cut = Labels.of(word[:letters] for word in corpus.words)
        counts = np.bincount(cut.codes, corpus.word_counts, len(cut.names)).astype(np.int64)
        return cls(frequent_words(cut.names, counts, 3, _MAX_WORDS, punctuation=True), letters)

    def table_rows(self, words: list[str]) -> Ints:
        cut = words if self.letters is None else [word[: self.letters] for word in words]
        return (self.known.find(cut) + 1).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class SequenceReader(Reader, tag="sequence_reader"):
    members: tuple[tuple[Spelling, GatedRNN], ...]

    def __post_init__(self) -> None:
        for spelling, network in self.members:
            self.require(len(network.table) == len(spelling.known) + 1, "vectors for each word")

    def outputs(self, features: Dataset) -> Floats:
        corpus = features.corpus
        return np.concatenate(list(corpus.shards.gather(_run_sequences, self._for(corpus))))

    def attribute(self, row: Dataset, mix: Floats) -> Floats:
        ids = row.corpus.joined().ids
        return _mean([network.attribute(rows[ids], mix) for rows, network in self._for(row.corpus)])

    def _for(self, corpus: Corpus) -> list[tuple[Ints, GatedRNN]]:
        return [(spelling.table_rows(corpus.words), network) for spelling, network in self.members]


def _run_sequences(tokens: Tokens, members: list[tuple[Ints, GatedRNN]]) -> Floats:
    everyone = np.arange(len(tokens.offsets) - 1)
    return _mean(
        [
            network.run(TokenSequences(tokens.ids, tokens.offsets, rows), everyone)
            for rows, network in members
        ]
    )


def teach_sequences(lesson: Lesson) -> tuple[Reader, Floats]:
    corpus = lesson.features.corpus
    spellings = [Spelling.fit(corpus, letters) for letters in (None, _STEM_LETTERS)]
    table_rows = {spelling: spelling.table_rows(corpus.words) for spelling in spellings}
    tokens = corpus.joined()

    def train(rows: Ints, targets: Targets, epochs: int, seed: int) -> tuple[Spelling, GatedRNN]:
        # Networks that differ in spelling and in direction err differently, and average well.
        spelling, backward = spellings[seed % 2], (seed + seed // 2) % 2 == 1
        counts = np.bincount(table_rows[spelling], corpus.word_counts, len(spelling.known) + 1)
        text, shares = (
            TokenSequences(tokens.ids, tokens.offsets, table_rows[spelling]),
            counts / len(tokens.ids),
        )
        return spelling, GatedRNN.train(text, shares, rows, targets, epochs, seed, backward)

    def run(member: tuple[Spelling, GatedRNN], rows: Ints) -> Floats:
        return member[1].run(
            TokenSequences(tokens.ids, tokens.offsets, table_rows[member[0]]), rows
        )

    # With little text, more networks cost little and steady the most.
    count = 4 if len(corpus) > 2000 and len(tokens.ids) < 3e6 else 2
    members, outputs = _train_networks(lesson, count, train, run)
    return SequenceReader(members), outputs


def _epochs(rows: int) -> tuple[int, int]:
    """For the networks that are kept, and for those of the folds, which only inform the stack."""
    sizes = [5_000, 20_000, 200_000, 1_000_000]
    return round(np.interp(rows, sizes, [4, 6, 6, 2])), round(np.interp(rows, sizes, [4, 4, 3, 2]))


def _train_networks(
    lesson: Lesson,
    count: int,
    train: Callable[[Ints, Targets, int, int], Network],
    run: Callable[[Network, Ints], Floats],
) -> tuple[tuple[Network, ...], Floats]:
    """`count` networks of all the rows, and out-of-fold outputs from one more for each fold."""
    features, ratings, seed, folds, _ = lesson
    masks = [] if folds is None else [folds == fold for fold in range(folds.max() + 1)]
    targets = Targets.of(features, ratings, np.ones(len(features), bool))
    outputs = np.empty((len(features) * bool(masks), len(targets.loss_weights)), np.float32)
    epochs, fold_epochs = _epochs(len(features))

    def job(number: int) -> Network | None:
        if number < count:
            return train(np.arange(len(features)), targets, epochs, seed * 100 + number)
        held = masks[number - count]
        network = train(
            np.flatnonzero(~held),
            Targets.of(features, ratings, ~held),
            fold_epochs,
            seed * 100 + number,
        )
        outputs[held] = run(network, np.flatnonzero(held))
        return None

    jobs = count + len(masks)
    results = list(track(parallel_map(job, range(jobs)), "Learning from text", jobs))
    # Outputs of one network are nearly collinear, and their small differences are quirks of its
    # seed. Noise keeps the stack from leaning on what the final networks will not repeat.
    outputs += np.random.default_rng(seed).normal(0, _JITTER, outputs.shape)
    return tuple(network for network in results if network is not None), outputs


def _mean(outputs: list[Floats]) -> Floats:
    return sum(outputs[1:], outputs[0]) / np.float32(len(outputs))
