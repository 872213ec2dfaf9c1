"""The additive terms beside the factors, and the codes that select their levels."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.features.labels import Index
from aftertaste.features.rows import Features
from aftertaste.state import State

CODE_BITS = 28
ONE = ""
"""The column that has the same code, and a score of 1, in every row."""

_KNOTS = 33
_NORMAL_SCORES = np.array([NormalDist().inv_cdf((k + 0.5) / _KNOTS) for k in range(_KNOTS)])
_BINS_A_DEVIATION = 4
_DAYS = {"@day": 1.0, "@month": 30.0, "@year": 365.0}


@dataclass(frozen=True)
class Term(State):
    """One amount for each pair of codes in `first` and `second`, times the score of `slope`."""

    part: str
    first: str = ONE
    second: str = ONE
    slope: str = ONE


class Coded(NamedTuple):
    codes: Ints
    """Shape (columns, rows), negative where unknown."""
    scores: Floats
    """Shape (columns, rows). Numbers as normal scores, which no skew or outlier can upset."""


@dataclass(frozen=True, eq=False)
class Coding(State):
    labels: dict[str, Index]
    knots: dict[str, Floats]
    """For each number, shape (2, knots): its quantiles, and their normal scores."""

    @classmethod
    def of(cls, features: Features) -> "Coding":
        named = features.schema.features
        labels = {name: features.labels(name).learned[0] for name in ("user", "item")}
        for name in ("maker", "style", *(n for n in named if named[n] == "label")):
            if features.has(name):
                labels[name] = features.labels(name).learned[0]
        numbers = ("abv", "price", "year", "time", *(n for n in named if named[n] == "number"))
        knots = {name: _knots(features.numbers(name)) for name in numbers if features.has(name)}
        return cls(labels, {name: pairs for name, pairs in knots.items() if pairs.shape[1] > 1})

    @cached_property
    def columns(self) -> dict[str, int]:
        periods = _DAYS if "time" in self.knots else ()
        return {n: at for at, n in enumerate([ONE, *self.labels, *self.knots, *periods])}

    @property
    def label_facts(self) -> list[str]:
        return [name for name in self.labels if name not in ("user", "item")]

    @property
    def number_facts(self) -> list[str]:
        return [name for name in self.knots if name != "time"]

    def encode(self, features: Features) -> Coded:
        shape, at = (len(self.columns), len(features)), self.columns
        codes, scores = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        codes[0], scores[0] = 0, 1
        for name, index in self.labels.items():
            if name in features.label_columns:
                codes[at[name]] = index.encode(features.labels(name))
        for name, (values, normal_scores) in self.knots.items():
            if name in features.number_columns:
                scores[at[name]] = np.interp(features.numbers(name), values, normal_scores)
            else:
                scores[at[name]] = np.nan
        if "time" in self.knots:
            # A row with no time is about the present. So is one past the end of training.
            now, score_now = self.knots["time"][:, -1]
            days = features.numbers("time")
            scores[at["time"], np.isnan(days)] = score_now
            codes[at["@day"]] = np.fmax(np.minimum(days - self._first_day, 1e8), -1) // 1
            for name in ("@month", "@year"):
                codes[at[name]] = np.fmin(np.fmax(now - days, 0), 1e8) // _DAYS[name]
        numbers = slice(1 + len(self.labels), 1 + len(self.labels) + len(self.knots))
        codes[numbers] = np.fmax((scores[numbers] + 3) * _BINS_A_DEVIATION, -1)
        scores[np.isnan(scores)] = 0
        return Coded(codes, scores)

    @cached_property
    def _first_day(self) -> float:
        return float(np.floor(self.knots["time"][0, 0]))

    def terms(self) -> list[Term]:
        """Every term that these columns allow."""
        facts, numbers = self.label_facts, self.number_facts
        terms = [Term(name, slope=name) for name in self.knots]
        terms += [Term(name, name) for name in (*self.knots, *reversed(facts))]
        if len(self.labels["user"]) > 1:
            terms += [Term("match", "user", name) for name in facts]
            terms += [Term("match", "user", slope=name) for name in numbers]
        if "time" in self.knots and len(self.labels["user"]):
            terms += [Term("time", "user", period) for period in _DAYS]
        if "time" in self.knots and len(self.labels["item"]):
            terms += [Term("time", "item", "@year"), Term("time", "item", slope="time")]
        return terms


def level_keys(first: Ints, second: Ints) -> Ints:
    """One number for each pair of codes, negative where either is."""
    return first.astype(np.int64) << CODE_BITS | second


def _knots(values: Floats) -> Floats:
    quantiles = np.nanquantile(values, np.linspace(0, 1, _KNOTS))
    distinct, ties = np.unique(quantiles, return_inverse=True)
    return np.stack([distinct, np.bincount(ties, _NORMAL_SCORES) / np.bincount(ties)])
