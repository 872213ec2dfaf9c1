"""Fitting learners on some rows and scoring them on the others, round by round."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.evaluation.cautions import cautions
from aftertaste.evaluation.latest import ForecastScorecard, latest_rows
from aftertaste.evaluation.outside import OutsidePredictions
from aftertaste.evaluation.results import Evaluation
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.features.dataset import Dataset
from aftertaste.learners.base import CrossFit, CrossValidation, Fitted, Learner
from aftertaste.learners.baselines import Mean, MostCommon, Offsets
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL, check_level
from aftertaste.learners.estimator import SklearnLearner
from aftertaste.learners.fallback import WithFallbacks, for_any_row
from aftertaste.parallel.spill import paged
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
        return RatedRows(self.features.take(rows), paged(self.ratings[rows]), self.classes)

    def routed(self, learner: Learner) -> Learner:
        """The learner, with answers for the rows that lack its evidence."""
        if isinstance(learner, SklearnLearner):  # It needs all of its kinds at once.
            return WithFallbacks(learner=learner, classes=self.classes)
        return for_any_row(learner, self.classes)

    def fit(
        self, learner: Learner, cv: CrossValidation
    ) -> tuple[CalibratedModel, CrossFit[Fitted]]:
        result = self.routed(learner).cross_fit(self.features, self.ratings, cv)
        return CalibratedModel.of(result, self.features, self.ratings, self.classes), result

    def baselines(self) -> dict[str, Fitted]:
        """What every leaderboard shows beside its models."""
        fits: dict[str, Fitted] = {
            "mean": Mean().fit(self.features, self.ratings),
            "most-common": MostCommon().fit(self.features, self.classes.class_means(self.ratings)),
        }
        if self.features.any_present("user") or self.features.any_present("item"):
            fits["offsets"] = Offsets().fit(self.features, self.ratings)
        return fits


class Round(NamedTuple):
    """One learner, fitted without the `held` rows."""

    model: CalibratedModel
    cross_fit: CrossFit[Fitted]
    held: Mask


class HeldOut(NamedTuple):
    """The rows that one fit goes without: those of the split, and the latest ones."""

    usual: Mask
    latest: Mask


def held_out_rows(features: Dataset, plan: Plan) -> tuple[list[HeldOut], str]:
    """What each fit of an evaluation is tested on, and the method in words.

    A random split of dated rows is scored on the latest rows too. With one holdout, the same fit
    serves both, so that takes no longer.
    """
    splits, method = evaluation_splits(features, plan.split, plan.holdout, plan.folds, plan.seed)
    none = np.zeros(len(features), bool)
    latest = latest_rows(features, plan.holdout, plan.seed) if plan.split == "random" else none
    if len(splits) == 1:
        method = method.replace("the rows", "the earlier rows") if latest.any() else method
        return [HeldOut(splits[0] & ~latest, latest)], method
    tests = [HeldOut(held, none) for held in splits]
    return tests + [HeldOut(none, latest)] * bool(latest.any()), method


def run_evaluation(
    data: RatedRows,
    learners: Mapping[str, Learner],
    plan: Plan,
    outside: Sequence[OutsidePredictions] = (),
) -> tuple[Evaluation, dict[str, list[Round]]]:
    """The leaderboard, and each learner's rounds."""
    features, ratings = data.features, data.ratings
    tests, method = held_out_rows(features, plan)
    tested, latest = np.any([test.usual for test in tests], axis=0), tests[-1].latest
    for each in outside:
        each.require_any(tested)
    whole = plan.split if plan.split in ("user", "item") else ""
    scorecard = Scorecard(features, ratings, data.classes, plan.level, whole)
    cv = CrossValidation(split=plan.split, final=len(tests) == 1)
    future = (ForecastScorecard if latest.any() else Scorecard)(
        features, ratings, data.classes, plan.level
    )
    rounds: dict[str, list[Round]] = {name: [] for name in learners}
    for usual, later in track(tests, "Evaluating", len(tests)):
        training = data.take(~(usual | later))
        cards = [(card, rows) for card, rows in ((scorecard, usual), (future, later)) if rows.any()]
        baselines = training.baselines()
        for card, rows in cards:
            card.add_baselines(baselines, rows)
        for name, learner in learners.items():
            started = time.perf_counter()
            model, result = training.fit(learner, cv)
            scorecard.seconds[name] += (time.perf_counter() - started) / len(tests)
            for card, rows in cards:
                card.add(name, model, rows)
            if usual.any():
                rounds[name].append(Round(model, result, usual | later))
        del training  # A copy of most rows.
    for each in outside:
        scorecard.add_outside(each, tested)
        # Under cross-validation, a prediction for one of the latest rows was made from later ones.
        if len(tests) == 1 and each.has_any(latest):
            future.add_outside(each, latest)
    evaluation = scorecard.evaluation(method, cautions(features, ratings))
    if latest.any():
        how = f"the latest {latest.mean():.0%}, predicted from earlier ones"
        evaluation = replace(evaluation, latest=future.evaluation(how, []))
    return evaluation, rounds


def run_on_test(
    training: RatedRows,
    test: RatedRows,
    learners: Mapping[str, Learner],
    plan: Plan,
    outside: Sequence[OutsidePredictions] = (),
) -> tuple[Evaluation, dict[str, CalibratedModel]]:
    """The leaderboard on a given test set, and each learner's fit."""
    every_row, models = np.ones(len(test.ratings), bool), {}
    scorecard = Scorecard(test.features, test.ratings, training.classes, plan.level)
    scorecard.add_baselines(training.baselines(), every_row)
    for name, learner in track(learners.items(), "Evaluating", len(learners)):
        started = time.perf_counter()
        models[name] = training.fit(learner, CrossValidation(split=plan.split))[0]
        scorecard.seconds[name] = time.perf_counter() - started
        scorecard.add(name, models[name], every_row)
    for each in outside:
        scorecard.add_outside(each, every_row)
    notes = cautions(training.features, training.ratings)
    return replace(scorecard.evaluation("the given test set", notes), on_test_file=True), models
