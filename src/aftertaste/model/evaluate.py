"""Leaderboards: of learners on one file, or of saved models on new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from aftertaste._core.files import PathLike
from aftertaste._core.options import with_options
from aftertaste._core.progress import track
from aftertaste.errors import InputError, OptionError
from aftertaste.evaluation.holdout import Plan, RatedRows, Round, run_evaluation
from aftertaste.evaluation.ranking import RankingCard
from aftertaste.evaluation.results import Evaluation, Ranking
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.features.evidence import Evidence
from aftertaste.io import ReadOptions, Source, read
from aftertaste.learners.conformal import LEVEL
from aftertaste.learners.registry import DEFAULT, make_learner
from aftertaste.model.model import Model, load
from aftertaste.model.train_options import TrainOptions, split_options
from aftertaste.model.training_data import rated_rows
from aftertaste.parallel import limit_threads
from aftertaste.recommend.queries import check_length
from aftertaste.recommend.recommender import Recommender
from aftertaste.validation.splits import Split

_RANKED_ROUNDS = 5


def evaluate(
    reviews: Source,
    models: str | Sequence[str] | None = None,
    *,
    trained: Sequence[Model | PathLike] = (),
    settings: Mapping[str, Any] | None = None,
    n: int = 10,
    split: Split = "random",
    holdout: float = 0.1,
    folds: int | None = None,
    seed: int = 0,
    level: float = LEVEL,
    classes: Sequence[float] | None = None,
    threads: int | None = None,
    **options: Unpack[TrainOptions],
) -> Evaluation:
    """Compare learners on the same held-out rows, or `trained` models on rows that are new to all.

    Parameters
    ----------
    reviews : path, glob, folder, list of those, frame or Reviews
    models : str or list of str, optional
        Learners by name. With no `trained` either: the default model, and the simple one for each
        kind of evidence.
    trained : list of Model or path
        Saved models, which are scored on the rows that none of them learned from.
    settings : dict, optional
        The learners' options. Each takes the ones that it has.
    n : int
        The length of the recommendation lists that are judged, where a model can recommend.
    split, holdout, folds, seed, level, classes, threads, **options
        As for `train`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import aftertaste as at
    >>> evaluation = at.evaluate(at.generate(300), ["ridge", "bayes"])
    >>> [entry.model for entry in evaluation.comparisons[0].entries]
    ['ridge', 'bayes']
    """
    check_length(n)
    how = {"split": split, "holdout": holdout, "folds": folds, "seed": seed, "level": level}
    plan, (reading, settings) = (
        with_options(Plan, how, "evaluate"),
        split_options(options, settings),
    )
    models = settings.pop("model", models)
    names = [models] if isinstance(models, str) else list(models or ())
    if trained and (names or settings):
        raise OptionError("Give either saved models or learners to fit, not both.")
    with limit_threads(threads):
        if trained:
            return _evaluate_trained(reviews, reading, trained, classes, level, n)
        data = rated_rows(read(reviews, **reading), classes)
        shared = _share_options(names or [DEFAULT, *_simple_models(data)], settings)
        learners = {name: make_learner(name, {"seed": seed, **own}) for name, own in shared.items()}
        evaluation, rounds = run_evaluation(data, learners, plan)
        rankers = {name: rounds[name] for name, learner in learners.items() if learner.can_rank}
        return replace(evaluation, ranking=_rank(data, rankers, n, seed))


def _rank(data: RatedRows, rounds: Mapping[str, list[Round]], n: int, seed: int) -> Ranking | None:
    """Score each learner's own lists. All were fitted without the same rows."""
    if not (rounds and data.features.any_present("user") and data.features.any_present("item")):
        return None
    ranking, by_round = RankingCard(n), list(zip(*rounds.values(), strict=True))[:_RANKED_ROUNDS]
    for fits in track(by_round, "Judging lists"):
        training, test = data.take(~fits[0].held), data.take(fits[0].held)
        recommender = None
        for name, fit in zip(rounds, fits, strict=True):
            if Recommender.suits(fit.model, training.features):
                recommender = Recommender.fit(fit.model, training.features, training.ratings, seed)
                prefix = f"{name}: " * (len(rounds) > 1)
                ranking.add(recommender, test.features, test.ratings, prefix)
        if recommender:
            ranking.add_most_popular(recommender, test.features, test.ratings)
    return ranking.ranking()


def _simple_models(data: RatedRows) -> list[str]:
    has = data.features.any_present
    usable = {
        "ridge": has("text"),
        "factors": has("user") and has("item"),
        "aspect-linear": any(map(has, data.features.schema.aspects)),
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
    models = {
        f"{given.name} #{number}" if isinstance(given, Model) else str(given): (
            given if isinstance(given, Model) else load(given)
        )
        for number, given in enumerate(trained, 1)
    }
    first = next(iter(models.values()))
    data = rated_rows(read(reviews, like=first.schema, **reading), classes)
    features, ratings = data.features, data.ratings
    seen = np.any([model.fingerprints.seen(features, ratings) for model in models.values()], axis=0)
    if seen.all():
        raise InputError(
            f"A model has learned from each of these {len(seen):,} rows. Give new ones."
        )
    scorecard = Scorecard(features, ratings, data.classes, level)
    ranking, new = RankingCard(n), data.take(~seen)
    for name, model in models.items():
        scorecard.add(name, model.predictor, ~seen)
        if model.recommender:
            prefix = f"{name}: " * (len(models) > 1)
            ranking.add(model.recommender, new.features, new.ratings, prefix)
            ranking.add_most_popular(model.recommender, new.features, new.ratings, prefix)
    no_evidence = first.predictor.predict_from([Evidence.NONE], features.take(~seen))[0]
    scorecard.add_baseline("mean", ~seen, no_evidence.prediction)
    notes = [f"Left out {seen.sum():,} rows that a model had learned from."] if seen.any() else []
    notes += [
        f"{name} was saved without histories, so rows that it learned from cannot be left out."
        for name, model in models.items()
        if not len(model.fingerprints.hashes)
    ]
    evaluation = scorecard.evaluation("rows that no model had learned from", notes, int(seen.sum()))
    return replace(evaluation, ranking=ranking.ranking())
