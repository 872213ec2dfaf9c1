"""What the sampler found, as posterior means."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.counting import KeyTable
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import MATCH, Key
from aftertaste.learners.base import Fitted
from aftertaste.learners.collaborative.bpmf.design import (
    CODE_BITS,
    DesignEncoder,
    EncodedRows,
    Term,
    level_keys,
)
from aftertaste.learners.collaborative.bpmf.name_words import NameWords, names_of
from aftertaste.learners.collaborative.bpmf.priors import ColdStartPrior
from aftertaste.parallel import map_ranges

TERM_SHIFT = 2 * CODE_BITS
MAX_TERMS = 127
_PIECE = 8192


class _TermArrays(NamedTuple):
    """The terms as arrays, so that one search finds the levels of them all."""

    firsts: Ints
    seconds: Ints
    slopes: Ints
    tags: Ints
    part_names: list[Key]
    to_parts: Floats


@dataclass(frozen=True, eq=False)
class Support(State, tag="bpmf_support"):
    """How firmly the ratings fixed each parameter. In an update, this stands in for them."""

    user_counts: Floats
    item_counts: Floats
    """Ratings for each row of the vectors."""
    item_covariance: Floats
    level_shares: Floats
    """Each level's posterior variance, as a share of its term's variance."""


@dataclass(frozen=True, eq=False)
class BPMFPosterior(Fitted):
    """Everything is in the ratings' units."""

    mean: float
    encoder: DesignEncoder
    users: Floats
    """An offset and then factors for each user, and in the last row for one who is unknown."""
    items: Floats
    """Likewise, followed by a row for a new item of each style and then for one of no style."""
    user_noise: Floats
    item_noise: Floats
    """The product of the two is a rating's variance about the best possible prediction."""
    user_variances: Floats
    """The variance that a prediction gains from what is unknown about the user's vector."""
    item_variances: Floats
    cold_start: ColdStartPrior
    name_words: NameWords
    """For new items. A known item's offset includes its name."""
    terms: tuple[Term, ...]
    term_variances: Floats
    keys: Ints
    """Every level of every term, rising, and a last that matches nothing."""
    coefficients: Floats
    support: Support | None = None
    """None in format 1, and in a model without histories."""

    def __post_init__(self) -> None:
        labels, size = self.encoder.labels, self.users.shape[1]
        users = len(labels["user"]) + 1
        items = len(labels["item"]) + len(labels.get("style", ())) + 1
        shapes = self.users.shape, self.items.shape, self.cold_start.covariance.shape
        self.require(shapes == ((users, size), (items, size), (size, size)), "vectors of one size")
        self.require(self.user_noise.shape == self.user_variances.shape == (users,), "whole users")
        self.require(self.item_noise.shape == self.item_variances.shape == (items,), "whole items")
        self.require(self.term_variances.shape == (len(self.terms),), "a variance for each term")
        self.require(self.keys.shape == self.coefficients.shape, "a coefficient for each level")
        if (own := self.support) is not None:
            arrays = own.user_counts, own.item_counts, own.item_covariance, own.level_shares
            expected = [(users,), (items,), (size, size), self.keys.shape]
            self.require([each.shape for each in arrays] == expected, "support for each parameter")

    def predict(self, features: Dataset) -> Floats:
        return np.asarray(self._parts(features).sum(axis=0) + self.mean)

    def parts(self, features: Dataset) -> dict[Key, Floats]:
        """Contributions that add up, with `mean`, to the prediction. The keys never vary."""
        return dict(zip(self._layout.part_names, self._parts(features), strict=True))

    def parts_and_uncertainty(self, features: Dataset) -> tuple[dict[Key, Floats], Floats]:
        """`parts`, and the standard deviation of each row's rating about its prediction."""
        variances = np.empty(len(features))
        parts = self._parts(features, variances)
        return dict(zip(self._layout.part_names, parts, strict=True)), np.sqrt(variances)

    def vector_rows(self, codes: Ints) -> tuple[Ints, Ints]:
        """Each row's index in `users` and in `items`."""
        at = self.encoder.columns
        users, items = codes[at["user"]], codes[at["item"]]
        if "style" in at:
            styles, first_style = codes[at["style"]], len(self.encoder.labels["item"])
            items = np.where((items < 0) & (styles >= 0), first_style + styles, items)
        return users, items

    def _parts(self, features: Dataset, variances: Floats | None = None) -> Floats:
        """This fills `variances` too, if given, since finding the levels is most of the work."""
        codes, scores = self.encoder.encode(features)
        parts = np.empty((len(self._layout.part_names), len(features)))
        # A hash table is seven times as quick as a binary search, once it is built.
        is_many = len(features) >= _PIECE and len(features) * len(self.terms) > len(self.keys)
        table = _table_of(self.keys) if is_many else None

        def fill(start: int, stop: int) -> None:
            piece = EncodedRows(codes[:, start:stop], scores[:, start:stop])
            out, slopes = parts[:, start:stop], self.slopes_of(piece)
            levels = self.levels(piece, table)
            values = self.coefficients.take(levels) * slopes
            np.einsum("pt,tr->pr", self._layout.to_parts, values, out=out)
            user_rows, item_rows = self.vector_rows(piece.codes)
            users, items = self.users.take(user_rows, axis=0), self.items.take(item_rows, axis=0)
            out[0], out[1] = users[:, 0], items[:, 0]
            out[2] += (users[:, 1:] * items[:, 1:]).sum(axis=1)
            if variances is not None:
                variances[start:stop] = (
                    np.einsum("t,tr->r", self.term_variances, (levels < 0) * slopes**2)
                    + self.user_noise[user_rows] * self.item_noise[item_rows]
                    + self.user_variances[user_rows]
                    + self.item_variances[item_rows]
                )

        map_ranges(fill, len(features), _PIECE)
        if len(self.name_words.words):
            (new,) = (codes[self.encoder.columns["item"]] < 0).nonzero()
            if len(new):
                parts[3, new] = self.name_words.of_names(names_of(features, new))
        return parts

    def levels(self, encoded: EncodedRows, table: KeyTable | None = None) -> Ints:
        """Shape (terms, rows): indices in `keys`, or -1 for a level that training never saw."""
        wanted = self.keys_of(encoded)
        if table:
            return table.find(_folded(wanted)).reshape(wanted.shape)
        found = self.keys.searchsorted(wanted)
        return np.where(self.keys.take(found) == wanted, found, -1)

    def keys_of(self, encoded: EncodedRows) -> Ints:
        """Shape (terms, rows): the level that each row calls for; negative where it has none."""
        layout, codes = self._layout, encoded.codes
        return level_keys(codes[layout.firsts], codes[layout.seconds]) | layout.tags

    def slopes_of(self, encoded: EncodedRows) -> Floats:
        """Shape (terms, rows): what each row multiplies its level by."""
        return encoded.scores[self._layout.slopes]

    def term_of_keys(self) -> Ints:
        """Each level's term. The last key's is one past the terms."""
        return np.asarray(np.minimum(self.keys >> TERM_SHIFT, len(self.terms)))

    @cached_property
    def _layout(self) -> _TermArrays:
        at = self.encoder.columns
        names: list[Key] = ["user", "item", MATCH, *["item_name"] * bool(self.name_words.words)]
        names = list(dict.fromkeys([*names, *(term.part for term in self.terms)]))
        firsts, seconds, slopes = (
            np.array([at[getattr(term, column)] for term in self.terms], np.intp)
            for column in ("first", "second", "slope")
        )
        tags = np.arange(len(self.terms), dtype=np.int64)[:, None] << TERM_SHIFT
        to_parts = np.array([[term.part == name for term in self.terms] for name in names], float)
        return _TermArrays(firsts, seconds, slopes, tags, names, to_parts)


def _table_of(keys: Ints) -> KeyTable:
    table = KeyTable()
    table.add(_folded(keys), np.zeros(len(keys), np.uint32))
    return table


def _folded(keys: Ints) -> Ints:
    """Still distinct, but with the term in the low bits too, which is where the table looks."""
    bits = keys.ravel().view(np.uint64)
    return np.asarray(bits ^ bits >> np.uint64(32))
