"""The reviews with text, split once, and the fits on them that studies share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.learners.base import Fitted, Learner
from aftertaste.learners.text.ridge import Ridge
from aftertaste.model.training_data import TrainingData
from aftertaste.parallel import parallel_map
from aftertaste.studies.context import Context, Unsuited, tuned_options
from aftertaste.text.words import TAGGERS, Tagger
from aftertaste.validation.metrics import Scores, score

T = TypeVar("T")

FEWEST_ROWS = 50
MOST_ROWS = 250_000
MOST_TOKENS = 25_000_000
"""Some sixty models are fitted, so a larger file is sampled."""

PAPER_WORDS: dict[str, Any] = {"ngrams": (1, 1), "weighting": "counts", "max_words": 200_000}
"""The paper's bag of words."""


class Trial(NamedTuple):
    fit: Fitted
    predicted: Floats
    """For the test rows."""
    scores: Scores

    @property
    def accuracy(self) -> float:
        return self.scores.by_class.accuracy

    @property
    def r2(self) -> float:
        return self.scores.r2.value

    @property
    def chosen(self) -> str:
        return tuned_options(self.fit)


@dataclass(frozen=True, eq=False)
class Lab:
    examples: TrainingData
    table: pl.DataFrame
    held: Mask
    seed: int
    tagger: Tagger
    sampled: str = ""
    """Says so, if these are not all the reviews with text."""
    _trials: dict[Learner, Trial] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(context: Context) -> "Lab":
        return context.once(_open_lab)

    @property
    def features(self) -> Dataset:
        return self.examples.features

    @cached_property
    def training(self) -> TrainingData:
        return self.examples.take(~self.held)

    @cached_property
    def testing(self) -> TrainingData:
        return self.examples.take(self.held)

    @cached_property
    def labels(self) -> Ints:
        """Each row's class."""
        return self.examples.classes.assign(self.examples.ratings)

    @property
    def note(self) -> str:
        sizes = f"Trained on {np.sum(~self.held):,} reviews and tested on {self.held.sum():,}."
        return f"{sizes} {self.sampled}".strip()

    def take(self, rows: Mask) -> "Lab":
        """Each row stays on its side of the split."""
        held = self.held[rows]
        if len(held) < FEWEST_ROWS:
            raise Unsuited(f"It needs {FEWEST_ROWS} suitable reviews, and there are {len(held)}.")
        if held.all() or not held.any():
            raise Unsuited("The suitable reviews are too few to fall on both sides of the split.")
        if rows.all():
            return self
        return replace(
            self, examples=self.examples.take(rows), table=self.table.filter(rows), held=held
        )

    def trial(self, learner: Learner) -> Trial:
        """Learn ratings from the training rows, and predict those of the test rows."""
        if learner not in self._trials:
            classes, target = self.examples.classes, self.training.ratings
            if learner.classifies:
                target = classes.nearest_centre(target)
            fit = self.fit(learner, target)
            predicted = fit.predict(self.testing.features)
            if not learner.classifies:
                predicted = predicted.clip(target.min(), target.max())
            scores = score(self.testing.ratings, predicted, classes, seed=self.seed)
            self._trials[learner] = Trial(fit, predicted, scores)
        return self._trials[learner]

    def trials(self, learners: Mapping[str, Learner]) -> dict[str, Trial]:
        return self.side_by_side(self.trial, learners)

    def side_by_side(
        self, work: Callable[[Learner], T], learners: Mapping[str, Learner]
    ) -> dict[str, T]:
        """A learner on each thread, because lasso and support vectors cannot use more than one."""
        if any(getattr(learner, "needs_tagger", False) for learner in learners.values()):
            self.features.derived_corpus(TAGGERS[self.tagger])  # Once, and not once a thread.
        return dict(zip(learners, parallel_map(work, learners.values()), strict=True))

    def fit(self, learner: Learner, target: Floats) -> Fitted:
        """On the training rows, with the study's seed and tagger."""
        shared: dict[str, Any] = {"tagger": self.tagger} if hasattr(learner, "tagger") else {}
        return replace(learner, seed=self.seed, **shared).fit(self.training.features, target)


def paper_ridge(**options: Any) -> Ridge:
    return Ridge(**PAPER_WORDS | options)


def _open_lab(context: Context) -> Lab:
    table, features = context.reviews.table, context.features
    whole = Lab(context.examples, table, context.held, context.seed, context.tagger)
    with_text = features.notnull("text")
    tokens = max(int(features.corpus.lengths.sum()), 1)
    rows = context.sample(with_text, min(MOST_ROWS, int(with_text.sum()) * MOST_TOKENS // tokens))
    lab = whole.take(rows)
    if rows is with_text:
        return lab
    # Features of its own, so that tagging and every word list cover the sample alone.
    examples = replace(lab.examples, features=Dataset.of(lab.table, features.schema))
    sampled = f"This is a random sample of {rows.sum():,} of {with_text.sum():,} reviews with text."
    return replace(lab, examples=examples, sampled=sampled)
