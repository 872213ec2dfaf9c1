"""Teaching a trained model new rows, without the old ones."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.caller import option
from aftertaste._core.progress import log, task
from aftertaste._core.wording import counted
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.evaluation.results import Evaluation
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.features.known_ids import Situation
from aftertaste.io import ReadOptions, Source, read
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.conformal import LEVEL
from aftertaste.model.state import ModelState
from aftertaste.model.training_data import with_contacts_masked
from aftertaste.recommend.flavour.update import updated_profiles
from aftertaste.recommend.recommender import Recommender

M = TypeVar("M", bound=ModelState)


def updated(old: M, rows: Source, reading: ReadOptions) -> M:
    """Score the model on the rows that are new to it, and then learn from them."""
    old.schema.require_ratings("be updated")
    if not len(old.fingerprints.hashes):
        raise InputError(
            "This model was saved without histories. It lacks its users and the record of which "
            "reviews it has learned, so it cannot be updated. Update the full model instead, and "
            "pass on a new copy without histories."
        )
    given, given_ratings = _read_rated(rows, old.schema, reading, old.predictor)
    # A user may rate an item again. Whatever is dated after the latest review must be new.
    is_later = given.numbers("time") > old.predictor.known.last_day
    is_new = is_later | ~old.fingerprints.seen(given, given_ratings)
    if known := int(np.count_nonzero(~is_new)):
        log.info(f"Left out {counted(known, 'review')} that the model had learned already.")
    if not is_new.any():
        return replace(old, evaluation=None)
    features, ratings = given.take(is_new), given_ratings[is_new]
    with task("Learning from the new reviews"):
        predictor = old.predictor.updated(features, ratings, old.rows)
        evaluation = _scores(old.name, old.predictor, features, ratings, known)
        if evaluation:
            situations = old.predictor.known.situations(old.predictor.complete(features))
            predictor = _recalibrated(predictor, evaluation, situations)
        recommender, flavours = old.recommender, old.flavours
        if recommender:
            features = predictor.complete(predictor.known.usable(features))
            repeated = recommender.histories.has_pair(features)
            recommender = recommender.updated(predictor, features, ratings)
            predictor = _with_raters_counted(predictor, recommender)
            if flavours:
                flavours = updated_profiles(flavours, features, recommender.catalog, repeated)
    return replace(
        old,
        rows=old.rows + len(ratings),
        predictor=predictor,
        # Short rows are known by their neighbours, so the whole file is hashed as it came.
        fingerprints=old.fingerprints.updated(given, given_ratings),
        recommender=recommender,
        flavours=flavours,
        evaluation=evaluation,
    )


def _read_rated(
    rows: Source, schema: Schema, reading: ReadOptions, predictor: CalibratedModel
) -> tuple[Dataset, Floats]:
    reviews = read(rows, like=schema, **reading)
    if reviews is not rows:
        for line in reviews.reading.summary():
            log.info(line)
    rated, scale = with_contacts_masked(reviews.for_training()), predictor.scale
    ratings = rated.table["rating"].to_numpy(writable=True)
    theirs = rated.schema.scale or scale
    if theirs.high != scale.high and not theirs.guessed:
        raise InputError(
            f"These ratings are on a scale of {theirs.describe()}, and the model's are on one of "
            f"{scale.describe()}. Convert them first."
        )
    if outside := int(np.count_nonzero((ratings < scale.low) | (ratings > scale.high))):
        raise InputError(
            f"The model's scale is {scale.describe()}, with {counted(outside, 'rating')} here "
            f"outside it. Convert or correct them, or train again with {option('scale')}."
        )
    return predictor.placeholders.blanked(Dataset.of(rated.table, schema)), ratings


def _scores(
    name: str, predictor: CalibratedModel, features: Dataset, ratings: Floats, left_out: int
) -> Evaluation | None:
    """None where no row has any evidence that the model uses."""
    if not any(has_evidence(features, kind).any() for kind in predictor.router.own_kinds):
        return None
    scorecard, every = (
        Scorecard(features, ratings, predictor.classes, LEVEL),
        np.ones(len(ratings), bool),
    )
    scorecard.add(name, predictor, every)
    no_evidence = predictor.predict_from([Evidence.NONE], Dataset(len(ratings), features.schema))[0]
    scorecard.add_baseline("mean", every, no_evidence.prediction)
    return scorecard.evaluation("the new rows, before the model learned from them", [], left_out)


def _recalibrated(
    predictor: CalibratedModel, scores: Evaluation, situations: Ints
) -> CalibratedModel:
    calibrations = dict(predictor.calibrations)
    for (label,), own in scores.predictions.group_by("evidence"):
        rating, prediction, low, high = (
            own.select("rating", "prediction", "low", "high").to_numpy().T
        )
        misses = np.abs(rating - prediction) / np.maximum(high - prediction, prediction - low).clip(
            1e-9
        )
        theirs = situations[own["row"].to_numpy()]
        if Evidence.HISTORY not in Evidence.named(str(label)):  # Those were scored with no ids.
            theirs &= 1 << Situation.FUTURE
        calibrations[str(label)] = calibrations[str(label)].updated(misses, theirs, scores.level)
    return replace(predictor, calibrations=calibrations)


def _with_raters_counted(predictor: CalibratedModel, recommender: Recommender) -> CalibratedModel:
    """The histories tell when an item has gathered its third rater over several updates."""
    if not (few := predictor.few_raters) or "item" not in few:
        return predictor
    raters = recommender.histories.counts("item", predictor.known.labels["item"])[:-1]
    return replace(predictor, few_raters=few | {"item": few["item"] & (raters < 3)})
