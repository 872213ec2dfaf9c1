"""Hashes that tell whether a model has learned from a row, without holding the row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.hashing import HASH_MULTIPLIER
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Labels
from aftertaste.validation.near_copies import LONG_TEXT, end_hashes

_MOST_SHARING_AN_END = 2
"""A beginning or an ending that more rows share is a template, which a new review may follow."""


@dataclass(frozen=True, eq=False)
class Fingerprints(State, tag="fingerprints"):
    hashes: Ints

    @classmethod
    def of(cls, features: Dataset, ratings: Floats) -> "Fingerprints":
        hashes = np.concatenate(list(_telling_hashes(features, ratings)))
        hashes.sort()
        return cls(hashes)

    def updated(self, features: Dataset, ratings: Floats) -> "Fingerprints":
        new = np.unique(Fingerprints.of(features, ratings).hashes)
        places = np.searchsorted(self.hashes, new)
        is_new = self.hashes.take(places, mode="clip") != new
        return Fingerprints(np.insert(self.hashes, places[is_new], new[is_new]))

    def seen(self, features: Dataset, ratings: Floats) -> Mask:
        """The rows that the model learned from, and near copies of them with the same rating."""
        seen = np.zeros(len(features), bool)
        if not len(self.hashes):
            return seen
        near = [(_mix(ends, _bits(ratings)), valid) for ends, valid in _ends(features)]
        for hashes, valid in _hashes(features, ratings) + near:
            nearest = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            seen |= valid & (self.hashes[nearest] == hashes)
        return seen


def _telling_hashes(features: Dataset, ratings: Floats) -> Iterator[Ints]:
    (texts, is_long), (pairs, is_pair), (whole, is_unpaired) = _hashes(features, ratings)
    yield from (texts[is_long], pairs[is_pair], whole[is_unpaired & ~is_long])
    del texts, pairs, whole
    for ends, valid in _ends(features):
        ordered, apart = np.sort(ends), _MOST_SHARING_AN_END
        templates = np.unique(ordered[apart:][ordered[apart:] == ordered[:-apart]])
        if len(templates):
            valid &= templates.take(templates.searchsorted(ends), mode="clip") != ends
        yield _mix(ends, _bits(ratings))[valid]


def _hashes(features: Dataset, ratings: Floats) -> list[tuple[Ints, Mask]]:
    """A row is known by its long text, by its user and item or, lacking both, by all its values."""
    texts, is_long = features.corpus.digests, features.corpus.lengths >= LONG_TEXT
    pairs = _mix(_name_hashes(features.labels("user")), _name_hashes(features.labels("item")))
    is_pair = features.notnull("user") & features.notnull("item")
    whole = pairs if is_pair.all() else _whole_hashes(features, ratings, texts, pairs)
    return [(texts, is_long), (pairs, is_pair), (whole, ~is_pair)]


def _whole_hashes(features: Dataset, ratings: Floats, texts: Ints, pairs: Ints) -> Ints:
    numbers = map(features.numbers, ["time", *sorted(features.schema.aspects)])
    values = _mix(texts, pairs, _bits(ratings), more=map(_bits, numbers))
    # Undated, "Great, 5 stars" may well be someone else's. After the same rows, it is not.
    earlier = (np.append(values[:back], values[:-back]) for back in (1, 2, 3))
    return np.where(features.notnull("time"), values, _mix(values, more=earlier))


def _ends(features: Dataset) -> list[tuple[Ints, Mask]]:
    """One change to a text leaves either its beginning or its ending as it was."""
    if not features.any_present("text"):
        return []
    is_long = features.corpus.lengths >= LONG_TEXT
    return [(hashes, is_long & (hashes != 0)) for hashes in end_hashes(features.corpus)]


def _bits(numbers: Floats) -> Ints:
    return np.nan_to_num(numbers, nan=-1.0).view(np.uint64)


def _name_hashes(labels: Labels) -> Ints:
    digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in labels.names)
    return np.frombuffer(digests + bytes(8), "<u8")[labels.codes]


def _mix(*columns: Ints, more: Iterable[Ints] = ()) -> Ints:
    """`more` columns are made one at a time, which saves memory."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in chain(columns, more):
        mixed ^= column[: len(mixed)]
        mixed *= HASH_MULTIPLIER
        mixed ^= mixed >> np.uint64(31)
    return mixed
