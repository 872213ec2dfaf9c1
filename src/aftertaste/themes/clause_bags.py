"""Texts as bags of words, one for each clause."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import polars as pl
from scipy import sparse

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.parallel import LocalShards
from aftertaste.text.clauses import Clauses, clause_roles, split_clauses
from aftertaste.text.tokens import Tokens, merge_shards, tokenize_shard


@dataclass(frozen=True)
class ClauseBags:
    """Some texts, few enough to hold at once, with a vocabulary of their own."""

    words: list[str]
    tokens: Tokens
    clauses: Clauses

    @classmethod
    def of(cls, texts: pl.Series, *, spans: bool = False) -> "ClauseBags":
        corpus = merge_shards(LocalShards([tokenize_shard(texts, spans)]))
        tokens = corpus.joined()
        return cls(corpus.words, tokens, split_clauses(tokens, clause_roles(corpus.words)))

    @cached_property
    def counts(self) -> Ints:
        """How often each word occurs."""
        return np.bincount(self.tokens.ids, minlength=len(self.words))

    def matrix(self, columns: Ints, width: int) -> sparse.csr_array:
        """A row for each clause, which counts its tokens. `columns` has each token's, or -1."""
        kept = np.flatnonzero(columns >= 0)
        bounds = np.append(np.searchsorted(kept, self.clauses.starts), len(kept))
        parts = np.ones(len(kept), np.float32), columns[kept], bounds.astype(columns.dtype)
        return sparse.csr_array(parts, shape=(len(self.clauses), width))

    def word_matrix(self, chosen: Mask) -> sparse.csr_array:
        """How often each clause has each of the chosen words."""
        columns = np.where(chosen, np.arange(len(chosen), dtype=np.int32), -1)
        return self.matrix(columns.take(self.tokens.ids), len(chosen))

    def sums(self, per_token: Floats) -> Floats:
        """Each clause's total."""
        return np.add.reduceat(per_token, self.clauses.starts)

    def neighbours(self, by_link: tuple[float, float, float]) -> sparse.csr_array:
        """The symmetric matrix that ties each clause to the next, by how the two are linked."""
        ties = np.array([*by_link, 0], np.float32)[self.clauses.links[1:]]
        shape = (len(self.clauses),) * 2
        return sparse.diags_array([ties, ties], offsets=[1, -1], shape=shape, format="csr")

    def positions_in(self, vocabulary: dict[str, int]) -> Ints:
        """Where each word stands in another vocabulary, or -1."""
        return np.fromiter(map(vocabulary.get, self.words, repeat(-1)), np.int32, len(self.words))
