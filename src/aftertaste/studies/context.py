"""What every study is given, and how one is declared."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.figures import Chart, Table
from aftertaste.data.reviews import Reviews
from aftertaste.data.scale import Scale
from aftertaste.evaluation.holdout import RatedRows
from aftertaste.features.dataset import Dataset
from aftertaste.text.words import Tagger
from aftertaste.validation.classes import Classes
from aftertaste.validation.splits import SMALL_FILE, hold_out

T = TypeVar("T")

StudySplit = Literal["random", "time", "user", "item", "first"]


@dataclass(frozen=True, eq=False)
class Context:
    """One data set's rated reviews, with one split that all studies share."""

    name: str
    reviews: Reviews
    """Row for row the same as `features` and `ratings`."""
    data: RatedRows
    seed: int = 0
    others: tuple["Context", ...] = ()
    """The data sets to compare this one with."""
    tagger: Tagger = "lexicon"
    southern: bool = False
    """December to February is summer."""
    split: StudySplit = "random"
    neighbors_of: str | None = None
    min_common: int = 10
    written_texts: Callable[[], pl.Series] | None = None
    """Reads the text of `reviews` once more, with its markup. None where that cannot be done."""
    _results: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def features(self) -> Dataset:
        return self.data.features

    @property
    def ratings(self) -> Floats:
        return self.data.ratings

    @property
    def classes(self) -> Classes:
        return self.data.classes

    @property
    def scale(self) -> Scale:
        assert self.features.schema.scale is not None
        return self.features.schema.scale

    @cached_property
    def is_test(self) -> Mask:
        """The test rows: a tenth, as in the papers, or a quarter of a small file."""
        share = 0.25 if len(self.ratings) < SMALL_FILE else 0.1
        if self.split != "first":
            return hold_out(self.features, share, self.seed, self.split)
        in_order = {"time": np.arange(len(self.ratings), dtype=float)}
        return hold_out(replace(self.features, number_columns=in_order), share, self.seed, "time")

    def once(self, work: Callable[..., T], *args: Hashable) -> T:
        """`work(self, *args)`, remembered for any other study that asks."""
        if (key := (work, *args)) not in self._results:
            self._results[key] = work(self, *args)
        result: T = self._results[key]
        return result

    def sample(self, rows: Mask, most: int) -> Mask:
        """At most `most` of `rows`, at random. A study that drops rows must say so."""
        chosen = np.flatnonzero(rows)
        if len(chosen) <= most:
            return rows
        kept = np.zeros(len(rows), bool)
        kept[np.random.default_rng(self.seed).choice(chosen, most, replace=False)] = True
        return kept


class Findings(NamedTuple):
    finding: str
    """One or two plain sentences."""
    figures: list[Table | Chart]


class Unsuited(Exception):
    """The data cannot support a study. The message is the reason, as a sentence."""


@dataclass(frozen=True)
class Study:
    paper: str
    name: str
    """The key for `--only`."""
    title: str
    run: Callable[[Context], Findings]
    """May raise `Unsuited`."""
    repeats: str
    """The paper's figure or table, if there is one."""
    needs: tuple[str, ...] = ("text",)
    """Clean columns that must hold something; "aspects" stands for any aspect."""

    @property
    def source(self) -> str:
        return self.repeats and f"{self.paper}, {self.repeats}"
