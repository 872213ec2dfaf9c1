"""Scoring the latest reviews, as a forecast of the error on those still to come."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Mask
from aftertaste.errors import InputError
from aftertaste.evaluation.results import Evaluation
from aftertaste.evaluation.scorecard import Scorecard
from aftertaste.features.dataset import Dataset
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.validation.classes import Classes
from aftertaste.validation.metrics import Estimate, Scores, score
from aftertaste.validation.splits import SMALL_FILE, hold_out

_MIN_ROWS = 100


def latest_rows(features: Dataset, holdout: float, seed: int) -> Mask:
    """None are chosen where the rows are undated, too few or nearly all of one time."""
    if features.any_present("time") and features.notnull("time").sum() >= _MIN_ROWS:
        share = 0.25 if len(features) < SMALL_FILE else min(holdout, 0.1)
        with suppress(InputError):
            latest = hold_out(features, share, seed, "time")
            # A few whole days or years may be far more than the share that was asked for.
            if latest.mean() <= 2 * share:
                return latest
    return np.zeros(len(features), bool)


class ForecastScorecard(Scorecard):
    """Its intervals are for the next period, and so allow for more than the luck of these rows.

    They resample whole users, since a few newcomers may write most of a period's reviews, and they
    add the drift of the ratings' variance from one period to the next.
    """

    def __init__(self, features: Dataset, ratings: Floats, classes: Classes, level: float) -> None:
        super().__init__(features, ratings, classes, level, "user")
        self._drift = _drift(features.numbers("time"), ratings)

    def _score(self, answers: pl.DataFrame) -> Scores:
        rows = answers["row"].to_numpy()
        units = self._units(rows)
        found = score(self._ratings[rows], answers["prediction"].to_numpy(), self._classes, units)
        mse, rmse = _widened(found.mse, self._drift), _widened(found.rmse, self._drift / 2)
        return replace(
            found, rows=len(rows), mse=mse, rmse=rmse, mae=_widened(found.mae, self._drift / 2)
        )


def _drift(days: Floats, ratings: Floats) -> float:
    """The root mean square change in the log of the variance between successive tenths."""
    in_order = ratings[np.argsort(days, kind="stable")[: np.count_nonzero(~np.isnan(days))]]
    variances = np.array([tenth.var() for tenth in np.array_split(in_order, 10)])
    changes = np.diff(np.log(variances + 0.01 * ratings.var() + 1e-300))
    return float(np.sqrt(np.mean(changes**2)))


def _widened(estimate: Estimate, log_std: float) -> Estimate:
    if estimate.low <= 0:
        return estimate
    down, up = np.hypot(
        np.log(np.array([estimate.low, estimate.high]) / estimate.value), 1.96 * log_std
    )
    return Estimate(
        estimate.value, float(estimate.value / np.exp(down)), float(estimate.value * np.exp(up))
    )


def checked_on_the_future(model: CalibratedModel, latest: Evaluation) -> CalibratedModel:
    """The model, with intervals for later rows as wide as its scores on the `latest` call for."""
    prediction, calibrations = pl.col("prediction"), dict(model.calibrations)
    half_width = pl.max_horizontal(pl.col("high") - prediction, prediction - pl.col("low"))
    miss = (pl.col("rating") - prediction).abs() / half_width.clip(1e-9)
    for label, misses in latest.predictions.group_by("evidence").agg(miss).rows():
        if label in calibrations:
            calibrations[label] = calibrations[label].checked_on_the_future(
                np.array(misses), latest.level
            )
    return replace(model, calibrations=calibrations)
