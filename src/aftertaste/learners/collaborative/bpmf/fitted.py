"""What the sampler found, as posterior means."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index
from aftertaste.features.keys import MATCH, Key
from aftertaste.learners.base import Attribution, Fitted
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
class FittedBPMF(Fitted, tag="bpmf"):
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

    def predict(self, features: Dataset) -> Floats:
        return np.asarray(self._parts(features).sum(axis=0) + self.mean)

    def parts(self, features: Dataset) -> dict[Key, Floats]:
        """Contributions that add up, with `mean`, to the prediction. The keys never vary."""
        return dict(zip(self._layout.part_names, self._parts(features), strict=True))

    def explain(self, row: Dataset) -> Attribution:
        parts = {name: float(values[0]) for name, values in self.parts(row).items()}
        # What is expected of an unknown user or item is no part of this row's story.
        unknown = [
            n for n in ("user", "item") if self.encoder.labels[n].encode(row.labels(n))[0] < 0
        ]
        if "user" in unknown:
            liked = "style" if "item" in unknown and "style" in parts else "item"
            parts[liked] += parts.pop(MATCH)
        base = self.mean + sum(parts.pop(name) for name in unknown)
        return Attribution(base, parts={name: part for name, part in parts.items() if part})

    def uncertainty(self, features: Dataset) -> Floats:
        """The standard deviation of each row's rating about its prediction."""
        encoded, variances = self.encoder.encode(features), np.empty(len(features))

        def fill(start: int, stop: int) -> None:
            piece = EncodedRows(encoded.codes[:, start:stop], encoded.scores[:, start:stop])
            unseen = (self._levels(piece) < 0) * piece.scores[self._layout.slopes] ** 2
            variances[start:stop] = np.einsum("t,tr->r", self.term_variances, unseen)

        map_ranges(fill, len(features), _PIECE)
        users, items = self.vector_rows(encoded.codes)
        variances += self.user_noise[users] * self.item_noise[items]
        return np.sqrt(variances + self.user_variances[users] + self.item_variances[items])

    def without_users(self) -> "FittedBPMF":
        personal = np.array([*(term.first == "user" for term in self.terms), False])
        kept = ~personal[np.minimum(self.keys >> TERM_SHIFT, len(self.terms))]
        return replace(
            self,
            encoder=replace(self.encoder, labels=self.encoder.labels | {"user": Index([])}),
            users=self.users[-1:].copy(),
            user_noise=self.user_noise[-1:].copy(),
            user_variances=self.user_variances[-1:].copy(),
            keys=self.keys[kept],
            coefficients=self.coefficients[kept],
        )

    def without_labels(self, labels: Mapping[str, list[str]]) -> "FittedBPMF":
        """Those items become like unseen ones, and every term loses its levels for those labels."""
        known, kept = self.encoder.labels, np.ones(len(self.keys), bool)
        hidden: dict[Key, Ints] = {n: known[n].find(labels[n]) for n in labels if n in known}
        codes = self.keys >> CODE_BITS & (1 << CODE_BITS) - 1, self.keys & (1 << CODE_BITS) - 1
        for tag, term in enumerate(self.terms):
            own = slice(*self.keys.searchsorted([tag << TERM_SHIFT, (tag + 1 << TERM_SHIFT) - 1]))
            for column, code in zip((term.first, term.second), codes, strict=True):
                kept[own] &= ~np.isin(code[own], hidden.get(column, ()))
        rows, first_days = np.arange(len(self.items)), self.encoder.first_days.copy()
        rows[hidden.get("item", [])], first_days[hidden.get("item", [])] = -1, np.nan
        return replace(
            self,
            encoder=replace(self.encoder, first_days=first_days),
            items=self.items[rows],
            item_noise=self.item_noise[rows],
            item_variances=self.item_variances[rows],
            keys=self.keys[kept],
            coefficients=self.coefficients[kept],
        )

    def vector_rows(self, codes: Ints) -> tuple[Ints, Ints]:
        """Each row's index in `users` and in `items`."""
        at = self.encoder.columns
        users, items = codes[at["user"]], codes[at["item"]]
        if "style" in at:
            styles, first_style = codes[at["style"]], len(self.encoder.labels["item"])
            items = np.where((items < 0) & (styles >= 0), first_style + styles, items)
        return users, items

    def _parts(self, features: Dataset) -> Floats:
        codes, scores = self.encoder.encode(features)
        parts = np.empty((len(self._layout.part_names), len(features)))

        def fill(start: int, stop: int) -> None:
            piece = EncodedRows(codes[:, start:stop], scores[:, start:stop])
            out = parts[:, start:stop]
            values = self.coefficients.take(self._levels(piece)) * piece.scores[self._layout.slopes]
            np.einsum("pt,tr->pr", self._layout.to_parts, values, out=out)
            user_rows, item_rows = self.vector_rows(piece.codes)
            users, items = self.users.take(user_rows, axis=0), self.items.take(item_rows, axis=0)
            out[0], out[1] = users[:, 0], items[:, 0]
            out[2] += (users[:, 1:] * items[:, 1:]).sum(axis=1)

        if len(features) <= _PIECE:
            fill(0, len(features))
        else:
            map_ranges(fill, len(features), _PIECE)
        if len(self.name_words.words):
            (new,) = (codes[self.encoder.columns["item"]] < 0).nonzero()
            if len(new):
                parts[3, new] = self.name_words.of_names(names_of(features, new))
        return parts

    def _levels(self, encoded: EncodedRows) -> Ints:
        """Shape (terms, rows): indices in `keys`, or -1 for a level that training never saw."""
        layout = self._layout
        wanted = (
            level_keys(encoded.codes[layout.firsts], encoded.codes[layout.seconds]) | layout.tags
        )
        found = self.keys.searchsorted(wanted)
        return np.where(self.keys.take(found) == wanted, found, -1)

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
