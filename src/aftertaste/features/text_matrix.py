"""From rows to the matrix that a text learner fits: word options, terms and extra columns."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

from aftertaste.arrays import Floats, Ints
from aftertaste.features.matrix import Matrix
from aftertaste.features.rows import Features
from aftertaste.features.vocabulary import TermOptions, Vocabulary
from aftertaste.state import State
from aftertaste.text.words import WordOptions, prepare

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class TextOptions(TermOptions, WordOptions):
    """What every text learner accepts."""


@dataclass(frozen=True, eq=False)
class TextEncoder(State):
    word_options: WordOptions
    vocabulary: Vocabulary

    @classmethod
    def fit(cls, features: Features, options: TextOptions) -> tuple["TextEncoder", Matrix]:
        word_options = _narrowed(options, WordOptions)
        corpus = prepare(features.corpus, word_options)
        vocabulary, matrix = Vocabulary.fit(corpus, _narrowed(options, TermOptions))
        return cls(word_options, vocabulary), matrix

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def transform(self, features: Features) -> Matrix:
        return self.vocabulary.transform(prepare(features.corpus, self.word_options))

    def names(self) -> list[str]:
        return self.vocabulary.terms()

    def spread(
        self, row: Features, columns: Ints, amounts: Floats
    ) -> tuple[Floats, dict[str, float]]:
        """Share columns' amounts among the tokens of `row.corpus`, and name what is not a word."""
        return self.vocabulary.spread(row.corpus, columns, amounts), {}


def _narrowed(options: Any, kind: type[T]) -> T:
    return kind(**{field.name: getattr(options, field.name) for field in fields(kind)})  # type: ignore[arg-type]
