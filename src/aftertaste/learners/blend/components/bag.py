"""A multilayer perceptron on the tf-idf of words, pairs and triples."""

from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.csr import Csr
from aftertaste.features.dataset import Dataset
from aftertaste.features.negation import with_negation_marked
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
    train_networks,
)
from aftertaste.learners.blend.components.text_update import continuation
from aftertaste.learners.neural.bag_mlp import BagMLP
from aftertaste.learners.neural.sgd import Targets

MIN_ROWS = 15_000
"""From here on it holds all that ridge would add."""
_TERMS = TermOptions(ngrams=(1, 3), punctuation=True, min_reviews=5, max_terms=400_000)
_UPDATE_PACE = 0.6
_TRIGRAM_TOKENS = 40_000_000
"""Past this, counting trigrams takes more memory than their small gain is worth."""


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
        corpus = with_negation_marked(data.features).corpus
        terms = _TERMS if corpus.lengths.sum() < _TRIGRAM_TOKENS else replace(_TERMS, ngrams=(1, 2))
        vocabulary, sharded = Vocabulary.fit(corpus, terms)
        matrix = sharded.joined(use_up=True)

        def train(rows: Ints, targets: Targets, epochs: int, seed: int) -> BagMLP:
            return BagMLP.train(matrix, len(vocabulary), rows, targets, epochs, seed)

        (network,), outputs = train_networks(data, 1, train, lambda n, rows: n.run(matrix, rows))
        return self.result(FittedBagComponent(vocabulary, network, marks_negation=True), outputs)


def _run(rows: Csr, network: BagMLP) -> Floats:
    return network.run(rows, np.arange(len(rows.offsets) - 1))
