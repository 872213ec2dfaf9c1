"""A corpus as clauses, each with the ids of its words and terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr, Matrix, row_offsets
from aftertaste.features.ids import Index
from aftertaste.features.vocabulary import frequent_words
from aftertaste.parallel import LocalShards
from aftertaste.text.clauses import COMMA, MARK, Clauses, clause_roles, split_clauses
from aftertaste.text.sentiment import negated_tokens, negation_roles
from aftertaste.text.tokens import Corpus, Tokens

_ANDS = ["and", "&", "und", "et", "y"]
"""These cut as a comma does, since "a fine head and a wonderful aroma" speaks of two aspects."""
_MAX_WORDS = 20_000
_MAX_PAIR_BITS = 16
_TOKENS_A_PAIR_BUCKET = 8
_GOLDEN_RATIO = np.uint32(0x9E3779B1)
"""The multiplier of Fibonacci hashing."""


@dataclass(frozen=True)
class ClauseTerms:
    """The known words of some reviews, by clause."""

    clauses: Clauses
    bounds: Ints
    """Review `i` holds the clauses `bounds[i]` up to `bounds[i + 1]`."""
    words: Csr
    """A row for each clause, with an entry for each use of a known word."""
    terms: Ints
    """Shape (entries of `words`, 2): the word as plain or negated, and with the word before it."""

    @classmethod
    def concatenate(cls, shards: Sequence["ClauseTerms"]) -> "ClauseTerms":
        """Token positions still count from the start of each shard."""
        sizes = np.concatenate([np.diff(shard.bounds) for shard in shards])
        starts, stops, links = (
            np.concatenate([getattr(shard.clauses, name) for shard in shards])
            for name in ("starts", "stops", "links")
        )
        columns = np.concatenate([shard.words.columns for shard in shards])
        offsets = row_offsets(np.concatenate([shard.words.lengths() for shard in shards]))
        return cls(
            Clauses(starts, stops, np.repeat(np.arange(len(sizes)), sizes), links),
            row_offsets(sizes),
            _counts(offsets, columns),
            np.concatenate([shard.terms for shard in shards]),
        )

    def matrix(self, width: int) -> Matrix:
        """The count of each word in each clause."""
        return Matrix(LocalShards([self.words]), np.array([0, len(self.clauses)]), width)

    def sum_by_review(self, per_clause: Floats) -> Floats:
        """From shape (clauses, k) to (reviews, k)."""
        sums = np.zeros((len(self.bounds) - 1, per_clause.shape[1]), per_clause.dtype)
        spoken = np.diff(self.bounds) > 0
        sums[spoken] = np.add.reduceat(per_clause, self.bounds[:-1][spoken])
        return sums


@dataclass(frozen=True, eq=False)
class ClauseVocabulary(State, tag="clause_vocabulary"):
    """The terms are each word, then each word under negation, then hashed pairs of words."""

    words: Index
    pair_bits: int

    def __post_init__(self) -> None:
        self.require(1 <= self.pair_bits <= _MAX_PAIR_BITS, "a size for the table of pairs")

    @classmethod
    def fit(cls, corpus: Corpus, extra: list[str]) -> "ClauseVocabulary":
        """The commonest words of `corpus`, and the `extra` ones whether it uses them or not."""
        common = frequent_words(corpus.words, corpus.word_counts, 1, _MAX_WORDS, False).names
        bits = (int(corpus.lengths.sum()) // _TOKENS_A_PAIR_BUCKET).bit_length()
        return cls(Index(list(dict.fromkeys(common + extra))), min(bits + 1, _MAX_PAIR_BITS))

    @property
    def term_count(self) -> int:
        return 2 * len(self.words) + (1 << self.pair_bits)

    def read(self, corpus: Corpus) -> Iterator[ClauseTerms]:
        """One for each shard."""
        roles = clause_roles(corpus.words)
        roles[Index(_ANDS).find(corpus.words) >= 0] = COMMA
        ids = np.where(roles < MARK, self.words.find(corpus.words), -1)
        sizes = len(self.words), self.pair_bits
        return corpus.shards.gather(_read_shard, ids, roles, negation_roles(corpus.words), *sizes)


def _read_shard(
    tokens: Tokens, word_ids: Ints, roles: Ints, negation: Ints, width: int, pair_bits: int
) -> ClauseTerms:
    clauses, ids = split_clauses(tokens, roles), word_ids.take(tokens.ids)
    known = np.flatnonzero(ids >= 0)
    words = ids.take(known).astype(np.uint32)
    offsets = np.append(np.searchsorted(known, clauses.starts), len(known))
    previous = np.append(np.uint32(0), words + np.uint32(1))
    previous[offsets] = 0
    terms = np.empty((len(words), 2), np.uint32)
    terms[:, 0] = words + np.uint32(width) * negated_tokens(tokens, negation).take(known)
    hashed = (previous[:-1] * np.uint32(width) + words) * _GOLDEN_RATIO
    terms[:, 1] = (hashed >> np.uint32(32 - pair_bits)) + np.uint32(2 * width)
    bounds = np.searchsorted(clauses.rows, np.arange(len(tokens.offsets)))
    return ClauseTerms(clauses, bounds, _counts(offsets, words), terms)


def _counts(offsets: Ints, columns: Ints) -> Csr:
    return Csr.of(offsets, columns, np.ones(len(columns), np.float32))


def padded(values: Floats) -> Floats:
    """With zeros after the last axis, up to one of the few widths that kernels are compiled for."""
    wide = np.zeros((*values.shape[:-1], -(-values.shape[-1] // 8) * 8), np.float32)
    wide[..., : values.shape[-1]] = values
    return wide
