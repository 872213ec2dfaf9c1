"""How much a text is like those that a model learned from.

A text model gives a confident answer to anything. Two signs show that it should not be believed:
many of the words are unknown, as in another language or gibberish; or, in a longer text, many are
rare, as when it is about another subject. "Many" means more than in 99% of the training texts.

A model that knows English words in advance is spared the first sign for English texts, and no word
of praise or blame is rare to it.
"""

from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.features.ids import Index, Labels
from aftertaste.features.vocabulary import frequent_words
from aftertaste.features.word_knowledge import english_weights
from aftertaste.text.characters import are_punctuation, initials
from aftertaste.text.sentiment import word_valences
from aftertaste.text.tokens import Corpus, Tokens

_MAX_WORDS = 50_000
_RARE_MASS = 0.1
"""Rare words are those that together make up this share of the training text."""
_KNOWN_SHARES = (0.2, 0.5)
"""Of the usual share of known words: at which a text's weight is 0, and 1."""
_MARK, _COMMON, _RARE, _UNKNOWN = range(4)


@dataclass(frozen=True)
class ShareLimit(State, tag="share_limit"):
    """How large a share of a text's words may be of some kind before it counts for less."""

    usual: float
    prior_words: int
    """A text's share is shrunk as if by this many usual words, since a short text proves little."""
    start: float
    stop: float
    """The weight falls from 1 to 0 between these shares."""

    @classmethod
    def of(cls, counts: Ints, words: Ints, prior_words: int, least_margin: float) -> "ShareLimit":
        """However uniform the texts are, `least_margin` above their median is still familiar."""
        usual = float(counts.sum() / words.sum())
        shares = (counts + prior_words * usual) / (words + prior_words)
        median, limit = np.quantile(shares[words > 0], [0.5, 0.99]).tolist()
        margin = max(limit - median, least_margin)
        return cls(usual, prior_words, median + margin, median + 1.5 * margin)

    def weights(self, counts: Ints, words: Ints) -> Floats:
        shares = (counts + self.prior_words * self.usual) / (words + self.prior_words)
        return (self.stop - shares) / (self.stop - self.start)


@dataclass(frozen=True, eq=False)
class TextFamiliarity(State, tag="text_familiarity"):
    words: Index
    """Those used more than once, the commonest first."""
    common: int
    """How many of them are not rare."""
    rare: ShareLimit
    """Counts unknown words too."""
    unknown: ShareLimit
    english: bool = False
    """The model reads English words that training never used."""
    met_once: Ints | None = None
    """Hashes of the latest words that updates have met only once."""
    unfamiliar: float | None = None
    """The share of training rows whose text would count for less, had it been left out."""

    @classmethod
    def of(cls, corpus: Corpus, *, english: bool = False) -> "TextFamiliarity | None":
        """None where there are no words. `english` holds only if most of the texts are."""
        is_word, counts = ~_marks(corpus.words), corpus.word_counts.astype(np.int64)
        rising = np.sort(counts[is_word])
        if not rising.sum():
            return None
        least = max(rising[np.searchsorted(np.cumsum(rising), _RARE_MASS * rising.sum())], 2)
        # A training word's own use is left out of its count, as it would be for a new text.
        kinds = np.select([~is_word, counts > least, counts > 2], [_MARK, _COMMON, _RARE], _UNKNOWN)
        words, rare, unknown = counted = _count_kinds(corpus, kinds)
        known = frequent_words(corpus.words, counts * is_word, 2, _MAX_WORDS, punctuation=False)
        common = int(np.count_nonzero(known.find(corpus.words)[counts >= least] >= 0))
        fitted = cls(
            known,
            common,
            ShareLimit.of(rare, words, 25, 0.13),
            ShareLimit.of(unknown, words, 4, 0.22),
            english and bool(english_weights(corpus).mean() > 0.5),
        )
        faded = (fitted._weights(corpus, kinds, counted) < 1) & (corpus.lengths > 0)
        return replace(fitted, unfamiliar=float(faded.mean()))

    def updated(self, corpus: Corpus) -> "TextFamiliarity":
        """Words that updates have now met twice become known, as rare ones. The limits stay."""
        counts = corpus.word_counts * (~_marks(corpus.words) & (self.words.find(corpus.words) < 0))
        hashes = np.array([crc32(word.encode()) for word in corpus.words], np.uint32)
        once = np.zeros(0, np.uint32) if self.met_once is None else self.met_once
        counts += (counts > 0) & np.isin(hashes, once)
        repeated = frequent_words(corpus.words, counts, 2, _MAX_WORDS, punctuation=False)
        words = self.words.extended(Labels.of(repeated.names))
        return replace(
            self, words=words, met_once=np.append(once, hashes[counts == 1])[-_MAX_WORDS:]
        )

    def without_users(self) -> "TextFamiliarity":
        return replace(self, met_once=None)

    def weights(self, corpus: Corpus) -> Floats:
        """For each text, from 1 for one like training's down to 0 for one that counts as none."""
        ranks = self.words.find(corpus.words)
        kinds = np.where(ranks < 0, _UNKNOWN, _COMMON + (ranks >= self.common))
        kinds[_marks(corpus.words)] = _MARK
        return self._weights(corpus, kinds, _count_kinds(corpus, kinds))

    def _weights(self, corpus: Corpus, kinds: Ints, counted: Ints) -> Floats:
        words, rare, unknown = counted
        known = (1 - unknown / np.maximum(words, 1)) / max(1 - self.unknown.usual, 1e-9)
        by_known = np.interp(known, _KNOWN_SHARES, (0, 1))
        by_shares = np.minimum(self.rare.weights(rare, words), self.unknown.weights(unknown, words))
        weights = np.maximum(np.minimum(by_known, by_shares), 0)
        if self.english and (weights < 1).any():
            kinds[(kinds != _MARK) & (word_valences(corpus.words) != 0)] = _COMMON
            on_subject = self.rare.weights(_count_kinds(corpus, kinds)[1], words)
            weights = np.maximum(weights, np.minimum(english_weights(corpus), on_subject))
        return np.asarray(weights)


def _marks(words: list[str]) -> Mask:
    return are_punctuation(initials(words))


def _count_kinds(corpus: Corpus, kinds: Ints) -> Ints:
    """Each text's words, its rare or unknown words, and its unknown words."""
    return np.concatenate(list(corpus.shards.gather(_count_in_shard, kinds.astype(np.uint8))), 1)


def _count_in_shard(tokens: Tokens, kinds: Ints) -> Ints:
    own, before = kinds.take(tokens.ids), np.empty((3, len(tokens.offsets)), np.int64)
    for counts, chosen in zip(before, (own == _MARK, own >= _RARE, own == _UNKNOWN), strict=True):
        counts[:] = chosen.nonzero()[0].searchsorted(tokens.offsets)
    before[0] = tokens.offsets - before[0]
    return before[:, 1:] - before[:, :-1]
