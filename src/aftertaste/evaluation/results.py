"""What an evaluation found, as plain data."""

import math
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from aftertaste._core.wording import evidence_words
from aftertaste.errors import OptionError
from aftertaste.validation.metrics import Estimate, Scores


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
    difference: Estimate
    """Its MSE less that of the best, with the 95% interval of the paired difference."""

    @property
    def has_intervals(self) -> bool:
        """False for another tool's predictions without them, whose `coverage` is NaN."""
        return not math.isnan(self.coverage)


@dataclass(frozen=True)
class Comparison:
    """Every model and baseline that answers from one kind of evidence, the best first."""

    evidence: str
    entries: list[Entry]
    baselines: dict[str, Scores]
    winner: str | None
    """The best of several models, only if it clearly beats each of the others."""
    tied: list[str]
    """The models that the best does not clearly beat."""

    def verdict(self) -> str:
        """Who won, in a sentence. Empty for a single model."""
        if len(self.entries) < 2:
            return ""
        start = f"From {evidence_words(self.evidence)}, "
        if self.winner:
            return f"{start}{self.winner} has clearly the lowest error."
        others = f"{self.entries[0].model} and {' or '.join(self.tied)}"
        return f"{start}there is no clear difference between {others}."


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
    change : Estimate or None
        For two saved models: the second's MSE less the first's, with its 95% interval. Each row is
        answered as `predict` would, from all the evidence that it has.
    unseen : bool
        False where a saved model cannot tell which rows it learned from.
    on_test_file : bool
        The rows are those of `test`, and not of the reviews that were learned from.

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
    change: Estimate | None = None
    unseen: bool = True
    on_test_file: bool = False

    @property
    def headline(self) -> Comparison:
        """The most informed comparison, short of aspects, which nearly give the rating away."""
        fair = [each for each in self.comparisons if "aspects" not in each.evidence]
        return max(fair or self.comparisons, key=lambda each: each.evidence.count("+"))

    @property
    def leaderboard(self) -> pl.DataFrame:
        """A row for each kind of evidence and each model or baseline, at full precision."""
        rows = []
        for comparison in self.comparisons:
            kind = {"evidence": comparison.evidence}
            for entry in comparison.entries:
                own = _spread("difference", entry.difference) | {"coverage": entry.coverage}
                flags = {"winner": entry.model == comparison.winner, "baseline": False}
                rows.append(kind | _row(entry.model, entry.scores) | own | flags)
            for name, scores in comparison.baselines.items():
                rows.append(kind | _row(name, scores) | {"winner": False, "baseline": True})
        return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)

    def check_rows(self, ratings: pl.Series) -> None:
        """Raise unless these are the ratings that the rows of `predictions` point into."""
        rows, scored = self.predictions["row"], self.predictions["rating"]
        if not ((rows < len(ratings)).all() and (ratings.gather(rows) == scored).all()):
            raise other_reviews()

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


def other_reviews() -> OptionError:
    return OptionError(
        "These are not the reviews that were evaluated. Pass the same ones, read the same way, as "
        "in reviews=at.read(...)."
    )


def _row(model: str, scores: Scores) -> dict[str, Any]:
    row = {"model": model, "rows": scores.rows, **_spread("mse", scores.mse)}
    row |= {name: getattr(scores, name).value for name in ("rmse", "mae", "r2")}
    return row if scores.auc is None else row | {"auc": scores.auc, "log_loss": scores.log_loss}


def _spread(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
