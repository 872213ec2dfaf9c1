"""Leaderboards: of learners on one file, or of saved models on new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aftertaste._core.arrays import Mask
from aftertaste._core.files import PathLike
from aftertaste._core.progress import track
from aftertaste.errors import InputError, OptionError
from aftertaste.evaluation.ranking import RankingCard
from aftertaste.evaluation.results import Evaluation, Ranking
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.features.evidence import Evidence
from aftertaste.io import ReadOptions, Source, read
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL, check_level
from aftertaste.learners.registry import DEFAULT, make_learner
from aftertaste.model.model import Model, load
from aftertaste.model.train import (
    Plan,
    router_learner,
    run_evaluation,
    separate_reading,
)
from aftertaste.model.training_data import TrainingData
from aftertaste.parallel import limit_threads
from aftertaste.recommend.queries import check_length
from aftertaste.recommend.recommender import Recommender
from aftertaste.validation.splits import Split, check_seed

_RANKED_ROUNDS = 5


def evaluate(
    reviews: Source,
    models: str | Sequence[str] | None = None,
    *,
    trained: Sequence[Model | PathLike] = (),
    n: int = 10,
    split: Split = "random",
    holdout: float = 0.1,
    folds: int | None = None,
    seed: int = 0,
    level: float = LEVEL,
    classes: Sequence[float] | None = None,
    threads: int | None = None,
    **options: Any,
) -> Evaluation:
    """Compare learners on the same held-out rows, or `trained` models on rows that are new to all.

    With neither, it compares the default model with the simple one for each kind of evidence.
    Where a model can recommend, its lists of `n` items are judged too.
    `options` are those of `read`, and of the learners: each takes the ones that it has.
    """
    check_length(n)
    check_seed(seed)
    reading, options = separate_reading(options)
    models = options.pop("model", models)
    names = [models] if isinstance(models, str) else list(models or ())
    if trained and (names or options):
        raise OptionError("Give either saved models or learners to fit, not both.")
    with limit_threads(threads):
        if trained:
            return _evaluate_trained(reviews, reading, trained, classes, level, n)
        examples = TrainingData.of(read(reviews, **reading), classes)
        names = names or [DEFAULT, *_simple_models(examples)]
        shared = _share_options(names, options)
        learners = {
            name: router_learner(name, shared[name], examples, seed, split) for name in names
        }
        plan = Plan(split, holdout, folds, seed, level)
        evaluation, tried = run_evaluation(examples, learners, plan)
        if not any(Evidence.HISTORY in Evidence.named(c.evidence) for c in evaluation.comparisons):
            return evaluation
        return replace(evaluation, ranking=_rank(examples, tried, n, seed))


def _rank(
    examples: TrainingData, tried: list[tuple[CalibratedModel, Mask]], n: int, seed: int
) -> Ranking | None:
    """Lists are the same whichever learner predicts the ratings beside them."""
    card = RankingCard(n)
    if examples.features.any_present("user") and examples.features.any_present("item"):
        for predictor, held in track(tried[:_RANKED_ROUNDS], "Judging lists"):
            training, test = examples.take(~held), examples.take(held)
            if training.features.any_present("item"):
                recommender = Recommender.fit(predictor, training.features, training.ratings, seed)
                card.add(recommender, test.features, test.ratings)
    return card.ranking()


def _simple_models(examples: TrainingData) -> list[str]:
    has = examples.features.any_present
    usable = {
        "ridge": has("text"),
        "factors": has("user") and has("item"),
        "aspect-linear": any(map(has, examples.features.schema.aspects)),
    }
    return [name for name, is_usable in usable.items() if is_usable]


def _share_options(names: list[str], options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each learner's options. One that none has goes to all, so that the first refuses it."""
    takers = {
        key: [name for name in names if hasattr(make_learner(name), key.replace("-", "_"))] or names
        for key in options
    }
    return {name: {k: v for k, v in options.items() if name in takers[k]} for name in names}


def _evaluate_trained(
    reviews: Source,
    reading: ReadOptions,
    trained: Sequence[Model | PathLike],
    classes: Sequence[float] | None,
    level: float,
    n: int,
) -> Evaluation:
    check_level(level)
    models = {
        f"{given.name} #{place}" if isinstance(given, Model) else str(given): (
            given if isinstance(given, Model) else load(given)
        )
        for place, given in enumerate(trained, 1)
    }
    first = next(iter(models.values()))
    examples = TrainingData.of(read(reviews, like=first.schema, **reading), classes)
    features, ratings = examples.features, examples.ratings
    seen = np.any([model.fingerprints.seen(features, ratings) for model in models.values()], axis=0)
    if seen.all():
        raise InputError(
            f"A model has learned from each of these {len(seen):,} rows. Give new ones."
        )
    scorecard = Scorecard(features, ratings, examples.classes, level)
    card, new = RankingCard(n), examples.take(~seen)
    for name, model in models.items():
        scorecard.add(name, model.predictor, ~seen)
        if model.recommender:
            card.add(model.recommender, new.features, new.ratings, f"{name}: " * (len(models) > 1))
    no_evidence = first.predictor.predict_from([Evidence.NONE], features.take(~seen))[0]
    scorecard.add_baseline("mean", ~seen, no_evidence.prediction)
    notes = [f"Left out {seen.sum():,} rows that a model had learned from."] if seen.any() else []
    notes += [
        f"{name} was saved without histories, so rows that it learned from cannot be left out."
        for name, model in models.items()
        if not len(model.fingerprints.hashes)
    ]
    evaluation = scorecard.evaluation("rows that no model had learned from", notes, int(seen.sum()))
    return replace(evaluation, ranking=card.ranking())
