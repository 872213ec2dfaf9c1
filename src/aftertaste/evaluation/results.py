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
    """Held-out scores, from `evaluate` or `Model.evaluation`.

    Attributes
    ----------
    method : str
        What was held out, in words.
    rows, left_out : int
        The rows that were scored, and those that a saved model had learned from.
    level : float
        The level of the intervals that were scored.
    comparisons : list of Comparison
        The leaderboard of each kind of evidence.
    seconds : dict
        The time that each model took to fit.
    notes : list of str
        What a reader must know before trusting the figures.
    predictions : polars.DataFrame
        Each held-out answer: row, model, evidence, rating, prediction, low and high.
    ranking : Ranking or None
        From `evaluate`, where a model can recommend.
    latest : Evaluation or None
        Beside a random split of dated reviews: the same scores on the latest ones.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.evaluate(at.generate(300), "ridge").method
    '5-fold cross-validation at random, repeated 3 times'
    """

    method: str
    rows: int
    left_out: int
    level: float
    comparisons: list[Comparison]
    seconds: dict[str, float]
    notes: list[str]
    synthetic: bool
    predictions: pl.DataFrame = field(repr=False, compare=False, metadata={"json": False})
    ranking: Ranking | None = None
    latest: "Evaluation | None" = None

    def entry(self, evidence: str, model: str | None = None) -> Entry:
        """One model's scores on one kind of evidence.

        Parameters
        ----------
        evidence : str
            Such as "text" or "text+history".
        model : str, optional
            By default, the best.

        Returns
        -------
        Entry

        Examples
        --------
        >>> import aftertaste as at
        >>> at.evaluate(at.generate(300), "ridge").entry("text").scores.r2.value > 0
        True
        """
        entries = {comparison.evidence: comparison.entries for comparison in self.comparisons}
        return next(entry for entry in entries[evidence] if model in (None, entry.model))
