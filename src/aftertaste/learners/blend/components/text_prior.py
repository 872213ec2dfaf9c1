"""Knowledge of language that comes from outside the file, as more columns for ridge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset, Derivation
from aftertaste.features.word_knowledge import DIMENSIONS, WordKnowledge, row_sums
from aftertaste.text.tokens import Corpus, Tokens

T = TypeVar("T")

_SCALES = np.repeat(np.array([1.4, 0.7, 2.4], np.float32), [1, DIMENSIONS, DIMENSIONS])
"""Of the verdict, the subjects and the opinions."""
_VERDICT_SLOPE = 1.8
"""In standard deviations of the rating. Reviews of beer, wine and films all come near it."""


class TextPrior(State, ABC):
    """Gives each text a row of numbers that owe nothing to any rating.

    They share ridge's penalty with tf-idf rows of length one, so a column's scale says how large a
    weight to expect.
    """

    @property
    def is_multilingual(self) -> bool:
        return False

    @property
    @abstractmethod
    def expected_weights(self) -> Floats:
        """What predicts a standardised rating before any is seen. Ridge shrinks towards these."""

    @abstractmethod
    def transform(self, features: Dataset) -> Floats:
        """Shape (rows, weights)."""

    def predict(self, features: Dataset, weights: Floats) -> Floats:
        return np.asarray(self.transform(features) @ weights)

    @abstractmethod
    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        """Each token's contribution to `predict`."""


@dataclass(frozen=True)
class LexiconPrior(TextPrior, tag="lexicon_prior"):
    """The valences and vectors of English words."""

    @property
    def expected_weights(self) -> Floats:
        return np.asarray(np.append(_VERDICT_SLOPE, np.zeros(2 * DIMENSIONS)) / _SCALES)

    def transform(self, features: Dataset) -> Floats:
        return np.asarray(for_all_folds(features, _knowledge).features(features.corpus) * _SCALES)

    def predict(self, features: Dataset, weights: Floats) -> Floats:
        """Weighs each distinct word's vector once, which is quicker than summing vectors."""
        known = for_all_folds(features, _knowledge)
        return np.concatenate(list(features.corpus.shards.gather(_sums, known, weights * _SCALES)))

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        return for_all_folds(row, _knowledge).contributions(row.corpus.joined(), weights * _SCALES)


def for_all_folds(features: Dataset, derive: Derivation[T]) -> T:
    """`derive` of the whole column that these rows' texts come from, computed once."""
    if features.texts is None:
        return derive(features.corpus, pl.Series(features.text_list(), dtype=pl.String))
    return features.texts.derived(derive)


def _knowledge(corpus: Corpus, _: pl.Series) -> WordKnowledge:
    return WordKnowledge.of(corpus.words)


def _sums(tokens: Tokens, known: WordKnowledge, weights: Floats) -> Floats:
    return row_sums(known.contributions(tokens, weights), tokens.offsets)
