"""Training a model, and evaluating one or several on held-out rows."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from aftertaste._core.arrays import Mask
from aftertaste._core.progress import log, task, track
from aftertaste.data.reviews import Reviews
from aftertaste.errors import OptionError
from aftertaste.evaluation.cautions import cautions
from aftertaste.evaluation.results import Evaluation
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.io import ReadOptions, Source, input_files
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL, check_level
from aftertaste.learners.fallback import RouterLearner, WithFallbacks
from aftertaste.learners.registry import DEFAULT, make_learner
from aftertaste.model.fingerprints import Fingerprints
from aftertaste.model.model import Model
from aftertaste.model.training_data import TrainingData, read_training_data, stream_training_data
from aftertaste.parallel import limit_threads
from aftertaste.parallel.cluster import Cluster, connected
from aftertaste.parallel.spill import memory_budget
from aftertaste.recommend.recommender import Recommender
from aftertaste.validation.splits import Split, check_seed, evaluation_splits

_ON_A_CLUSTER = ("ridge", "bayes")
_THEIR_COLUMNS = ("user", "item", "time", "rating")
_LARGE_FILE = 50_000_000
"""Bytes. Past this, dropping each text once it is tokenised saves much memory at no cost."""


@dataclass(frozen=True)
class Plan:
    """How to evaluate."""

    split: Split = "random"
    holdout: float = 0.1
    folds: int | None = None
    seed: int = 0
    level: float = LEVEL


def train(
    reviews: Source,
    model: str = DEFAULT,
    *,
    split: Split = "random",
    holdout: float = 0.1,
    folds: int | None = None,
    seed: int = 0,
    level: float = LEVEL,
    classes: Sequence[float] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: Any = None,
    **options: Any,
) -> Model:
    """Evaluate a learner on held-out rows, then let it learn from all of them.

    `options` are the learner's, and those of `read`. `holdout=0` skips the evaluation.
    `memory` is a budget such as "4GB"; `cluster` is a Dask client or a scheduler's address.
    """
    reading, options = separate_reading(options)
    check_seed(seed)
    # Made first, so that a mistyped option is reported before a long read.
    learner = make_learner(model, options)
    with limit_threads(threads), ExitStack() as stack:
        if place := _place_for_text(reviews, model, learner, memory, cluster, stack):
            columns = _THEIR_COLUMNS if model in _ON_A_CLUSTER else None
            examples = stream_training_data(reviews, reading, classes, columns, place)
        else:
            examples = read_training_data(reviews, reading, classes)
        return fit_model(examples, model, options, Plan(split, holdout, folds, seed, level))


def _place_for_text(
    source: Source,
    name: str,
    learner: object,
    memory: int | str | None,
    cluster: Any,
    stack: ExitStack,
) -> Cluster | int | None:
    """The cluster or the memory budget to stream the text into. None keeps it all in memory."""
    budget, files = memory_budget(memory), input_files(source)
    needs_raw_text = name == "encoder" or getattr(learner, "tagger", None) == "spacy"
    if cluster is not None and name in _ON_A_CLUSTER and not needs_raw_text:
        if not files:
            raise OptionError("A cluster reads files. Give paths that every worker can open.")
        return stack.enter_context(connected(cluster))
    if cluster is not None:
        log.info(
            f"This model trains on one machine. Only {' and '.join(_ON_A_CLUSTER)} use a cluster."
        )
    is_large = sum(file.stat().st_size for file in files) > _LARGE_FILE
    is_in_memory = isinstance(source, Reviews) or hasattr(source, "columns")
    return budget if (memory or is_large) and not (needs_raw_text or is_in_memory) else None


def fit_model(examples: TrainingData, name: str, options: Mapping[str, Any], plan: Plan) -> Model:
    features, ratings = examples.features, examples.ratings
    learner = router_learner(name, options, examples, plan.seed, plan.split)
    evaluation, tried = None, list[tuple[CalibratedModel, Mask]]()
    if plan.holdout:
        evaluation, tried = run_evaluation(examples, {name: learner}, plan)
    with task("Learning from every row"):
        # What one large holdout's fit chose still stands. A small file's folds chose on less.
        if len(tried) == 1 and plan.holdout <= 0.25:
            earlier, held = tried[0]
            predictor = earlier.refit(learner, features, ratings, ~held)
        else:
            predictor = CalibratedModel.fit(
                learner, features, ratings, examples.classes, final=True
            )
    given = make_learner(name, options)
    settings = {key: getattr(given, key.replace("-", "_")) for key in options}
    settings |= predictor.router.settings()
    fingerprints = Fingerprints.of(features, ratings)
    recommender = None
    if Recommender.suits(predictor, features):
        recommender = Recommender.fit(predictor, features, ratings, plan.seed)
    schema, rows = features.schema, len(ratings)
    return Model(name, settings, rows, schema, predictor, fingerprints, recommender, evaluation)


def run_evaluation(
    examples: TrainingData, learners: Mapping[str, RouterLearner], plan: Plan
) -> tuple[Evaluation, list[tuple[CalibratedModel, Mask]]]:
    """The leaderboard, and the last learner's predictor and held-out rows of each round."""
    check_level(plan.level)
    features, ratings = examples.features, examples.ratings
    rounds, method = evaluation_splits(features, plan.split, plan.holdout, plan.folds, plan.seed)
    scorecard, predictors = Scorecard(features, ratings, examples.classes, plan.level), []
    for held in track(rounds, "Evaluating", len(rounds)):
        training = examples.take(~held)
        scorecard.add_baselines(training.features, held)
        for name, learner in learners.items():
            started = time.perf_counter()
            predictor = CalibratedModel.fit(
                learner, training.features, training.ratings, examples.classes, len(rounds) == 1
            )
            scorecard.seconds[name] += (time.perf_counter() - started) / len(rounds)
            scorecard.add(name, predictor, held)
        predictors.append((predictor, held))
    return scorecard.evaluation(method, cautions(features, ratings)), predictors


def router_learner(
    name: str,
    options: Mapping[str, Any],
    examples: TrainingData,
    seed: int,
    split: Split = "random",
) -> RouterLearner:
    if isinstance(learner := make_learner(name, {"seed": seed, **options}), RouterLearner):
        return replace(learner, split=split)  # type: ignore[type-var]
    return WithFallbacks(learner, examples.classes)


def separate_reading(options: Mapping[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    """The options that `read` takes, and the rest."""
    for_reading: Any = {k: v for k, v in options.items() if k in ReadOptions.__annotations__}
    return for_reading, {k: v for k, v in options.items() if k not in for_reading}
