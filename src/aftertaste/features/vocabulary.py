"""The terms that a model knows, and the count or tf-idf matrix of a corpus over them."""

import functools
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.errors import OptionError
from aftertaste.features.counting import (
    BREAK,
    MAX_WORDS,
    WORD_BITS,
    Counts,
    KeyTable,
    count_terms,
    weigh,
)
from aftertaste.features.csr import Csr, Matrix
from aftertaste.features.ids import Index, Labels
from aftertaste.parallel import Shards, parallel_map, thread_count
from aftertaste.text.characters import MARKS
from aftertaste.text.field_words import onto_own_tokens, with_field_words
from aftertaste.text.tokens import Corpus, Tokens

_TABLE_BYTES_A_KEY = 20
"""For each shard's each key, of which about a quarter are new to the table."""
_MERGING_THREADS = 4
"""Each part has to scan all the keys, so more would not help."""


@dataclass(frozen=True, kw_only=True)
class TermOptions(State, tag="term_options"):
    ngrams: tuple[int, int] = (1, 2)
    """The fewest and most words in a term."""
    weighting: Literal["tfidf", "counts", "binary"] = "tfidf"
    """tfidf is (1 + ln count) × smoothed idf, with rows scaled to unit length."""
    min_reviews: int = 2
    """A term in fewer training reviews than this is left out."""
    max_words: int = MAX_WORDS
    max_phrases: int | None = None
    """Keep only this many terms of two or more words, the most frequent."""
    max_terms: int = 1 << 20
    punctuation: bool = False
    """Count punctuation marks as words. Otherwise they end a phrase."""

    def __post_init__(self) -> None:
        self.require(self.weighting in ("tfidf", "counts", "binary"), "a known weighting")
        if not 1 <= self.ngrams[0] <= self.ngrams[1] <= 3:
            raise OptionError(f"ngrams must be two rising numbers from 1 to 3, not {self.ngrams}.")
        if min(self.min_reviews, self.max_words, self.max_terms) < 1 or (self.max_phrases or 0) < 0:
            raise OptionError("min_reviews, max_words, max_phrases and max_terms must be positive.")


@dataclass(frozen=True, eq=False)
class Vocabulary(State, tag="vocabulary"):
    """Columns run from the most frequent term down, which keeps the busy weights in cache."""

    options: TermOptions
    words: Index
    keys: Ints
    rows_with: Ints
    """The number of training reviews that hold each term."""
    rows: int
    fields: bool = False
    """Whether training had text in several fields, whose words are then counted twice."""

    def __post_init__(self) -> None:
        self.require(self.keys.dtype == np.uint64 and self.rows_with.dtype == np.uint32, "integers")
        self.require(self.keys.shape == self.rows_with.shape == (len(self),), "a count a term")

    @classmethod
    def fit(
        cls, corpus: Corpus, options: TermOptions, *, fields: bool = True
    ) -> tuple["Vocabulary", Matrix]:
        """Learn the terms of `corpus`, and return its matrix too.

        With `fields`, a word outside the body also counts under its field, as "cons:battery".
        """
        vocabulary, counted = cls._counted(corpus, options, fields)
        shards = counted.map_consuming(_weighed, vocabulary)
        return vocabulary, Matrix(shards, corpus.bounds, len(vocabulary))

    @classmethod
    def learn(cls, corpus: Corpus, options: TermOptions) -> "Vocabulary":
        """As `fit`, where the matrix is not wanted."""
        return cls._counted(corpus, options, True)[0]

    @classmethod
    def _counted(
        cls, corpus: Corpus, options: TermOptions, fields: bool
    ) -> tuple["Vocabulary", Shards[Counts]]:
        plain, corpus = corpus, with_field_words(corpus) if fields else corpus
        limits = options.min_reviews, options.max_words, options.punctuation
        words = frequent_words(corpus.words, corpus.word_counts, *limits).names
        counted = corpus.shards.map(count_terms, Index(words).find(corpus.words), *options.ngrams)
        keys, rows_with = _frequent_terms(counted, options)
        # Words run from the most frequent down, so those that no term kept are at the end.
        used = Index(words[: max(int(slots.max(initial=0)) for slots in _word_slots(keys))])
        return cls(options, used, keys, rows_with, len(corpus), corpus is not plain), counted

    def __len__(self) -> int:
        return len(self.keys)

    def extended(self, corpus: Corpus) -> "Vocabulary":
        """With these rows counted, and at the end the terms that they alone hold often enough.

        A full vocabulary takes only new words, since the phrases that it lacks are merely rare.
        """
        corpus, options = with_field_words(corpus) if self.fields else corpus, self.options
        limits = options.min_reviews, options.max_words, options.punctuation
        frequent = frequent_words(corpus.words, corpus.word_counts, *limits).names
        words = Index(self.words.extended(Labels.of(frequent)).names[:MAX_WORDS])
        counted = corpus.shards.map(count_terms, words.find(corpus.words), *options.ngrams)
        table = KeyTable()
        for keys, rows_with in counted.gather(_frequencies):
            table.add(keys, rows_with)
        columns, counts = self.table.find(table.keys), table.sums.astype(np.uint32)
        is_new = (columns < 0) & (counts >= options.min_reviews)
        if len(self) >= options.max_terms:
            is_new &= table.keys <= MAX_WORDS
        rows_with = np.append(self.rows_with, counts[is_new])
        rows_with[columns[columns >= 0]] += counts[columns >= 0]
        keys, rows = np.append(self.keys, table.keys[is_new]), self.rows + len(corpus)
        return Vocabulary(options, words, keys, rows_with, rows, self.fields)

    def transform(self, corpus: Corpus) -> Matrix:
        corpus = with_field_words(corpus) if self.fields else corpus
        shards = corpus.shards.map(_counted_and_weighed, self.words.find(corpus.words), self)
        return Matrix(shards, corpus.bounds, len(self))

    def terms(self, columns: Ints | None = None) -> list[str]:
        """Spell the given columns, or all."""
        keys = self.keys if columns is None else self.keys[columns]
        names = pl.Series([None, *self.words.names], dtype=pl.String)
        parts = [names.gather(slot) for slot in _word_slots(keys)]
        return pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True))[:, 0].to_list()

    def term_lengths(self) -> Ints:
        """The number of words in each term."""
        return 1 + (self.keys > MAX_WORDS) + (self.keys >= 1 << 2 * WORD_BITS)

    def share_among_tokens(self, corpus: Corpus, columns: Ints, contributions: Floats) -> Floats:
        """Split each term's contribution evenly among its tokens, in a corpus of one row."""
        augmented = with_field_words(corpus) if self.fields else corpus
        words = self.words.find(augmented.words)[augmented.joined().ids]
        contribution_of = dict(zip(columns.tolist(), contributions.tolist(), strict=True))
        shares = np.zeros(len(words))
        for length in range(self.options.ngrams[0], min(self.options.ngrams[1], len(words)) + 1):
            windows = np.lib.stride_tricks.sliding_window_view(words, length)
            starts = np.flatnonzero((windows != BREAK).all(axis=1))
            shifts = np.arange(length, dtype=np.uint64)[::-1] * np.uint64(WORD_BITS)
            keys = ((windows[starts] + 1).astype(np.uint64) << shifts).sum(axis=1)
            terms, which, repeats = np.unique(
                self.table.find(keys), return_inverse=True, return_counts=True
            )
            each = (
                np.array([contribution_of.get(term, 0.0) for term in terms.tolist()])
                / repeats
                / length
            )
            for position in range(length):
                shares[starts + position] += each[which]
        return onto_own_tokens(corpus, shares) if self.fields else shares

    @cached_property
    def table(self) -> KeyTable:
        table = KeyTable()
        table.add(self.keys, self.rows_with)
        return table

    @cached_property
    def columns(self) -> Ints:
        return np.arange(len(self), dtype=np.int32)

    @cached_property
    def scales(self) -> Floats:
        """Each column's factor, then a zero for terms that have no column."""
        scales = np.zeros(len(self) + 1, np.float32)
        if self.options.weighting == "tfidf":
            scales[:-1] = np.log((1 + self.rows) / (1.0 + self.rows_with)) + 1
        else:
            scales[:-1] = 1
        return scales


def frequent_words(
    words: list[str], counts: Ints, min_count: int, most: int, punctuation: bool
) -> Index:
    """Ties go by spelling, so that the order owes nothing to rows that were not counted."""
    table = pl.DataFrame({"count": counts, "word": words}, {"count": pl.Int64, "word": pl.String})
    wanted = (pl.col("count") >= min_count) & (punctuation | ~pl.col("word").is_in([*MARKS, "..."]))
    ranked = table.filter(wanted).sort("count", "word", descending=[True, False])
    return Index(ranked["word"].head(min(most, MAX_WORDS)).to_list())


def _word_slots(keys: Ints) -> list[Ints]:
    """For each of a term's three places, one more than the id of its word, or 0 for none."""
    return [(keys >> np.uint64(WORD_BITS * back)) & np.uint64(MAX_WORDS) for back in (2, 1, 0)]


def _frequencies(counted: Counts) -> tuple[Ints, Ints]:
    return counted.keys, counted.rows_with


def _key_count(frequencies: tuple[Ints, Ints]) -> int:
    return len(frequencies[0])


def _part_of(frequencies: tuple[Ints, Ints], part: int, parts: int) -> tuple[Ints, Ints]:
    keys, rows_with = frequencies
    own = np.flatnonzero(keys & np.uint64(parts - 1) == part) if parts > 1 else slice(None)
    return keys[own], rows_with[own]


def _frequent_terms(counted: Shards[Counts], options: TermOptions) -> tuple[Ints, Ints]:
    """The keys and review counts of the terms to keep, the most frequent first.

    Most terms of a large corpus occur once. Summing a part of the keys at a time, and keeping only
    the best so far, bounds the tables and lets threads share the work, with the same result.
    """
    frequencies = counted.map(_frequencies)
    needed = sum(frequencies.gather(_key_count)) * _TABLE_BYTES_A_KEY
    threads = min(thread_count(), _MERGING_THREADS) if len(counted) > 1 else 1
    parts = 1 << ((needed // max(counted.spare_bytes, 1 << 24) + 1) * threads - 1).bit_length()

    def common_terms(part: int) -> pl.DataFrame:
        table = KeyTable()
        for keys, rows_with in frequencies.gather(_part_of, part, parts):
            table.add(keys, rows_with)
        common = np.flatnonzero(table.sums >= options.min_reviews)
        return pl.DataFrame({"rows": table.sums[common], "key": table.keys[common]})

    best: list[pl.DataFrame] = []
    for found in parallel_map(common_terms, range(parts), ahead=0):
        best.append(found)
        if sum(map(len, best)) > 2 * options.max_terms:
            best = [_most_frequent(pl.concat(best), options)]
    ranked = _most_frequent(pl.concat(best), options)
    return ranked["key"].to_numpy(writable=True), ranked["rows"].to_numpy(writable=True)


def _most_frequent(ranked: pl.DataFrame, options: TermOptions) -> pl.DataFrame:
    ranked = ranked.sort("rows", "key", descending=[True, False])
    if options.max_phrases is not None:
        is_phrase = pl.col("key") > MAX_WORDS
        ranked = ranked.filter(~is_phrase | (is_phrase.cum_sum() <= options.max_phrases))
    return ranked.head(options.max_terms)


@functools.cache
def _count_values(weighting: str) -> Floats:
    """What each possible count is worth."""
    counts = np.arange(1 << 16, dtype=np.float32).clip(min=1)
    values = {"tfidf": 1 + np.log(counts), "counts": counts, "binary": np.ones_like(counts)}
    return np.asarray(values[weighting])


def _weighed(counted: Counts, vocabulary: Vocabulary) -> Csr:
    columns = vocabulary.table.find(counted.keys)
    entries = int(counted.rows_with[columns >= 0].sum())
    return _rows(counted, columns, vocabulary.scales[columns], entries, vocabulary.options)


def _counted_and_weighed(tokens: Tokens, word_map: Ints, vocabulary: Vocabulary) -> Csr:
    options = vocabulary.options
    counted = vocabulary.table.count(tokens, word_map, *options.ngrams)
    return _rows(counted, vocabulary.columns, vocabulary.scales, int(counted.offsets[-1]), options)


def _rows(
    counted: Counts, columns: Ints, scales: Floats, entries: int, options: TermOptions
) -> Csr:
    # One spare entry takes the kernel's write for an unknown last term.
    per_entry = np.empty(entries + 1, np.uint32), np.empty(entries + 1, np.float32)
    out = np.zeros_like(counted.offsets), *per_entry
    weigh(
        counted,
        columns,
        scales,
        _count_values(options.weighting),
        options.weighting == "tfidf",
        out,
    )
    return Csr(out[0], out[1][:-1], out[2][:-1])
