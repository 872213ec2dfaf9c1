"""From rows to the matrix that a text learner fits: word options, terms and extra columns."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr, Matrix
from aftertaste.features.dataset import Dataset, Texts
from aftertaste.features.experience import Experience
from aftertaste.features.keys import Derived, Key
from aftertaste.features.vocabulary import TermOptions, Vocabulary
from aftertaste.text.characters import is_punctuation
from aftertaste.text.syntax import dependency_pairs, followed_by, tags_as_words
from aftertaste.text.tokens import Corpus, Tokens
from aftertaste.text.words import TAGGERS, WordOptions, prepare

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class TextOptions(TermOptions, WordOptions):
    """What every text learner accepts."""

    length: bool = False
    """Add a column with the number of words."""
    experience: bool = False
    """Add a column with the number of the reviewer's earlier reviews."""

    def __post_init__(self) -> None:
        TermOptions.__post_init__(self)
        WordOptions.__post_init__(self)


@dataclass(frozen=True, eq=False)
class TextVectorizer(State, tag="text_vectorizer"):
    word_options: WordOptions
    vocabulary: Vocabulary
    extras: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The columns after the terms, each with its largest and its typical value in training."""
    experience: Experience | None = None

    @classmethod
    def fit(
        cls, features: Dataset, options: TextOptions, *, fields: bool = True
    ) -> tuple["TextVectorizer", Matrix]:
        """Without `fields`, every term is plain words, as a table of phrases needs."""
        word_options = _narrowed(options, WordOptions)
        corpus = prepared_corpus(features, word_options)
        vocabulary, matrix = Vocabulary.fit(corpus, _narrowed(options, TermOptions), fields=fields)
        counts, experience = {}, None
        if options.length:
            counts["length"] = word_lengths(features.corpus)
        if options.experience:
            experience = Experience.of(features)
            # Nothing is known to come before a training review that has no time.
            counts["experience"] = experience.before(features) * features.notnull("time")
        extras = {
            name: (float(count.max()), float(np.sqrt(np.mean(count**2.0))) or 1.0)
            for name, count in counts.items()
        }
        encoder = cls(word_options, vocabulary, extras, experience)
        return encoder, encoder._with_extras(matrix, counts)

    @property
    def width(self) -> int:
        return len(self.vocabulary) + len(self.extras)

    def transform(self, features: Dataset) -> Matrix:
        matrix = self.vocabulary.transform(prepared_corpus(features, self.word_options))
        counts = {}
        if "length" in self.extras:
            counts["length"] = word_lengths(features.corpus)
        if self.experience is not None:
            counts["experience"] = self.experience.before(features)
        return self._with_extras(matrix, counts)

    def without_users(self) -> "TextVectorizer":
        return replace(self, experience=self.experience and self.experience.without_users())

    def names(self) -> list[str]:
        return [*self.vocabulary.terms(), *(f"({name})" for name in self.extras)]

    def share_among_tokens(
        self, row: Dataset, columns: Ints, contributions: Floats
    ) -> tuple[Floats, dict[Key, float]]:
        """Share contributions among the tokens of `row.corpus`, and name what is not a word."""
        parts: dict[Key, float] = {
            Derived(name): float(contributions[columns == column].sum())
            for column, name in enumerate(self.extras, len(self.vocabulary))
        }
        if self.word_options == WordOptions():
            return self.vocabulary.share_among_tokens(row.corpus, columns, contributions), parts
        row = _with_spans(row)
        prepared = prepared_corpus(row, self.word_options)
        starts = _starts(row.corpus)
        shares = np.zeros(len(starts))
        sources = np.searchsorted(starts, _starts(prepared))
        np.add.at(
            shares, sources, self.vocabulary.share_among_tokens(prepared, columns, contributions)
        )
        return shares, parts

    def _with_extras(self, matrix: Matrix, counts: dict[str, Ints]) -> Matrix:
        if not self.extras:
            return matrix
        # Scaled to weigh about as much as one word, and never beyond what training saw.
        columns = [counts[name].clip(max=top) / usual for name, (top, usual) in self.extras.items()]
        shards = matrix.shards.map(
            _widened, matrix.colocate(np.column_stack(columns)), matrix.width
        )
        return Matrix(shards, matrix.bounds, self.width)


def prepared_corpus(features: Dataset, options: WordOptions) -> Corpus:
    tagger = TAGGERS[options.tagger]
    source = features.derived_corpus(tagger) if options.needs_tagger else features.corpus
    corpus = prepare(source, options)
    if options.tag_ngrams:
        corpus = followed_by(corpus, tags_as_words(source))
    if options.dependencies:
        corpus = followed_by(corpus, features.derived_corpus(dependency_pairs))
    return corpus


def word_lengths(corpus: Corpus) -> Ints:
    """Words in each row, not counting punctuation."""
    marks = np.array([is_punctuation(word) for word in corpus.words], bool)
    return np.concatenate(list(corpus.shards.gather(_word_lengths, marks)))


def _word_lengths(tokens: Tokens, marks: Mask) -> Ints:
    marks_before = np.searchsorted(np.flatnonzero(marks.take(tokens.ids)), tokens.offsets)
    return np.diff(tokens.offsets - marks_before)


def _widened(rows: Csr, extra: Floats, first_column: int) -> Csr:
    count = extra.shape[1]
    ends = np.repeat(rows.offsets[1:].astype(np.int64), count)
    columns = np.insert(rows.columns, ends, np.tile(first_column + np.arange(count), len(extra)))
    offsets = rows.offsets.astype(np.int64) + count * np.arange(len(rows.offsets))
    return Csr.of(offsets, columns, np.insert(rows.values, ends, extra.ravel()))


def _with_spans(row: Dataset) -> Dataset:
    if row.texts is None or row.texts.spans:
        return row
    text = row.texts.series if row.text_rows is None else row.texts.series.filter(row.text_rows)
    return replace(row, texts=Texts(text, spans=True), text_rows=None)


def _starts(corpus: Corpus) -> Ints:
    spans = corpus.joined().spans
    return np.zeros(0, np.int32) if spans is None else spans[:, 0]


def _narrowed(options: Any, kind: type[T]) -> T:
    return kind(**{each.name: getattr(options, each.name) for each in fields(kind)})  # type: ignore[arg-type]
