"""Training a model."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Unpack

from aftertaste._core.options import with_options
from aftertaste._core.progress import task
from aftertaste.evaluation.holdout import Plan, RatedRows, Round, run_evaluation
from aftertaste.evaluation.latest import checked_on_the_future
from aftertaste.evaluation.results import Evaluation
from aftertaste.io import Source
from aftertaste.learners.base import CrossValidation, Learner
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL
from aftertaste.learners.fallback import lacking_evidence
from aftertaste.learners.registry import DEFAULT
from aftertaste.model.fingerprints import Fingerprints
from aftertaste.model.given_split import GivenSplit, check_test_plan
from aftertaste.model.implicit import fit_implicit
from aftertaste.model.learner_specs import LearnerSpec, ParsedSpec, ready_for
from aftertaste.model.model import Model
from aftertaste.model.train_options import TrainOptions, split_options
from aftertaste.model.training_data import choose_placement, read_rated_rows, warn_of_budget
from aftertaste.parallel import limit_threads
from aftertaste.parallel.background import both
from aftertaste.parallel.memory import use_budget
from aftertaste.recommend.flavour.profiles import FlavourProfiles
from aftertaste.recommend.recommender import Recommender
from aftertaste.validation.splits import Split


def train(
    reviews: Source,
    model: LearnerSpec = DEFAULT,
    *,
    test: "Source | None" = None,
    settings: Mapping[str, Any] | None = None,
    split: Split = "random",
    holdout: float = 0.1,
    folds: int | None = None,
    seed: int = 0,
    level: float = LEVEL,
    classes: Sequence[float] | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: Any = None,
    **options: Unpack[TrainOptions],
) -> Model:
    """Evaluate a learner on held-out rows, then let it learn from all of them.

    Parameters
    ----------
    reviews : path, glob, folder, list of those, frame or Reviews
    model : str, Learner, estimator or (one of these, dict)
        A learner's name, such as "blend" or "ridge:alpha=3"; a learner; or a scikit-learn
        estimator, whose model cannot be saved. A dict holds its options.
    test : path, glob, folder, list of those, frame or Reviews, optional
        Evaluate on these rows, in place of a split. Neither they nor copies are learned from.
    settings : dict, optional
        The learner's options, as `--set` gives them.
    split : {"random", "time", "user", "item"}
        Hold out random rows, the latest rows, or whole users or items.
    holdout : float
        The share of rows to hold out. 0 skips the evaluation.
    folds : int, optional
        Cross-validate in place of one holdout.
    seed : int
    level : float
        How often the intervals that are scored should hold the rating.
    classes : list of float, optional
        The lowest rating of each class. By default, the scale's steps.
    threads : int, optional
        By default, every core.
    memory : int or str, optional
        A budget such as "4GB", near which tokens and matrices move to disk. If it cannot be kept,
        that is logged before any fitting.
    cluster : str or dask.distributed.Client, optional
        Where to learn from the text. The default model, "ridge" and "bayes" can use one.
    **options
        Those of `ReadOptions`, and the learner's. `aspects` here is the reading option, so the
        learner's option of that name goes in `settings`.

    Returns
    -------
    Model
        Fitted on every rated row, with the held-out scores in `evaluation`.

    Examples
    --------
    >>> import aftertaste as at
    >>> model = at.train(at.generate(300), "ridge", alpha=2)
    >>> model.settings
    {'alpha': 2.0}
    """
    reading, settings = split_options(options, settings)
    # Checked first, so that a mistyped option is reported before a long read.
    how = {"split": split, "holdout": holdout, "folds": folds, "seed": seed, "level": level}
    plan = with_options(Plan, how, "train")
    spec = ParsedSpec.of(model)
    learner = spec.learner(seed, settings)
    if test is not None:
        check_test_plan(plan)
    with limit_threads(threads), use_budget(memory), ExitStack() as stack:
        placement = choose_placement(reviews, learner, memory, cluster, stack)
        implicit = learner.can_rank and test is None
        data, unused = read_rated_rows(
            reviews,
            reading,
            classes,
            placement,
            accept_implicit=implicit,
            keep_text=not learner.can_stream,
        )
        learner = ready_for(learner, data.features, unused)
        if cluster is None:
            warn_of_budget(memory, learner, data.features)
        if test is None:
            fitting = partial(_fit, data, spec.name, learner, plan, unused)
        else:
            given = GivenSplit.of(data, test, reading)
            scores, fits = given.evaluate({spec.name: learner}, plan)
            data = given.training
            fitting = partial(_with_ranking, data, learner, fits[spec.name], scores, plan, unused)
        features = data.features
        (predictor, evaluation, recommender), (fingerprints, flavours) = both(
            fitting, partial(_records, data, learner), len(features)
        )
        options_given = (settings | spec.options).items()
        return Model(
            name=spec.name,
            settings={key: getattr(learner, key.replace("-", "_"), v) for key, v in options_given}
            | predictor.router.settings(),
            rows=len(features),
            schema=features.schema,
            predictor=predictor,
            fingerprints=fingerprints,
            recommender=recommender,
            evaluation=evaluation,
            flavours=flavours if recommender else None,
        )


def _records(data: RatedRows, learner: Learner) -> tuple[Fingerprints, FlavourProfiles | None]:
    """What a model keeps of its rows that needs no fit."""
    features = data.features
    has_items = learner.can_rank and features.any_present("item")
    fingerprints = Fingerprints.of(features, data.ratings)
    return fingerprints, FlavourProfiles.fit(features) if has_items else None


class _Fit(NamedTuple):
    predictor: CalibratedModel
    evaluation: Evaluation | None
    recommender: Recommender | None


def _fit(data: RatedRows, name: str, learner: Learner, plan: Plan, unused: list[str]) -> _Fit:
    if data.features.schema.implicit:
        predictor, recommender = fit_implicit(data, plan.seed)
        return _Fit(predictor, None, recommender)
    return _with_ranking(data, learner, *_evaluate_and_fit(data, name, learner, plan), plan, unused)


def _with_ranking(
    data: RatedRows,
    learner: Learner,
    predictor: CalibratedModel,
    evaluation: Evaluation | None,
    plan: Plan,
    unused: list[str],
) -> _Fit:
    if learner.evidence and not any(predictor.router.kinds):
        raise lacking_evidence(learner.evidence, unused)
    if not (learner.can_rank and Recommender.suits(predictor, data.features)):
        return _Fit(predictor, evaluation, None)
    recommender = Recommender.fit(predictor, data.features, data.ratings, plan.seed)
    return _Fit(predictor, evaluation, recommender)


def _evaluate_and_fit(
    data: RatedRows, name: str, learner: Learner, plan: Plan
) -> tuple[CalibratedModel, Evaluation | None]:
    evaluation, rounds = None, {name: list[Round]()}
    if plan.holdout:
        evaluation, rounds = run_evaluation(data, {name: learner}, plan)
    with task("Learning from every row"):
        predictor = _fit_all_rows(data, learner, plan, rounds[name])
    if evaluation and evaluation.latest:
        predictor = checked_on_the_future(predictor, evaluation.latest)
    return predictor, evaluation


def _fit_all_rows(
    data: RatedRows, learner: Learner, plan: Plan, rounds: list[Round]
) -> CalibratedModel:
    # What one large holdout's fit chose still stands. A small file's folds chose on less.
    if len(rounds) != 1 or plan.holdout > 0.25:
        return data.fit(learner, CrossValidation(split=plan.split))[0]
    ((model, previous, held),) = rounds
    refit = partial(data.routed(learner).refit, previous, data.features, data.ratings, ~held)
    return model.refitted(refit, data.features)
