"""Aspect ratings as complete columns, whichever of them a row lacks."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.serialization import State


@dataclass(frozen=True, eq=False)
class GaussianImputer(State, tag="gaussian_imputer"):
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
    def of(
        cls, names: list[str], matrix: Floats, counts: Floats | None = None
    ) -> "GaussianImputer":
        """`matrix` is NaN where an aspect is missing. `counts` weighs its rows."""
        known = ~np.isnan(matrix) * 1.0
        weights = known if counts is None else known * counts[:, None]
        means = (np.nan_to_num(matrix) * weights).sum(axis=0) / weights.sum(axis=0)
        centred = np.nan_to_num(matrix - means)
        covariance = (centred * weights).T @ centred / np.maximum(weights.T @ known, 1)
        deviations = np.sqrt(np.diag(covariance))
        deviations[deviations < 1e-9] = 1
        # Taken pair by pair, correlations can contradict each other. Keep the part that does not.
        eigenvalues, axes = np.linalg.eigh(covariance / np.outer(deviations, deviations))
        return cls(names, means, deviations, axes * np.maximum(eigenvalues, 0.01) @ axes.T)

    def standard(self, matrix: Floats) -> Floats:
        return self.fill(matrix)[0]

    def fill(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Standard scores of shape (rows, aspects), and the likely error of each row's mean."""
        scores = (matrix - self.means) / self.deviations
        missing, std = np.isnan(scores), np.zeros(len(matrix))
        if not missing.any():
            return scores, std
        patterns = np.packbits(missing, axis=1)
        groups = np.unique(patterns.view(f"V{patterns.shape[1]}"), return_inverse=True)[1].ravel()
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            gaps = missing[rows[0]]
            across = self.correlations[np.ix_(~gaps, gaps)]
            slopes = np.linalg.solve(self.correlations[np.ix_(~gaps, ~gaps)], across)
            scores[np.ix_(rows, gaps)] = scores[np.ix_(rows, ~gaps)] @ slopes
            left = self.correlations[np.ix_(gaps, gaps)] - across.T @ slopes
            std[rows] = np.sqrt(max(left.sum(), 0)) / len(self.names)
        return scores, std
