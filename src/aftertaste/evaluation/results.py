"""What an evaluation found, as plain data."""

from dataclasses import dataclass, field

import polars as pl

from aftertaste.validation.metrics import Scores


@dataclass(frozen=True)
class Coverage:
    """How often the interval held the rating, among the rows of one rating class."""

    rating: str
    rows: int
    share: float


@dataclass(frozen=True)
class Entry:
    """One model on one kind of evidence. Errors on different kinds answer different questions."""

    model: str
    evidence: str
    scores: Scores
    coverage: float
    interval_width: float
    coverage_by_rating: list[Coverage]


@dataclass(frozen=True)
class Comparison:
    """Every model and baseline that answers from one kind of evidence, the best first."""

    evidence: str
    entries: list[Entry]
    baselines: dict[str, Scores]


@dataclass(frozen=True)
class ListScores:
    """One way of ordering a list, averaged over `users`."""

    order: str
    users: int
    ndcg: float
    recall: float
    coverage: float
    """The share of all items that were on somebody's list."""


@dataclass(frozen=True)
class Ranking:
    """Whether the top `n` held what users rated, in held-out rows, at or above the median."""

    n: int
    lists: list[ListScores]


@dataclass(frozen=True)
class Evaluation:
    method: str
    rows: int
    left_out: int
    """Rows not scored, because a saved model had learned from them."""
    level: float
    comparisons: list[Comparison]
    seconds: dict[str, float]
    """The time that each model took to fit."""
    notes: list[str]
    """What a reader must know before trusting the figures."""
    synthetic: bool
    predictions: pl.DataFrame = field(repr=False, compare=False, metadata={"json": False})
    """Each held-out answer: rated row, model, evidence, rating, prediction, low, high."""
    ranking: Ranking | None = None
    """From `evaluate`, where a model can recommend."""

    def entry(self, evidence: str, model: str | None = None) -> Entry:
        """The given model's entry for a kind of evidence, or the best."""
        entries = {comparison.evidence: comparison.entries for comparison in self.comparisons}
        return next(entry for entry in entries[evidence] if model in (None, entry.model))
