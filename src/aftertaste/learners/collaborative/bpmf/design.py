"""The additive terms beside the factors, and the codes that select their levels."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.data.schema import CATEGORY_FACTS, NUMBER_FACTS
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index, grown
from aftertaste.features.keys import MATCH, Derived, Key
from aftertaste.learners.collaborative.ordering import even_quantiles

CODE_BITS = 28
ONE = Derived("one")
"""The column that has the same code, and a score of 1, in every row."""

_KNOTS = 33
_NORMAL_SCORES = np.array([NormalDist().inv_cdf((k + 0.5) / _KNOTS) for k in range(_KNOTS)])
_BINS_A_DEVIATION = 4
_AGE = Derived("item age")
"""Days since the item was first rated. Early ratings come from fans."""
_DAY, _MONTH, _YEAR = Derived("day"), Derived("month"), Derived("year")
_DAYS = {_DAY: 1.0, _MONTH: 30.0, _YEAR: 365.0}


@dataclass(frozen=True)
class Term(State, tag="bpmf_term"):
    """A coefficient for each pair of codes in `first` and `second`, times the score of `slope`."""

    part: Key
    first: Key = ONE
    second: Key = ONE
    slope: Key = ONE

    @property
    def is_preference(self) -> bool:
        """Whether it is one user's liking for a fact of items, such as their style or strength."""
        return self.part == MATCH and self.first == "user"


class EncodedRows(NamedTuple):
    codes: Ints
    """Shape (columns, rows), negative where unknown."""
    scores: Floats
    """Shape (columns, rows). Numbers as normal scores, which no skew or outlier can upset."""


@dataclass(frozen=True, eq=False)
class DesignEncoder(State, tag="bpmf_design"):
    labels: dict[str, Index]
    knots: dict[Key, Floats]
    """For each number, shape (2, knots): its quantiles, and their normal scores."""
    first_days: Floats
    """The day of each item's first rating, with a last NaN for a new item."""
    days_added: float = 0.0
    """How far updates have moved the present past the end of training."""

    def __post_init__(self) -> None:
        self.require(
            self.first_days.shape == (len(self.labels["item"]) + 1,), "a first day for each item"
        )
        self.require(all(k.ndim == len(k) == 2 for k in self.knots.values()), "knots in pairs")

    @classmethod
    def of(cls, features: Dataset) -> "DesignEncoder":
        named = features.schema.features
        labels = {name: features.labels(name).learned[0] for name in ("user", "item")}
        for name in (*CATEGORY_FACTS, *(n for n in named if named[n] == "label")):
            if features.any_present(name):
                labels[name] = features.labels(name).learned[0]
        numbers = (*NUMBER_FACTS, "time", *(n for n in named if named[n] == "number"))
        values: dict[Key, Floats] = {
            name: features.numbers(name) for name in numbers if features.any_present(name)
        }
        first_days = np.full(len(labels["item"]) + 1, np.nan)
        if "time" in values and features.any_present("item"):
            items = features.labels("item").learned[1]
            np.fmin.at(first_days, items, values["time"])
            first_days[-1] = np.nan
            values[_AGE] = np.fmax(values["time"] - first_days[items], 0)
        knots = {name: _knots(column) for name, column in values.items()}
        knots = {name: pairs for name, pairs in knots.items() if pairs.shape[1] > 1}
        if "time" not in knots:
            knots.pop(_AGE, None)
        return cls(labels, knots, first_days.astype(np.float32))

    @cached_property
    def columns(self) -> dict[Key, int]:
        periods = _DAYS if "time" in self.knots else ()
        return {n: at for at, n in enumerate([ONE, *self.labels, *self.knots, *periods])}

    @property
    def label_facts(self) -> list[str]:
        return [name for name in self.labels if name not in ("user", "item")]

    @property
    def number_facts(self) -> list[str]:
        return [name for name in self.knots if isinstance(name, str) and name != "time"]

    def encode(self, features: Dataset) -> EncodedRows:
        labels = {
            name: index.encode(features.labels(name))
            for name, index in self.labels.items()
            if name in features.label_columns
        }
        return self.encode_columns(labels, features.number_columns, len(features))

    def encode_columns(
        self, labels: dict[str, Ints], numbers: dict[str, Floats], rows: int
    ) -> EncodedRows:
        """As `encode`, where the labels are codes already. Any column may be absent."""
        shape, at = (len(self.columns), rows), self.columns
        codes, scores = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        codes[0], scores[0] = 0, 1
        for name, column in labels.items():
            codes[at[name]] = column
        values: dict[Any, Floats] = numbers
        if "time" in self.knots:
            # A row with no time is about the present. So is one past the end of training.
            days = numbers["time"] if "time" in numbers else np.full(rows, np.nan)
            now = self.knots["time"][0, -1]
            present = np.fmin(days, now + self.days_added)
            age = np.fmax(present - self.first_days[codes[at["item"]]], 0)
            values = values | {"time": present, _AGE: age}
            codes[at[_DAY]] = np.fmax(np.minimum(np.floor(days - self._first_day), 1e8), -1)
            for period in (_MONTH, _YEAR):
                back = np.floor((now - present) / _DAYS[period]) + self.periods_added(period)
                codes[at[period]] = np.maximum(back, 0)
        for key, knots in self.knots.items():
            scores[at[key]] = np.interp(values[key], *knots) if key in values else np.nan
        binned = slice(1 + len(self.labels), 1 + len(self.labels) + len(self.knots))
        codes[binned] = np.fmax((scores[binned] + 3) * _BINS_A_DEVIATION, -1)
        scores[np.isnan(scores)] = 0
        return EncodedRows(codes, scores)

    def code_counts(self) -> dict[Key, float]:
        """For each column, a number above all the codes of the rows that this was made from."""
        counts: dict[Key, float] = {name: len(index) for name, index in self.labels.items()}
        counts |= dict.fromkeys(self.knots, 6 * _BINS_A_DEVIATION)
        if "time" in self.knots:
            span = self.knots["time"][0, -1] - self._first_day
            counts |= {period: span / days + 1 for period, days in _DAYS.items()}
        return counts | {ONE: 1}

    def periods_added(self, column: Key) -> int:
        """Months and years count back from the present, which updates move by whole periods.

        Rounding keeps the latest period between half and one and a half of its usual length.
        """
        return round(self.days_added / _DAYS[column]) if column in (_MONTH, _YEAR) else 0

    def extended(self, features: Dataset) -> "DesignEncoder":
        """With the rows' new labels, and their latest day as the present. Knots stay."""
        labels = {n: index.extended(features.labels(n)) for n, index in self.labels.items()}
        first_days, days = grown(self.first_days, len(labels["item"])), features.numbers("time")
        np.fmin.at(first_days, labels["item"].encode(features.labels("item")), days)
        first_days[-1] = np.nan
        end = self.knots["time"][0, -1] if "time" in self.knots else np.nan
        days_added = float(np.fmax.reduce(days - end, initial=self.days_added))
        return DesignEncoder(labels, self.knots, first_days, days_added)

    @cached_property
    def _first_day(self) -> float:
        return float(np.floor(self.knots["time"][0, 0]))

    def terms(self) -> list[Term]:
        """Every term that these columns allow."""
        facts, numbers = self.label_facts, self.number_facts
        parts = {name: name for name in (*self.knots, *reversed(facts))} | {_AGE: "time"}
        terms = [Term(parts[name], slope=name) for name in self.knots]
        terms += [Term(parts[name], name) for name in (*self.knots, *reversed(facts))]
        if len(self.labels["user"]) > 1:
            terms += [Term(MATCH, "user", name) for name in facts]
            terms += [Term(MATCH, "user", slope=name) for name in numbers]
        if "time" in self.knots and len(self.labels["user"]):
            terms += [Term("time", "user", period) for period in _DAYS]
            terms += [
                Term("time", "user", slope=name) for name in ("time", _AGE) if name in self.knots
            ]
        if "time" in self.knots and len(self.labels["item"]):
            terms += [Term("time", "item", _YEAR), Term("time", "item", slope="time")]
        return terms


def level_keys(first: Ints, second: Ints) -> Ints:
    """One number for each pair of codes, negative where either is."""
    return first.astype(np.int64) << CODE_BITS | second


def _knots(values: Floats) -> Floats:
    quantiles = even_quantiles(np.sort(values), _KNOTS)
    distinct, ties = np.unique(quantiles, return_inverse=True)
    return np.stack([distinct, np.bincount(ties, _NORMAL_SCORES) / np.bincount(ties)])
