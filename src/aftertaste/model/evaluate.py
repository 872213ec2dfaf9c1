"""Leaderboards: of learners on one file, or of saved models on new rows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from aftertaste._core.caller import option
from aftertaste._core.files import PathLike
from aftertaste._core.options import with_options
from aftertaste._core.progress import track
from aftertaste._core.wording import counted
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError, OptionError
from aftertaste.evaluation.holdout import Plan, RatedRows, Round, run_evaluation
from aftertaste.evaluation.outside import OutsidePredictions, PredictionFiles, read_predictions
from aftertaste.evaluation.ranking import RankingCard
from aftertaste.evaluation.results import Evaluation, Ranking
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.features.evidence import Evidence
from aftertaste.io import ReadOptions, Source, input_files, read
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL
from aftertaste.learners.registry import DEFAULT
from aftertaste.model.given_split import GivenSplit, check_test_plan, write_splits
from aftertaste.model.learner_specs import LearnerSpec, make_learners, named_specs, ready_for
from aftertaste.model.loading import load
from aftertaste.model.model import Model
from aftertaste.model.train_options import TrainOptions, split_options
from aftertaste.model.training_data import rated_rows
from aftertaste.parallel import limit_threads
from aftertaste.recommend.queries import check_length
from aftertaste.recommend.recommender import Recommender
from aftertaste.validation.paired import paired_difference
from aftertaste.validation.splits import Split

_RANKED_ROUNDS = 5
_Trial = tuple[RatedRows, RatedRows, dict[str, CalibratedModel]]
"""Training rows, test rows, and each learner's fit on the former."""


def evaluate(
    reviews: Source,
    models: LearnerSpec | Sequence[LearnerSpec] | Mapping[str, LearnerSpec] | None = None,
    *,
    trained: Sequence[Model | PathLike] | Mapping[str, Model | PathLike] = (),
    test: "Source | None" = None,
    predictions: "PredictionFiles | None" = None,
    evidence: str | None = None,
    export_splits: PathLike | None = None,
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
    models : model, list of models or {name: model}, optional
        Each as for `train`: a learner's name, a learner, a scikit-learn estimator, or a pair of
        one of these and its options. With no `trained` either: the default model, and the simple
        one for each kind of evidence.
    trained : list of Model or path, or a dict of them by name
        Saved models, which are scored on the rows that none of them learned from.
    test : path, glob, folder, list of those, frame or Reviews, optional
        Score on these rows, in place of a split. Copies of them are left out of training.
    predictions : path, frame, list of paths or {name: path or frame}, optional
        Another tool's answers for the rows that are scored: a column `prediction`, with `row` or
        else in the rows' order, and optionally `low` and `high`.
    evidence : str, optional
        What those were predicted from, such as "text" or "text+history".
    export_splits : path, optional
        A folder to write each split's rows to, for another tool to learn from and predict.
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
    >>> models = {"weak": ("ridge", {"alpha": 300}), "ridge": "ridge"}
    >>> evaluation = at.evaluate(at.generate(300), models)
    >>> evaluation.headline.winner, evaluation.entry("text", "weak").difference.low > 0
    ('ridge', True)
    """
    check_length(n)
    how = {"split": split, "holdout": holdout, "folds": folds, "seed": seed, "level": level}
    plan, (reading, settings) = (
        with_options(Plan, how, "evaluate"),
        split_options(options, settings),
    )
    specs = named_specs(settings.pop("model", models))
    if trained and (specs or settings):
        raise OptionError("Give either saved models or learners to fit, not both.")
    if (trained and test is not None) or (export_splits and (trained or test is not None)):
        raise OptionError(
            f"Give only one of {option('trained')}, {option('test')} and {option('export_splits')}."
        )
    if test is not None:
        check_test_plan(plan)
    outside = partial(read_predictions, predictions, evidence)
    with limit_threads(threads):
        if trained:
            return _evaluate_trained(reviews, reading, trained, classes, level, n, outside)
        source = read(reviews, **reading)
        data = rated_rows(source, classes)
        specs = specs or named_specs([DEFAULT, *_simple_models(data)])
        learners = {
            name: ready_for(learner, data.features, source.reading.unused)
            for name, learner in make_learners(specs, settings, seed).items()
        }
        rankers = [name for name, learner in learners.items() if learner.can_rank]
        if test is None:
            others = outside(source, learners)
            if export_splits:
                write_splits(source, data.features, plan, export_splits, input_files(reviews))
            evaluation, rounds = run_evaluation(data, learners, plan, others)
            trials = _trials(data, {name: rounds[name] for name in rankers})
        else:
            given = GivenSplit.of(data, test, reading)
            evaluation, fits = given.evaluate(learners, plan, outside(given.reviews, learners))
            trials = iter([(given.training, given.test, {name: fits[name] for name in rankers})])
        return replace(evaluation, ranking=_rank(trials, n, seed))


def _trials(data: RatedRows, rounds: Mapping[str, list[Round]]) -> Iterator[_Trial]:
    for fits in list(zip(*rounds.values(), strict=True))[:_RANKED_ROUNDS]:
        models = {name: fit.model for name, fit in zip(rounds, fits, strict=True)}
        yield data.take(~fits[0].held), data.take(fits[0].held), models


def _rank(trials: Iterator[_Trial], n: int, seed: int) -> Ranking | None:
    """Score each learner's own lists."""
    ranking = RankingCard(n)
    for training, test, models in track(trials, "Judging lists"):
        if not (test.features.any_present("user") and test.features.any_present("item")):
            continue
        recommenders = {
            f"{name}: " * (len(models) > 1): Recommender.fit(
                model, training.features, training.ratings, seed
            )
            for name, model in models.items()
            if Recommender.suits(model, training.features)
        }
        ranking.add(recommenders, test.features, test.ratings)
    return ranking.ranking()


def _simple_models(data: RatedRows) -> list[str]:
    has = data.features.any_present
    usable = {
        "ridge": has("text"),
        "factors": has("user") and has("item"),
        "aspect-linear": any(map(has, data.features.schema.aspects)),
    }
    return [name for name, is_usable in usable.items() if is_usable]


def _evaluate_trained(
    reviews: Source,
    reading: ReadOptions,
    trained: Sequence[Model | PathLike] | Mapping[str, Model | PathLike],
    classes: Sequence[float] | None,
    level: float,
    n: int,
    outside: Callable[[Reviews, Collection[str]], list[OutsidePredictions]],
) -> Evaluation:
    if not isinstance(trained, Mapping):
        trained = {
            f"{given.name} #{number}" if isinstance(given, Model) else str(given): given
            for number, given in enumerate(trained, 1)
        }
    models = {
        name: each if isinstance(each, Model) else load(each) for name, each in trained.items()
    }
    first = next(iter(models.values()))
    source = read(reviews, like=first.schema, **reading)
    data = rated_rows(source, classes)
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
    recommenders = {
        f"{name}: " * (len(models) > 1): model.recommender
        for name, model in models.items()
        if model.recommender
    }
    ranking.add(recommenders, new.features, new.ratings)
    for each in outside(source, models):
        scorecard.add_outside(each, ~seen)
    no_evidence = first.predictor.predict_from([Evidence.NONE], features.take(~seen))[0]
    scorecard.add_baseline("mean", ~seen, no_evidence.prediction)
    left_out = int(seen.sum())
    notes = [f"Left out {counted(left_out, 'row')} that a model had learned from."] * bool(left_out)
    unsure = [name for name, model in models.items() if not len(model.fingerprints.hashes)]
    notes += [
        f"{name} was saved without histories, so rows that it learned from cannot be left out."
        for name in unsure
    ]
    method = "rows that " + ("a model may have" if unsure else "no model had") + " learned from"
    evaluation = scorecard.evaluation(method, notes, left_out)
    change = None
    if len(models) == 2:
        answers = (model.predictor.predict(new.features).prediction for model in models.values())
        before, after = ((answer - new.ratings) ** 2 for answer in answers)
        change = paired_difference(after, before)
    return replace(evaluation, ranking=ranking.ranking(), change=change, unseen=not unsure)
