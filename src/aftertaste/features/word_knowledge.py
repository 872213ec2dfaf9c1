"""A few hundred numbers for each English text, from what is known of its words in advance.

With v a token's valence where it stands, e its word vector and w its emphasis:

    verdict  = Σ w·v / (Σ w·|v| + 5)        how favourable the text is, from -1 to 1
    subjects = Σ w·e / √(tokens + 10)       what it speaks of; common words count for little
    opinions = Σ w·v·e / √(tokens + 10)     which kinds of praise and blame it holds

A text in another language has zeros. Saved models weigh these numbers, so the word table and every
constant here are part of the model format.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.jit import kernel
from aftertaste.features.graded_words import graded_valences
from aftertaste.text.clauses import CONTRAST, STOP, clause_roles
from aftertaste.text.sentiment import (
    NEGATOR,
    negated_tokens,
    negation_roles,
    token_valences,
    word_valences,
)
from aftertaste.text.tokens import Corpus, Tokens
from aftertaste.text.word_vectors import word_frequencies, word_vectors

DIMENSIONS = 128
WIDTH = 1 + 2 * DIMENSIONS
_ENGLISH_SHARES = (0.6, 0.8)
"""Of a text's words that the table lists: at which it counts for nothing, and in full."""
_COMMON = 3.2
"""Log10 of uses in a billion words."""
_NEGATOR_VALENCE, _NEGATED_SUBJECT = -0.5, -0.5


class _TokenWeights(NamedTuple):
    """What each token adds to the verdict, and the factors of its vector in the other two."""

    verdict: Floats
    subject: Floats
    opinion: Floats


@dataclass(frozen=True, eq=False)
class WordKnowledge:
    """What is known of each distinct word of a corpus."""

    vectors: Floats
    """A row of zeros, then one for each listed word."""
    vector_rows: Ints
    valences: Floats
    rarities: Floats
    """Near 0 for the commonest words, and near 1 for most."""
    negation_roles: Ints
    clause_roles: Ints
    telling: Mask

    @classmethod
    def of(cls, words: list[str]) -> "WordKnowledge":
        frequencies = word_frequencies(words)
        listed = frequencies > 0
        vectors = word_vectors(["", *(words[at] for at in np.flatnonzero(listed).tolist())])
        rows = (np.cumsum(listed) * listed).astype(np.uint32)
        return cls(
            vectors,
            rows,
            graded_valences(words),
            1 / (1 + 10 ** (frequencies - 6)),
            negation_roles(words),
            clause_roles(words),
            _telling(words, frequencies),
        )

    def features(self, corpus: Corpus) -> Floats:
        """Shape (rows, WIDTH): the verdict, the subjects and the opinions."""
        return np.concatenate(list(corpus.shards.gather(_features, self)))

    def contributions(self, tokens: Tokens, weights: Floats) -> Floats:
        """What each token of a shard adds to its row of `features @ weights`."""
        verdict, subject, opinion = self._weigh(tokens)
        rows = self.vector_rows.take(tokens.ids)
        subjects, opinions = np.einsum("kd,wd->kw", weights[1:].reshape(2, -1), self.vectors)
        return np.asarray(
            weights[0] * verdict + subject * subjects.take(rows) + opinion * opinions.take(rows)
        )

    def _weigh(self, tokens: Tokens) -> _TokenWeights:
        ids, roles = tokens.ids, self.negation_roles
        lengths, emphasis = np.diff(tokens.offsets), np.empty(len(ids), np.float32)
        counts = np.zeros(len(roles), np.int32)
        _emphasise(ids, tokens.offsets, self.clause_roles, counts, emphasis)
        emphasis *= np.repeat(_english(tokens, self.telling, self.vector_rows > 0), lengths)
        opinion = emphasis * token_valences(tokens, roles, self.valences)
        # Whatever is denied, reviews that deny more rate lower.
        verdict = opinion + emphasis * (roles.take(ids) == NEGATOR) * np.float32(_NEGATOR_VALENCE)
        verdict /= np.repeat(row_sums(np.abs(verdict), tokens.offsets) + 5, lengths)
        subject = emphasis * self.rarities.take(ids)
        subject[negated_tokens(tokens, roles)] *= _NEGATED_SUBJECT
        scale = np.repeat((lengths + 10.0).astype(np.float32) ** -0.5, lengths)
        return _TokenWeights(verdict, subject * scale, opinion * scale)


def english_weights(corpus: Corpus) -> Floats:
    """For each text, from 0 for another language or gibberish to 1 for English."""
    frequencies = word_frequencies(corpus.words)
    telling = _telling(corpus.words, frequencies)
    shows = (frequencies > _COMMON) | (np.abs(word_valences(corpus.words)) > 0.5)
    return np.concatenate(
        list(corpus.shards.gather(_shown_english, telling, frequencies > 0, shows))
    )


def row_sums(per_token: Floats | Mask, offsets: Ints) -> Floats:
    sums, filled = np.zeros(len(offsets) - 1, np.float32), offsets[:-1] < offsets[1:]
    sums[filled] = np.add.reduceat(per_token, offsets[:-1][filled], dtype=np.float32)
    return sums


def _telling(words: list[str], frequencies: Floats) -> Mask:
    """The words that show a text's language.

    A rare or short word proves little by being listed: the table also has "leider" and "das".
    """
    letters = np.fromiter(map(len, map(str.encode, words)), np.int64, len(words))
    letters *= np.fromiter(map(str.isalpha, words), bool, len(words))
    is_common = frequencies > np.where(letters > 4, _COMMON, 4.7)
    return np.asarray((letters > 2) & (is_common | (frequencies == 0)))


def _shown_english(tokens: Tokens, telling: Mask, listed: Mask, shows: Mask) -> Floats:
    """With no common or opinionated word, as in "lorem ipsum", nothing shows English."""
    has_common = row_sums(shows.take(tokens.ids), tokens.offsets) > 0
    return np.asarray(_english(tokens, telling, listed) * has_common)


def _english(tokens: Tokens, telling: Mask, listed: Mask) -> Floats:
    words, known = (
        row_sums(each.take(tokens.ids), tokens.offsets) for each in (telling, telling & listed)
    )
    # One known word is added, so that a slip of the pen in a short text is forgiven.
    return np.interp((known + 1) / (words + 1), _ENGLISH_SHARES, (0, 1)).astype(np.float32)


def _features(tokens: Tokens, known: WordKnowledge) -> Floats:
    verdict, subject, opinion = known._weigh(tokens)
    out = np.zeros((len(tokens.offsets) - 1, WIDTH), np.float32)
    rows = known.vector_rows.take(tokens.ids)
    _add_vectors(rows, tokens.offsets, known.vectors, subject, opinion, out)
    out[:, 0] = row_sums(verdict, tokens.offsets)
    return out


@kernel
def _emphasise(ids: Ints, offsets: Ints, roles: Ints, counts: Ints, out: Floats) -> None:
    """More for a review's close; less for a repeated word, and for what comes before "but"."""
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        for at in range(start, stop):
            counts[ids[at]] += 1
        closing, conceded = 0.6, False
        for at in range(stop - 1, start - 1, -1):
            role = roles[ids[at]]
            conceded = role != STOP and (conceded or role == CONTRAST)
            out[at] = (0.85 + closing) * (0.7 if conceded else 1.0) / np.sqrt(counts[ids[at]])
            closing = closing * 0.96 if closing > 1e-4 else 0.0
        for at in range(start, stop):
            counts[ids[at]] = 0


@kernel
def _add_vectors(
    rows: Ints, offsets: Ints, vectors: Floats, subject: Floats, opinion: Floats, out: Floats
) -> None:
    for text in range(len(out)):
        for at in range(offsets[text], offsets[text + 1]):
            vector, first, second = vectors[rows[at]], subject[at], opinion[at]
            for k in range(DIMENSIONS):
                out[text, 1 + k] += first * vector[k]
                out[text, 1 + DIMENSIONS + k] += second * vector[k]
