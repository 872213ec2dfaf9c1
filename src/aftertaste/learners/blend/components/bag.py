"""A multilayer perceptron on the tf-idf of words, pairs and triples."""

from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.csr import Csr, Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.features.vocabulary import TermOptions, Vocabulary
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
from aftertaste.learners.neural.bag_mlp import BagMLP
from aftertaste.learners.neural.sgd import Examples
from aftertaste.text.tokens import Corpus

MIN_ROWS = 15_000
"""From here on it holds all that ridge would add."""
_TERMS = TermOptions(ngrams=(1, 3), punctuation=True, min_reviews=5, max_terms=400_000)
_UPDATE_PACE = 0.6
_TRIGRAM_TOKENS = 40_000_000
"""Past this, counting trigrams takes more memory than their small gain is worth."""
_SAMPLE_TOKENS = {2: 30_000_000, 3: 15_000_000}
"""By the longest term. A larger corpus has nearly the same commonest terms as this sample."""


@dataclass(frozen=True, eq=False)
class FittedBagComponent(FittedTextModel, tag="bag_component"):
    vocabulary: Vocabulary
    network: BagMLP
    marks_negation: bool = False

    def __post_init__(self) -> None:
        self.require(len(self.network.weights) == len(self.vocabulary), "weights for each term")

    def outputs(self, features: Dataset) -> Floats:
        matrix = self.vocabulary.transform(as_read(features, self.marks_negation).corpus)
        return np.concatenate(list(matrix.shards.gather(_run, self.network)))

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        row = as_read(row, self.marks_negation)
        entries = self.vocabulary.transform(row.corpus).joined()
        contributions = self.network.attribute(entries, weights)
        return self.vocabulary.share_among_tokens(row.corpus, entries.columns, contributions)

    def updated(self, data: TrainingSet) -> "FittedBagComponent":
        corpus = as_read(data.features, self.marks_negation).corpus
        vocabulary = self.vocabulary.extended(corpus)
        matrix = vocabulary.transform(corpus).joined()
        plan = continuation(data, len(self.network.head.intercepts), _UPDATE_PACE)
        network = self.network.continued(matrix, len(vocabulary), plan)
        return replace(self, vocabulary=vocabulary, network=network)


class BagComponent(TextModel):
    name = "bag"

    def suits(self, data: TrainingSet) -> bool:
        return len(data) >= MIN_ROWS

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        if isinstance(previous, FittedBagComponent) and starts_warm(data):
            vocabulary, matrix = _more_terms(previous.vocabulary, data)
            learn = previous.network.retrained
        else:
            vocabulary, matrix = _terms_of(data.shuffled_text.corpus)
            learn = BagMLP.train

        def train(examples: Examples, epochs: int, seed: int) -> BagMLP:
            return learn(examples, len(vocabulary), epochs, seed)

        (network,), outputs = train_networks(data, matrix.shards, 1, train, _run)
        return self.result(FittedBagComponent(vocabulary, network, marks_negation=True), outputs)


def _terms_of(shuffled: Corpus) -> tuple[Vocabulary, Matrix]:
    ends = np.cumsum(shuffled.lengths)
    longest = 3 if ends[-1] < _TRIGRAM_TOKENS else 2
    options, sampled = replace(_TERMS, ngrams=(1, longest)), ends < _SAMPLE_TOKENS[longest]
    if sampled.all():
        return Vocabulary.fit(shuffled, options)
    vocabulary = Vocabulary.learn(shuffled.take(sampled), options)
    return vocabulary, vocabulary.transform(shuffled)


def _more_terms(old: Vocabulary, data: TrainingSet) -> tuple[Vocabulary, Matrix]:
    """Only the rows that `old` has not counted are searched for terms."""
    assert data.seen is not None
    shuffled, origins = data.shuffled_text
    sampled = np.cumsum(shuffled.lengths) < _SAMPLE_TOKENS[old.options.ngrams[1]]
    vocabulary = old.extended(shuffled.take(sampled & ~data.seen[origins]))
    return vocabulary, vocabulary.transform(shuffled)


def _run(matrix: Csr, network: BagMLP, rows: Ints | None = None) -> Floats:
    return network.run(matrix, np.arange(len(matrix.offsets) - 1) if rows is None else rows)
