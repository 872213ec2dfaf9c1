"""Aspect ratings as complete columns, whichever of them a row lacks."""

from dataclasses import dataclass

import numpy as np

from aftertaste.arrays import Floats
from aftertaste.features.rows import Features
from aftertaste.state import State


@dataclass(frozen=True, eq=False)
class AspectFiller(State):
    """A normal model of the aspects: a missing one takes its mean given the others."""

    names: list[str]
    means: Floats
    deviations: Floats
    correlations: Floats

    def __post_init__(self) -> None:
        count = len(self.names)
        self.require(self.means.shape == self.deviations.shape == (count,), "moments an aspect")
        self.require(self.correlations.shape == (count, count), "a correlation a pair")

    @classmethod
    def fit(cls, features: Features) -> "AspectFiller":
        names = [name for name in features.schema.aspects if features.has(name)]
        values = features.matrix(names)
        means, deviations = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        deviations[deviations == 0] = 1
        scores, known = np.nan_to_num((values - means) / deviations), ~np.isnan(values) * 1.0
        roots, axes = np.linalg.eigh(scores.T @ scores / (known.T @ known + 1))
        # Pairs are estimated on different rows, so the matrix may need a lift to be a valid one.
        return cls(names, means, deviations, axes * roots.clip(min=0.02) @ axes.T)

    def fill(self, features: Features) -> tuple[Floats, Floats]:
        """Standard scores of shape (rows, aspects), and the likely error of each row's mean."""
        scores = ((features.matrix(self.names) - self.means) / self.deviations).clip(-12, 12)
        missing, doubt = np.isnan(scores), np.zeros(len(features))
        if not missing.any():
            return scores, doubt
        patterns = np.packbits(missing, axis=1)
        groups = np.unique(patterns.view(f"V{patterns.shape[1]}"), return_inverse=True)[1].ravel()
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            gaps = missing[rows[0]]
            across = self.correlations[np.ix_(~gaps, gaps)]
            slopes = np.linalg.solve(self.correlations[np.ix_(~gaps, ~gaps)], across)
            scores[np.ix_(rows, gaps)] = scores[np.ix_(rows, ~gaps)] @ slopes
            left = self.correlations[np.ix_(gaps, gaps)] - across.T @ slopes
            doubt[rows] = np.sqrt(max(left.sum(), 0)) / len(self.names)
        return scores, doubt
