"""A weighted sum of the aspects (Jiao and Fang, equations 2 and 3)."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.options import require_positive
from aftertaste.learners.aspects.base import AspectLearner, AspectRegressor
from aftertaste.learners.aspects.grouping import GroupedRows

_STEPS_AN_EPOCH = 20_000


@dataclass(frozen=True, eq=False)
class LinearModel(AspectRegressor, tag="aspect_linear"):
    intercept: float
    slopes: Floats

    def at(self, points: Floats) -> Floats:
        return points @ self.slopes + self.intercept

    def takes(self, aspects: int) -> bool:
        return self.slopes.shape == (aspects,)


@dataclass(frozen=True, kw_only=True)
class AspectLinear(AspectLearner):
    """Least squares."""

    def fit_cells(self, cells: GroupedRows) -> LinearModel:
        roots = np.sqrt(cells.weights)
        design = np.column_stack([roots, cells.points * roots[:, None]])
        solution = np.linalg.lstsq(design, cells.means * roots, rcond=1e-8)[0]
        return LinearModel(float(solution[0]), solution[1:])


@dataclass(frozen=True, kw_only=True)
class AspectSgd(AspectLearner):
    """The same model, found by averaged stochastic gradient descent."""

    epochs: int = 20
    alpha: float = 1e-4
    """The penalty on the squared slopes."""

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "alpha")

    def fit_cells(self, cells: GroupedRows) -> LinearModel:
        from sklearn.linear_model import SGDRegressor

        # One step with the whole weight of a common point would overshoot, so it takes several.
        portions = cells.weights / cells.weights.sum() * max(_STEPS_AN_EPOCH, len(cells.points))
        steps = np.ceil(portions).astype(int)
        rows = np.repeat(np.arange(len(steps)), steps)
        mean = float(np.average(cells.means, weights=cells.weights))
        descent = SGDRegressor(
            alpha=self.alpha, max_iter=self.epochs, tol=None, average=True, random_state=self.seed
        )
        descent.fit(
            cells.points[rows], cells.means[rows] - mean, sample_weight=(portions / steps)[rows]
        )
        return LinearModel(mean + float(descent.intercept_[0]), descent.coef_)
