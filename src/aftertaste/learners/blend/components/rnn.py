"""An ensemble of small recurrent networks, which follow negation and contrast."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index, Labels
from aftertaste.features.vocabulary import frequent_words
from aftertaste.learners.blend.components.base import (
    ComponentFit,
    FittedComponent,
    TrainingSet,
)
from aftertaste.learners.blend.components.text_model import (
    FittedTextModel,
    TextModel,
    as_read,
    starts_warm,
    train_networks,
)
from aftertaste.learners.blend.components.text_update import continuation
from aftertaste.learners.neural.rnn import GatedRNN, WordRows
from aftertaste.learners.neural.rnn_kernels import TokenSequences
from aftertaste.learners.neural.sgd import Examples
from aftertaste.parallel import parallel_map
from aftertaste.text.tokens import Corpus, Tokens

_MIN_ROWS = 300
_MAX_WORDS = 30_000
_STEM_LETTERS = 5
_UPDATE_PACE = 0.15


@dataclass(frozen=True, eq=False)
class TokenVocabulary(State, tag="token_vocabulary"):
    """How words map to the rows of an embedding table. Row 0 stands for any unknown word."""

    known: Index
    letters: int | None
    """Words are cut to this length, a crude stem that works in any language."""

    @classmethod
    def fit(cls, corpus: Corpus, letters: int | None) -> "TokenVocabulary":
        words, counts = corpus.words, corpus.word_counts
        if letters is not None:
            cut = Labels.of([word[:letters] for word in words])
            words, counts = cut.names, np.bincount(cut.codes, counts).astype(np.int64)
        return cls(frequent_words(words, counts, 3, _MAX_WORDS, punctuation=True), letters)

    def extended(self, corpus: Corpus) -> "TokenVocabulary":
        found = Labels.of(TokenVocabulary.fit(corpus, self.letters).known.names)
        return TokenVocabulary(self.known.extended(found), self.letters)

    def table_rows(self, words: list[str]) -> Ints:
        cut = words if self.letters is None else [word[: self.letters] for word in words]
        return (self.known.find(cut) + 1).astype(np.uint32)

    def word_rows(self, corpus: Corpus) -> WordRows:
        rows = self.table_rows(corpus.words)
        counts = np.bincount(rows, corpus.word_counts, len(self.known) + 1)
        return WordRows(rows, counts / counts.sum())


Member = tuple[TokenVocabulary, GatedRNN]


class _Reader(NamedTuple):
    """A network, with the row of its table for each word of some corpus."""

    table_rows: Ints
    network: GatedRNN


@dataclass(frozen=True, eq=False)
class FittedRNNComponent(FittedTextModel, tag="rnn_component"):
    members: tuple[Member, ...]
    marks_negation: bool = False

    def __post_init__(self) -> None:
        for vocabulary, network in self.members:
            self.require(len(network.table) == len(vocabulary.known) + 1, "vectors for each word")

    def outputs(self, features: Dataset) -> Floats:
        corpus = as_read(features, self.marks_negation).corpus
        return np.concatenate(list(corpus.shards.gather(_run, self._for(corpus))))

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        row = as_read(row, self.marks_negation)
        ids = row.corpus.joined().ids
        return _mean([rnn.attribute(rows[ids], weights) for rows, rnn in self._for(row.corpus)])

    def updated(self, data: TrainingSet) -> "FittedRNNComponent":
        corpus = as_read(data.features, self.marks_negation).corpus
        tokens, outputs = corpus.joined(), len(self.members[0][1].head.intercepts)
        plan = continuation(data, outputs, _UPDATE_PACE)
        grown = {old: old.extended(corpus) for old in dict(self.members)}

        def continued(member: Member) -> Member:
            vocabulary = grown[member[0]]
            return vocabulary, member[1].continued(tokens, vocabulary.word_rows(corpus), plan)

        return replace(self, members=tuple(parallel_map(continued, self.members)))

    def retrained(self, data: TrainingSet) -> "FittedRNNComponent":
        """A copy whose networks have gone on training, on their own rows and more."""
        corpus = data.shuffled_text.corpus
        grown = {old: old.extended(corpus) for old in dict(self.members)}
        vocabularies = [grown[old] for old, _ in self.members]

        def train(examples: Examples, epochs: int, seed: int) -> _Reader:
            at = seed % len(self.members)
            words = vocabularies[at].word_rows(corpus)
            network = self.members[at][1].retrained(examples, words, epochs, seed)
            return _Reader(words.table_rows, network)

        readers, _ = train_networks(data, corpus.shards, len(self.members), train, _read)
        networks = (each.network for each in readers)
        return replace(self, members=tuple(zip(vocabularies, networks, strict=True)))

    def _for(self, corpus: Corpus) -> list[_Reader]:
        return [_Reader(own.table_rows(corpus.words), rnn) for own, rnn in self.members]


class RNNComponent(TextModel):
    name = "rnn"

    def suits(self, data: TrainingSet) -> bool:
        return len(data) >= _MIN_ROWS

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        if isinstance(previous, FittedRNNComponent) and starts_warm(data):
            return self.result(previous.retrained(data), None)
        corpus = data.shuffled_text.corpus
        vocabularies = [TokenVocabulary.fit(corpus, letters) for letters in (None, _STEM_LETTERS)]
        words = [vocabulary.word_rows(corpus) for vocabulary in vocabularies]

        def train(examples: Examples, epochs: int, seed: int) -> _Reader:
            # Networks that differ in vocabulary and in direction err differently, and average well.
            own, backward = seed % 2, (seed + seed // 2) % 2 == 1
            network = GatedRNN.train(examples, words[own], epochs, seed, backward)
            return _Reader(words[own].table_rows, network)

        # With little text, more networks cost little and steady the most.
        count = 4 if len(corpus) > 2000 and corpus.lengths.sum() < 3e6 else 2
        readers, outputs = train_networks(data, corpus.shards, count, train, _read)
        members = tuple((vocabularies[at % 2], each.network) for at, each in enumerate(readers))
        return self.result(FittedRNNComponent(members, marks_negation=True), outputs)


def _read(tokens: Tokens, reader: _Reader, rows: Ints) -> Floats:
    return reader.network.run(TokenSequences(tokens.ids, tokens.offsets, reader.table_rows), rows)


def _run(tokens: Tokens, readers: list[_Reader]) -> Floats:
    return _mean([_read(tokens, each, np.arange(len(tokens.offsets) - 1)) for each in readers])


def _mean(outputs: list[Floats]) -> Floats:
    return sum(outputs[1:], outputs[0]) / np.float32(len(outputs))
