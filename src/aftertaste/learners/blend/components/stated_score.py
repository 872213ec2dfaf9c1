"""A score that the review states, such as "7.5/10", as an input of its own.

The networks learn common ones as words, but not that all of them are points on one line.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Derived
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    Inputs,
    TrainingSet,
)
from aftertaste.learners.blend.components.text_model import mean_text_estimate
from aftertaste.text.stated_scores import stated_shares

_STATED = Derived("stated score")
_MIN_SHARE, _MIN_ROWS = 0.01, 20
_MIN_CORRELATION = 0.5


@dataclass(frozen=True)
class FittedStatedScore(FittedComponent, tag="stated_score_component"):
    evidence = Evidence.TEXT

    slope: float
    intercept: float

    def columns(self, name: str, inputs: Inputs) -> Columns:
        """How far the stated score lies from the text models' estimate; zero if there is none."""
        stated = self.slope * stated_shares(inputs.features.corpus) + self.intercept
        apart = stated - mean_text_estimate(inputs)
        return Columns(
            {ColumnKey(name, _STATED, "apart"): np.nan_to_num(apart)},
            {ColumnKey(name, _STATED, "found"): 1.0 - np.isnan(apart)},
        )


class StatedScoreComponent(Component):
    """Left out where few reviews state a score, or where it has little to do with the rating."""

    name = "stated_score"
    evidence = Evidence.TEXT

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        if previous:
            return ComponentFit(previous)
        shares = stated_shares(data.features.corpus)
        stating = ~np.isnan(shares)
        if np.count_nonzero(stating) < max(_MIN_ROWS, _MIN_SHARE * len(data)):
            return ComponentFit(None)
        shares, scores = shares[stating], data.scores[stating]
        (variance, covariance), (_, score_variance) = np.cov(shares, scores)
        if covariance <= _MIN_CORRELATION * np.sqrt(variance * score_variance):
            return ComponentFit(None)
        slope = float(covariance / variance)
        return ComponentFit(FittedStatedScore(slope, float(scores.mean() - slope * shares.mean())))
