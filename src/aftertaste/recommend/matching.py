"""Finding the model's items from what people type, or from the rows of another site's file.

Ids of two sites collide, and many makers sell a "Porter". So an item is known by the words of its
maker and name together, and by its id only where no name speaks against it.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from math import exp, log1p
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste.data.schema import CATEGORY_FACTS
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import UNKNOWN, Index, Labels
from aftertaste.recommend.names.agreement import ItemWords, log_odds, may_be_variant
from aftertaste.recommend.names.drink_words import PLACE_WORDS
from aftertaste.recommend.names.typed import TypedLine, is_year, reads_as_name, words_of
from aftertaste.recommend.names.word_index import WordIndex

SURE = 0.7
"""The confidence from which a match is taken."""
_IN_DOUBT = 0.5
"""The confidence in an item that fits, but may be a variant of one that the catalog lacks."""
_PLAUSIBLE = -1.5
"""Log odds from which an item may well be the one."""
_NEAR = -9.0
"""Log odds from which an item is worth a "did you mean"."""
_POPULARITY_WEIGHT = 0.15
_MIN_STYLE_JACCARD = 0.5
_LABEL_WORDS = 4


class Match(NamedTuple):
    """What one line or row was taken to mean."""

    item: int = UNKNOWN
    """Its index, if the match is sure."""
    confidence: float = 0.0
    """From 0 to 1, that the best item is the one meant."""
    plausible: tuple[int, ...] = ()
    """The items that may well be meant, best first, other vintages included."""
    near: tuple[int, ...] = ()
    """Those and the other items with a like name."""

    @property
    def flag(self) -> str | None:
        if self.item >= 0:
            return None
        return "ambiguous" if len(self.plausible) > 1 else "new item"


class Matcher:
    """
    Parameters
    ----------
    items : Dataset
        A row for each item, with its `item`, `item_name`, `maker`, `style` and `year` if known.
    ids : Index
        The items' ids, in order.
    counts : array of int
        How many ratings each has. Of two that fit a line equally, the better known is meant.
    """

    def __init__(self, items: Dataset, ids: Index, counts: Ints) -> None:
        self._items, self._ids, self._counts = items, ids, counts
        self._item_words = lru_cache(1 << 14)(self._read_item)

    def match(self, table: pl.DataFrame) -> Ints:
        """Each row's index among the items, or UNKNOWN."""
        return np.array([match.item for match in self.matches(table)], np.intp)

    def matches(self, table: pl.DataFrame) -> list[Match]:
        columns = [name for name in ("item", "item_name", "maker", "year") if name in table]
        rows = list(zip(*(table[name] for name in columns), strict=True))
        found = {row: self.find(dict(zip(columns, row, strict=True))) for row in set(rows)}
        return [found[row] for row in rows]

    def find(self, row: Mapping[str, Any]) -> Match:
        """`row` has any of `item` (an id or a typed line), `item_name`, `maker` and `year`."""
        item, maker = row.get("item") or "", words_of(_named_maker(row.get("maker")))
        by_id = self._ids.positions.get(item, UNKNOWN) if item else UNKNOWN
        name = row.get("item_name") or (item if reads_as_name(item) else "")
        line = TypedLine.of(name)
        if by_id >= 0 and self._id_stands(by_id, line if row.get("item_name") else None, maker):
            return Match(by_id, 1.0, (by_id,), (by_id,))
        if not (typed := [word for part in line.parts for word in part]):
            return Match()
        year = row.get("year") or next((int(w) for w in typed if w.isdecimal() and len(w) == 4), 0)
        odds = {
            at: log_odds(line, maker, self._item_words(at), self._index)
            for at in self._index.shortlist([*typed, *maker, *line.optional])
        }
        match = self._decide({at: each for at, each in odds.items() if each >= _NEAR}, typed, year)
        if match.item >= 0 and may_be_variant(
            line, maker, self._item_words(match.item), self._index
        ):
            return match._replace(item=UNKNOWN, confidence=_IN_DOUBT)
        return match

    def relabel(self, column: str, labels: list[str]) -> list[str]:
        """Each maker or style as the model spells it, where it has one."""
        ours = self._spellings[column]
        spelled = {}
        for label in dict.fromkeys(labels):
            words = frozenset(words_of(label))
            if column == "style" and words and words not in ours:
                jaccard = {own: len(words & own) / len(words | own) for own in ours}
                nearest = max(jaccard, key=jaccard.__getitem__, default=words)
                words = nearest if jaccard.get(nearest, 0) >= _MIN_STYLE_JACCARD else words
            spelled[label] = ours.get(words, label) if words else label
        return [spelled[label] for label in labels]

    def label_in(self, column: str, line: str | None) -> str | None:
        """The longest of the model's makers or styles that a typed line spells out."""
        ours, parts = self._spellings[column], TypedLine.of(line or "").parts
        for size in range(_LABEL_WORDS, 0, -1):
            for words in (p[at : at + size] for p in parts for at in range(len(p) - size + 1)):
                if label := ours.get(frozenset(words)):
                    return label
        return None

    def _id_stands(self, at: int, line: TypedLine | None, maker: list[str]) -> bool:
        if line is None and not maker:
            return True
        own = self._item_words(at)
        if not own.name:
            return not (maker and own.maker) or not own.maker.isdisjoint(maker)
        line = line if line and line.parts else TypedLine([own.name], [])
        is_same = [word for part in line.parts for word in part] == own.name
        has_other_maker = bool(maker and own.maker)
        return (is_same and not has_other_maker) or log_odds(line, maker, own, self._index) > 0

    def _decide(self, odds: dict[int, float], typed: list[str], year: int) -> Match:
        """Items that differ in no word, such as vintages, share one chance."""
        if not odds:
            return Match()
        counts = {at: log1p(self._counts[at]) for at in odds}
        most, years = max(counts.values()), self._years
        scores = {at: odds[at] + _POPULARITY_WEIGHT * (counts[at] - most) for at in odds}
        ranked = sorted(odds, key=lambda at: -scores[at] - (years[at] == year))
        chances: dict[object, float] = {}
        for at in ranked:
            own = self._item_words(at)
            chances.setdefault((*own.name, own.maker, own.style), exp(scores[at]))
        confidence = exp(scores[ranked[0]]) / (1 + sum(chances.values()))
        is_sure = confidence >= SURE
        bar = scores[ranked[0]] - 1 if is_sure else _PLAUSIBLE
        plausible = tuple(at for at in ranked if scores[at] >= bar)
        if len(of_brand := self._of_brand(typed, ranked)) > 1:
            return Match(UNKNOWN, min(confidence, 1 / len(of_brand)), of_brand, tuple(ranked))
        return Match(ranked[0] if is_sure else UNKNOWN, confidence, plausible, tuple(ranked))

    def _of_brand(self, typed: list[str], ranked: list[int]) -> tuple[int, ...]:
        """The items that a line covers if, like "Guinness", it names only a maker or brand."""
        words = {word for word in typed if not is_year(word)}
        items: dict[tuple[str, ...], int] = {}
        for at in ranked:
            own = self._item_words(at)
            if words >= {word for word in own.main if word not in PLACE_WORDS and word != "ale"}:
                return ()
            if words <= (own.maker or {own.name[0]}):
                items.setdefault(tuple(own.name), at)
        return tuple(items.values())

    def _read_item(self, at: int) -> ItemWords:
        makers, styles = self._makers, self._styles
        maker, style = makers.codes[at], styles.codes[at]
        return ItemWords.of(
            self._names[at],
            makers.names[maker] if maker >= 0 else None,
            styles.names[style] if style >= 0 else None,
        )

    @cached_property
    def _names(self) -> list[str | None]:
        """With no name, an id that reads like one stands in."""
        names, ids = (self._items.labels(column).values() for column in ("item_name", "item"))
        return [
            # Some dumps run the maker on to the end of the name.
            (maker and name.removesuffix(maker)) or name
            if name
            else item
            if item and reads_as_name(item)
            else None
            for name, item, maker in zip(names, ids, self._makers.values(), strict=True)
        ]

    @cached_property
    def _makers(self) -> Labels:
        makers = self._items.labels("maker")
        is_named = np.array([*(bool(_named_maker(name)) for name in makers.names), False])
        return Labels(makers.names, np.where(is_named[makers.codes], makers.codes, UNKNOWN))

    @cached_property
    def _styles(self) -> Labels:
        return self._items.labels("style")

    @cached_property
    def _years(self) -> list[float]:
        return list(self._items.numbers("year").tolist())

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self._names, self._makers, self._counts)

    @cached_property
    def _spellings(self) -> dict[str, dict[frozenset[str], str]]:
        """Where two labels have the same words, the one with more items stands for both."""
        spellings = {}
        for column in CATEGORY_FACTS:
            labels = self._items.labels(column)
            tally = np.bincount(labels.codes[labels.codes >= 0], None, len(labels.names))
            ranked = sorted(zip(tally.tolist(), labels.names, strict=True))
            spellings[column] = {frozenset(words_of(label)): label for _, label in ranked}
        return spellings


def _named_maker(maker: str | None) -> str | None:
    # Some dumps give only the maker's number.
    return None if not maker or maker.isdigit() else maker
