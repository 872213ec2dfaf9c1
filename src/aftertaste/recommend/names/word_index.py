"""An inverted index of the words of names and makers, which finds the few items worth comparing."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import chain
from math import log

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.features.csr import row_offsets
from aftertaste.features.ids import Labels
from aftertaste.recommend.names.typed import run_together, typos_allowed, within_edits, words_of

_NAME_WORDS, _MAKER_WORDS = 12, 6
_UNSEEN_ITEMS = 1000
"""Added to the catalog's size: a word that one of 50 items has is rarer than one in 50."""
_ITEMS_OF_A_BRAND = 3
_MAX_SEEDS = 400
_MAX_COMPLETIONS = 20
_SHORTLIST = 8
_MIN_OVERLAP = 0.6
"""As a share of the best item's."""


class WordIndex:
    """
    Parameters
    ----------
    names : list of str or None
        Each item's.
    makers : Labels
        Each item's.
    counts : array of int
        How many ratings each has, which breaks ties.
    """

    def __init__(self, names: list[str | None], makers: Labels, counts: Ints) -> None:
        rows = [words_of(name)[:_NAME_WORDS] for name in names]
        rows += [words_of(maker)[:_MAKER_WORDS] for maker in [*makers.names, None]]
        found = Labels.of(chain.from_iterable(rows))
        self._words = sorted(found.names)
        self._ids = dict(zip(self._words, range(len(self._words)), strict=True))
        ids = np.fromiter(map(self._ids.__getitem__, found.names), np.int32)[found.codes]

        # A row for each item, of its distinct words and then `blank`.
        blank, lengths = len(self._words), np.fromiter(map(len, rows), np.intp)
        padded = np.full((len(rows), max(lengths.max(), 1)), blank, np.int32)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = ids
        own, of_makers = padded[: len(names)], padded[len(names) :, :_MAKER_WORDS]
        table = np.sort(np.hstack([own, of_makers[makers.codes]]), axis=1)
        table[:, 1:][table[:, 1:] == table[:, :-1]] = blank
        self._table = table

        items, places = np.nonzero(table < blank)
        pairs = np.sort(table[items, places].astype(np.int64) << 32 | items)
        self._postings = pairs.astype(np.int32)
        self._starts = row_offsets(np.bincount(pairs >> 32, minlength=blank)).tolist()
        # A maker's many items are one use of its words. An item with no maker is its own.
        owners = np.where(makers.codes < 0, len(makers.names) + np.arange(len(names)), makers.codes)
        uses = np.sort(pairs >> 32 << 32 | owners[self._postings])
        self._makers = np.bincount(uses[np.diff(uses, prepend=-1) > 0] >> 32, None, blank).tolist()
        self._size = len(names) + _UNSEEN_ITEMS
        self._tie_breaks = 0.02 * np.log1p(counts) - 0.1 * lengths[: len(names)]

        self._lengths = np.fromiter(map(len, self._words), np.int32)
        letters = np.frombuffer("".join(self._words).encode("utf-32-le"), np.uint32)
        bits = np.uint32(1) << (letters & 31)
        self._letters = np.bitwise_or.reduceat(bits, row_offsets(self._lengths)[:-1].astype(int))

    def makers_using(self, word: str) -> int:
        return 0 if (found := self._ids.get(word)) is None else int(self._makers[found])

    def is_brand(self, word: str) -> bool:
        """Whether it runs through a range: few makers use it, each for several items."""
        if (found := self._ids.get(word)) is None:
            return False
        items: int = self._starts[found + 1] - self._starts[found]
        return items >= _ITEMS_OF_A_BRAND * self.makers_using(word)

    def rarity(self, word: str) -> float:
        """Its inverse document frequency, in nats."""
        return log(self._size / (self.makers_using(word) or 1))

    def shortlist(self, words: list[str]) -> list[int]:
        """The items that share the most with these words, allowing for how they may be mistyped."""
        joined = map(run_together, words, words[1:])
        groups = [self._readings(word) for word in dict.fromkeys(words)]
        groups += [[self._ids[word]] for word in joined if word in self._ids]
        starts, weights = self._starts, np.zeros(len(self._words) + 1, np.float32)
        seeds, total = list[Ints](), 0
        sized = sorted((sum(starts[at + 1] - starts[at] for at in g), g) for g in groups if g)
        for size, group in reversed(sized):
            weights[group] = log(self._size / min(size, self._size / 2))
        for size, group in sized:
            if seeds and total + size > _MAX_SEEDS:
                break
            seeds += [self._postings[starts[at] : starts[at + 1]] for at in group]
            total += size
        if not seeds:
            return []
        items = np.concatenate(seeds)
        overlaps = weights.take(self._table.take(items, axis=0)).sum(axis=1)
        near = overlaps >= _MIN_OVERLAP * overlaps.max()
        items = items[near]
        order = np.argsort(-overlaps[near] - self._tie_breaks[items], kind="stable")
        best = items[order[: _SHORTLIST * len(seeds)]].tolist()
        return list(dict.fromkeys(best))[:_SHORTLIST]

    def _readings(self, word: str) -> list[int]:
        """The ids of the words that a typed one may stand for."""
        readings = [word, word + "s", word.removesuffix("s")]
        if self.makers_using(word) < 2 and len(word) >= 3:
            start, stop = self._beginning_with(word)
            readings += self._words[start:stop] if stop - start <= _MAX_COMPLETIONS else []
            readings += self._near(word)
        if word not in self._ids:
            for at in range(3, len(word) - 1):
                if (
                    word[:at] in self._ids
                    and (rest := words_of(word[at:]))
                    and rest[0] in self._ids
                ):
                    readings += word[:at], rest[0]
        return [self._ids[each] for each in dict.fromkeys(readings) if each in self._ids]

    def _near(self, word: str) -> Iterable[str]:
        """Words within its typos. The first letter is seldom wrong, and is taken on trust."""
        if not (edits := typos_allowed(word)):
            return []
        start, stop = self._beginning_with(word[0])
        letters = np.uint32(sum({1 << (ord(letter) & 31) for letter in word}))
        (alike,) = np.nonzero(np.bitwise_count(self._letters[start:stop] ^ letters) <= edits + 1)
        alike += start
        alike = alike[np.abs(self._lengths[alike] - len(word)) <= edits]
        return [w for at in alike.tolist() if within_edits(word, w := self._words[at], edits)]

    def _beginning_with(self, prefix: str) -> tuple[int, int]:
        return bisect_left(self._words, prefix), bisect_left(self._words, prefix + "\U0010ffff")
