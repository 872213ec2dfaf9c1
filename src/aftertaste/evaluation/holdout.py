"""Fitting learners on some rows and scoring them on the others, round by round."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.evaluation.cautions import cautions
from aftertaste.evaluation.latest import ForecastScorecard, latest_rows
from aftertaste.evaluation.results import Evaluation
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.features.dataset import Dataset
from aftertaste.learners.base import CrossFit, CrossValidation, Fitted, Learner
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL, check_level
from aftertaste.learners.fallback import for_any_row
from aftertaste.validation.classes import Classes
from aftertaste.validation.splits import Split, check_seed, evaluation_splits


@dataclass(frozen=True)
class Plan:
    """How to evaluate. See `train` for the fields."""

    split: Split = "random"
    holdout: float = 0.1
    folds: int | None = None
    seed: int = 0
    level: float = LEVEL

    def __post_init__(self) -> None:
        check_seed(self.seed)
        check_level(self.level)
        if not 0 <= self.holdout < 1:
            raise OptionError(f"holdout must be a fraction between 0 and 1, not {self.holdout}.")
        if self.folds is not None and (self.folds < 2 or self.split == "time"):
            raise OptionError("folds must be 2 or more, and cannot be used with a split by time.")


@dataclass(frozen=True)
class RatedRows:
    features: Dataset
    ratings: Floats
    classes: Classes

    def take(self, rows: Mask) -> "RatedRows":
        return RatedRows(self.features.take(rows), self.ratings[rows], self.classes)

    def fit(
        self, learner: Learner, cv: CrossValidation
    ) -> tuple[CalibratedModel, CrossFit[Fitted]]:
        result = for_any_row(learner, self.classes).cross_fit(self.features, self.ratings, cv)
        return CalibratedModel.of(result, self.features, self.ratings, self.classes), result


class Round(NamedTuple):
    """One learner, fitted without the `held` rows."""

    model: CalibratedModel
    cross_fit: CrossFit[Fitted]
    held: Mask


def run_evaluation(
    data: RatedRows, learners: Mapping[str, Learner], plan: Plan
) -> tuple[Evaluation, dict[str, list[Round]]]:
    """The leaderboard, and each learner's rounds.

    A random split of dated rows is scored on the latest rows too. With one holdout, the same fit
    serves both, so that takes no longer.
    """
    features, ratings = data.features, data.ratings
    splits, method = evaluation_splits(features, plan.split, plan.holdout, plan.folds, plan.seed)
    scorecard = Scorecard(features, ratings, data.classes, plan.level)
    cv, none = (
        CrossValidation(split=plan.split, final=len(splits) == 1),
        np.zeros(len(ratings), bool),
    )
    latest = latest_rows(features, plan.holdout, plan.seed) if plan.split == "random" else none
    future = (ForecastScorecard if latest.any() else Scorecard)(
        features, ratings, data.classes, plan.level
    )
    if len(splits) == 1:
        tests = [(splits[0] & ~latest, latest)]
    else:
        tests = [(held, none) for held in splits] + [(none, latest)] * bool(latest.any())
    rounds: dict[str, list[Round]] = {name: [] for name in learners}
    for usual, later in track(tests, "Evaluating", len(tests)):
        training = data.take(~(usual | later))
        cards = [(card, rows) for card, rows in ((scorecard, usual), (future, later)) if rows.any()]
        for card, rows in cards:
            card.add_baselines(training.features, training.ratings, rows)
        for name, learner in learners.items():
            started = time.perf_counter()
            model, result = training.fit(learner, cv)
            scorecard.seconds[name] += (time.perf_counter() - started) / len(tests)
            for card, rows in cards:
                card.add(name, model, rows)
            if usual.any():
                rounds[name].append(Round(model, result, usual | later))
    evaluation = scorecard.evaluation(method, cautions(features, ratings))
    if latest.any():
        how = f"the latest {latest.mean():.0%}, predicted from earlier ones"
        evaluation = replace(evaluation, latest=future.evaluation(how, []))
    return evaluation, rounds
