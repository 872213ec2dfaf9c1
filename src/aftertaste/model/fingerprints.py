"""Hashes that tell whether a model has learned from a row, without holding the row."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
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
        text, pair, (whole, is_unpaired) = _hashes(features, ratings)
        kinds = [text, pair, (whole, is_unpaired & ~text[1])]
        for ends, valid in _ends(features):
            _, which, counts = np.unique(ends, return_inverse=True, return_counts=True)
            kinds.append(
                (_mix(ends, _bits(ratings)), valid & (counts[which] <= _MOST_SHARING_AN_END))
            )
        return cls(np.sort(np.concatenate([hashes[valid] for hashes, valid in kinds])))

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


def _hashes(features: Dataset, ratings: Floats) -> list[tuple[Ints, Mask]]:
    """A row is known by its long text, by its user and item or, lacking both, by all its values."""
    texts, is_long = features.corpus.digests, features.corpus.lengths >= LONG_TEXT
    pairs = _mix(_name_hashes(features.labels("user")), _name_hashes(features.labels("item")))
    is_pair = features.notnull("user") & features.notnull("item")
    numbers = [ratings, *map(features.numbers, ["time", *sorted(features.schema.aspects)])]
    values = _mix(texts, pairs, *map(_bits, numbers))
    # Undated, "Great, 5 stars" may well be someone else's. In the same company, it is not.
    in_company = _mix(values, *(np.append(values[:back], values[:-back]) for back in (1, 2, 3)))
    whole = np.where(features.notnull("time"), values, in_company)
    return [(texts, is_long), (pairs, is_pair), (whole, ~is_pair)]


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


def _mix(*columns: Ints) -> Ints:
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed = (mixed ^ column[: len(mixed)]) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(31)
    return mixed
