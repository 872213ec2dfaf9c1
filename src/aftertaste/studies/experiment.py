"""The studies' one harness: fit on the shared training rows, and score on the shared test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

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


class ScoredFit(NamedTuple):
    """A fitted learner, with its predictions for the test rows."""

    fit: Fitted
    predicted: Floats
    mse: float
    scores: Scores

    @property
    def accuracy(self) -> float:
        return self.scores.by_class.accuracy

    @property
    def r2(self) -> float:
        return self.scores.r2.value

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
    sampled: str = ""
    """Says so, if these are not all the reviews with text."""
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
        table = self.table.filter(rows)
        return replace(self, data=self.data.take(rows), is_test=is_test, table=table)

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

    def run(self, learner: Learner) -> ScoredFit:
        if learner in self._runs:
            return self._runs[learner]
        fit = self.fit(learner)
        predicted = fit.predict(self.test.features)
        if not learner.classifies:
            predicted = self._clipped(predicted)
        scores = score(self.test.ratings, predicted, self.data.classes, seed=self.context.seed)
        result = ScoredFit(fit, predicted, mean_squared_error(self.test.ratings, predicted), scores)
        if self.evidence is Evidence.TEXT:  # Studies share these. A forest is large, and used once.
            self._runs[learner] = result
        return result

    def run_all(self, learners: Mapping[str, Learner]) -> dict[str, ScoredFit]:
        """A learner on each thread, because lasso and support vectors cannot use more than one."""
        if any(getattr(learner, "needs_tagger", False) for learner in learners.values()):
            self.features.derived_corpus(TAGGERS[self.context.tagger])  # Not once a thread.
        return dict(zip(learners, parallel_map(self.run, learners.values()), strict=True))

    def _clipped(self, predicted: Floats) -> Floats:
        if self.evidence is Evidence.TEXT:
            return predicted.clip(self.training.ratings.min(), self.training.ratings.max())
        return predicted.clip(self.context.scale.low, self.context.scale.high)


def _select(context: Context, evidence: Evidence) -> Experiment:
    if evidence is Evidence.TEXT:
        return _select_text(context)
    rows = has_evidence(context.features, evidence)
    is_test = context.is_test[rows]
    if (~is_test).sum() < MIN_TRAINING_ROWS or not is_test.any():
        raise Unsuited(f"Too few reviews have {evidence.label} to fit and test a model.")
    return Experiment(context, evidence, context.data.take(rows), is_test, pl.DataFrame())


def _select_text(context: Context) -> Experiment:
    with_text = context.features.notnull("text")
    tokens = max(int(context.features.corpus.lengths.sum()), 1)
    rows = context.sample(with_text, min(MAX_ROWS, int(with_text.sum()) * MAX_TOKENS // tokens))
    whole = Experiment(context, Evidence.TEXT, context.data, context.is_test, context.reviews.table)
    chosen = whole.take(rows)
    if rows is with_text:
        return chosen
    # Features of its own, so that tagging and every word list cover the sample alone.
    data = replace(chosen.data, features=Dataset.of(chosen.table, context.features.schema))
    sampled = f"This is a random sample of {rows.sum():,} of {with_text.sum():,} reviews with text."
    return replace(chosen, data=data, sampled=sampled)
