"""The words in items' names. "Reserve" or "Barrel Aged" says something of an item nobody rated."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index, Labels

_WORD = re.compile(r"\w+")
_MIN_ITEMS = 3
_NAME_LENGTH = 200


def names_of(features: Dataset, rows: Ints) -> list[str]:
    """Each row's item name, or its id where it has none: many files use the name as the id."""
    names, ids = (features.labels(column).take(rows).values() for column in ("item_name", "item"))
    return [(name or item or "")[:_NAME_LENGTH] for name, item in zip(names, ids, strict=True)]


def shared_words(names: Sequence[str]) -> tuple[Index, Ints, Ints]:
    """The words that several names have, and each use as a name's position and a word's."""
    lists = [_words(name) for name in names]
    name_of = np.repeat(np.arange(len(names)), [len(words) for words in lists])
    words = Labels.of(chain.from_iterable(lists))
    shared = np.bincount(words.codes)[words.codes] >= _MIN_ITEMS
    index, codes = words.take(shared).learned
    return index, name_of[shared], codes


@dataclass(frozen=True, eq=False)
class NameWords(State, tag="name_words"):
    words: Index
    coefficients: Floats

    def __post_init__(self) -> None:
        self.require(self.coefficients.shape == (len(self.words),), "a coefficient for each word")

    def of_names(self, names: Sequence[str]) -> list[float]:
        positions = self.words.positions
        return [
            sum(
                self.coefficients.item(positions[word])
                for word in _words(name)
                if word in positions
            )
            for name in names
        ]


@functools.lru_cache(maxsize=1 << 16)  # The folds of one training meet the same names.
def _words(name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_WORD.findall(name.casefold())))
