"""Finding the model's items among those of another file, which may come from another site.

Ids of two sites collide, and many makers sell a "Porter". So an item is known by the words of its
maker and name together, and by its id only where no name speaks against it.
"""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste.data.schema import CATEGORY_FACTS
from aftertaste.features.ids import UNKNOWN, Index

Words = frozenset[str]

_UNSPOKEN = re.compile(r"['’.\u0300-\u036f]")
_BREAKS = re.compile(r"[\W_]+")
# One site's "Harbor Works Brewing Co." is another's "Harbor Works".
_TRADE_WORDS = frozenset(
    {"the", "and", "co", "company", "inc", "ltd", "llc", "gmbh", "nv", "sa", "brewing", "brewery"}
    | {"breweries", "brewers", "brouwerij", "brasserie", "brauerei", "birrificio", "cerveceria"}
    | {"beer", "winery", "wines", "vineyard", "vineyards", "cellars"}
)
_MIN_STYLE_JACCARD = 0.5


@functools.lru_cache(maxsize=1 << 16)
def folded(text: str) -> str:
    """Lower case, with no accents or punctuation."""
    plain = _UNSPOKEN.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _BREAKS.sub(" ", plain).strip()


def _words(text: str | None) -> Words:
    return frozenset(folded(text or "").split()) - _TRADE_WORDS


def _maker_words(maker: str | None) -> Words:
    # Some dumps give only the maker's number.
    return frozenset() if not maker or maker.isdigit() else _words(maker)


class _Identity(NamedTuple):
    name: Words
    maker: Words
    year: int | None

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "_Identity":
        item = row.get("item") or ""
        # With no name, an id that reads like one stands in.
        name = row.get("item_name") or (item if item.isalpha() or " " in item else None)
        return cls(_words(name), _maker_words(row.get("maker")), row.get("year"))

    @property
    def whole(self) -> Words:
        """The same whether or not a site repeats the maker in the name."""
        return self.name | self.maker

    def allows(self, other: "_Identity") -> bool:
        makers = self.maker | other.maker
        if self.maker and other.maker and makers not in (self.maker, other.maker):
            return False
        return not (self.name and other.name) or self.name - makers == other.name - makers


class Matcher:
    def __init__(self, table: pl.DataFrame, ids: Index, counts: Ints) -> None:
        self._table, self._ids, self._counts = table, ids, counts

    def match(self, table: pl.DataFrame) -> Ints:
        """Each row's index among the model's items, or UNKNOWN."""
        return np.fromiter(map(self._match, table.iter_rows(named=True)), np.intp, table.height)

    def relabel(self, column: str, labels: list[str]) -> list[str]:
        """Each maker or style as the model spells it, where it has one."""
        ours = self._spellings[column]
        spelled = {}
        for label in dict.fromkeys(labels):
            words = _words(label)
            if column == "style" and words and words not in ours:
                jaccard = {own: len(words & own) / len(words | own) for own in ours}
                nearest = max(jaccard, key=jaccard.__getitem__, default=words)
                words = nearest if jaccard.get(nearest, 0) >= _MIN_STYLE_JACCARD else words
            spelled[label] = ours.get(words, label) if words else label
        return [spelled[label] for label in labels]

    def _match(self, row: Mapping[str, Any]) -> int:
        index = self._ids.positions.get(row.get("item") or "", UNKNOWN)
        if index >= 0 and not row.get("item_name") and not row.get("maker"):
            return index
        given = _Identity.of(row)
        if index >= 0 and given.allows(self._identity(index)):
            return index
        if not given.name:
            return UNKNOWN
        whole, by_name = self._indices
        found = whole.get(given.whole, [])
        if not found:
            found = [at for at in by_name.get(given.name, []) if given.allows(self._identity(at))]
            # "Porter" by some maker is not just any "Porter" of the model's.
            style = _words(row.get("style"))
            is_plain = given.name <= style if style else len(given.name) < 2
            if given.maker and is_plain and not given.name <= given.maker:
                found = [at for at in found if self._identity(at).maker]
        if len({self._identity(at).maker for at in found}) != 1:
            return UNKNOWN
        return max(found, key=lambda at: (self._identity(at).year == given.year, self._counts[at]))

    def _identity(self, index: int) -> _Identity:
        return _Identity.of(self._table.row(index, named=True))

    @cached_property
    def _indices(self) -> tuple[dict[Words, list[int]], dict[Words, list[int]]]:
        whole, by_name = defaultdict(list), defaultdict(list)
        for index, own in enumerate(map(_Identity.of, self._table.iter_rows(named=True))):
            if own.name:
                whole[own.whole].append(index)
                by_name[own.name].append(index)
        return whole, by_name

    @cached_property
    def _spellings(self) -> dict[str, dict[Words, str]]:
        """Where two labels have the same words, the one with more items stands for both."""
        spellings: dict[str, dict[Words, str]] = {name: {} for name in CATEGORY_FACTS}
        for column in spellings.keys() & self._table.columns:
            tally = self._table[column].drop_nulls().value_counts().sort("count", column)
            spellings[column] = {_words(label): label for label in tally[column]}
        return spellings
