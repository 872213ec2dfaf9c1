"""The studies' one harness: fit on the shared training rows, and score on the shared test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.evaluation.holdout import RatedRows
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.base import Fitted, Learner
from aftertaste.parallel import parallel_map
from aftertaste.studies.context import Context, Unsuited
from aftertaste.text.words import TAGGERS
from aftertaste.validation.metrics import Scores, mean_squared_error, score

MIN_ROWS = 50
MIN_TRAINING_ROWS = 20
MAX_ROWS = 250_000
MAX_TOKENS = 25_000_000
"""Some sixty text models are fitted, so a larger file is sampled."""


@dataclass(frozen=True, eq=False)
class Scored:
    """Predictions for the test rows, and how good they are."""

    predicted: Floats
    errors: Floats
    """Squared, for each row."""
    hits: Mask
    """The rows that are put in the right class."""
    units: Ints | None
    """Rows that were held out together share a number."""
    scores: Scores

    @property
    def mse(self) -> float:
        return float(self.errors.mean())

    @property
    def accuracy(self) -> float:
        return self.scores.by_class.accuracy

    @property
    def r2(self) -> float:
        return self.scores.r2.value

    @property
    def tuned(self) -> str:
        return ""


@dataclass(frozen=True, eq=False)
class ScoredFit(Scored):
    fit: Fitted

    @property
    def tuned(self) -> str:
        return ", ".join(f"{key}={value:g}" for key, value in self.fit.settings().items())


@dataclass(frozen=True, eq=False)
class Experiment:
    """The reviews that have one kind of evidence, split into training and test rows."""

    context: Context
    evidence: Evidence
    data: RatedRows
    is_test: Mask
    table: pl.DataFrame
    """Row for row the same as `data`. Only text experiments keep any columns."""
    positions: Ints
    """Each row's place among the context's."""
    sampled: str = ""
    """Says so, if these are not all the reviews with text."""
    split_by: str | None = None
    """The column whose members are held out whole."""
    _runs: dict[Learner, ScoredFit] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(context: Context, evidence: Evidence = Evidence.TEXT) -> "Experiment":
        """The same object for every study that asks."""
        return context.once(_select, evidence)

    @property
    def features(self) -> Dataset:
        return self.data.features

    @cached_property
    def training(self) -> RatedRows:
        return self.data.take(~self.is_test)

    @cached_property
    def test(self) -> RatedRows:
        return self.data.take(self.is_test)

    @cached_property
    def labels(self) -> Ints:
        """Each row's class."""
        return self.data.classes.assign(self.data.ratings)

    @property
    def note(self) -> str:
        sizes = f"{(~self.is_test).sum():,} reviews and tested on {self.is_test.sum():,}"
        return f"Trained on {sizes}. {self.sampled}".strip()

    def take(self, rows: Mask) -> "Experiment":
        """Each row stays on its side of the split."""
        is_test = self.is_test[rows]
        if len(is_test) < MIN_ROWS:
            raise Unsuited(f"It needs {MIN_ROWS} suitable reviews, and there are {len(is_test)}.")
        if is_test.all() or not is_test.any():
            raise Unsuited("The suitable reviews are too few to fall on both sides of the split.")
        if rows.all():
            return self
        table, positions = self.table.filter(rows), self.positions[rows]
        return replace(
            self, data=self.data.take(rows), is_test=is_test, table=table, positions=positions
        )

    def sample(self, most: int) -> "Experiment":
        """At most so many reviews, as a text experiment that says so."""
        if (count := len(self.is_test)) <= most:
            return self
        chosen = self.take(self.context.sample(np.ones(count, bool), most))
        total = self.context.features.notnull("text").sum()
        sampled = f"This is a random sample of {most:,} of {total:,} reviews with text."
        # Features of its own, so that tagging and every word list cover the sample alone.
        return replace(chosen.with_texts(chosen.table["text"]), sampled=sampled)

    def with_texts(self, texts: pl.Series) -> "Experiment":
        """The same rows with other text."""
        table = self.table.with_columns(text=texts)
        data = replace(self.data, features=Dataset.of(table, self.features.schema))
        return replace(self, data=data, table=table)

    def fit(self, learner: Learner) -> Fitted:
        """On the training rows, with the study's seed and tagger."""
        target, options = self.training.ratings, dict[str, Any](seed=self.context.seed)
        if learner.classifies:
            target = self.data.classes.class_means(target)
        if hasattr(learner, "tagger"):
            options["tagger"] = self.context.tagger
        return replace(learner, **options).fit(self.training.features, target)

    def mse(self, predicted: Floats) -> float:
        return mean_squared_error(self.test.ratings, self._clipped(predicted))

    def score(self, predicted: Floats, *, clip: bool = True) -> Scored:
        truth, classes = self.test.ratings, self.data.classes
        predicted = self._clipped(predicted) if clip else predicted
        hits = classes.assign(truth) == classes.assign_predictions(predicted)
        scores = score(truth, predicted, classes, seed=self.context.seed)
        return Scored(predicted, (predicted - truth) ** 2, hits, self._units, scores)

    def run(self, learner: Learner) -> ScoredFit:
        if learner in self._runs:
            return self._runs[learner]
        fit = self.fit(learner)
        scored = self.score(fit.predict(self.test.features), clip=not learner.classifies)
        result = ScoredFit(**vars(scored), fit=fit)
        if self.evidence is not Evidence.ASPECTS:  # A forest is large, and used once.
            self._runs[learner] = result
        return result

    def run_all(self, learners: Mapping[str, Learner]) -> dict[str, ScoredFit]:
        """A learner on each thread, because lasso and support vectors cannot use more than one."""
        if any(getattr(learner, "needs_tagger", False) for learner in learners.values()):
            self.features.derived_corpus(TAGGERS[self.context.tagger])  # Not once a thread.
        return dict(zip(learners, parallel_map(self.run, learners.values()), strict=True))

    @cached_property
    def _units(self) -> Ints | None:
        if self.split_by is None:
            return None
        codes = self.test.features.labels(self.split_by).codes
        return np.where(codes >= 0, codes, -1 - np.arange(len(codes)))

    def _clipped(self, predicted: Floats) -> Floats:
        if self.evidence is Evidence.TEXT:
            return predicted.clip(self.training.ratings.min(), self.training.ratings.max())
        return predicted.clip(self.context.scale.low, self.context.scale.high)


def _select(context: Context, evidence: Evidence) -> Experiment:
    rows = has_evidence(context.features, evidence)
    split_by = context.split if context.split in ("user", "item") else None
    table, positions = context.reviews.table, np.arange(len(rows))
    whole = Experiment(
        context, evidence, context.data, context.is_test, table, positions, "", split_by
    )
    if evidence is Evidence.TEXT:
        tokens = max(int(context.features.corpus.lengths.sum()), 1)
        return whole.take(rows).sample(min(MAX_ROWS, int(rows.sum()) * MAX_TOKENS // tokens))
    is_test = context.is_test[rows]
    if (~is_test).sum() < MIN_TRAINING_ROWS or not is_test.any():
        raise Unsuited(f"Too few reviews have {evidence.label} to fit and test a model.")
    chosen = context.data.take(rows), is_test, pl.DataFrame(), positions[rows]
    return Experiment(context, evidence, *chosen, split_by=split_by)
