"""A weighted sum of the aspects, w·x + b (Jiao and Fang, 2015, equations 2 and 3).

`AspectLinear` minimises Σ(y − w·x − b)² exactly. `AspectSgd` minimises its mean plus alpha·|w|², by
averaged stochastic gradient descent (Polyak and Juditsky, 1992).
"""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.options import require_positive
from aftertaste.learners.aspects.base import AspectLearner, AspectRegressor
from aftertaste.learners.aspects.distinct_rows import GroupedRows

_STEPS_AN_EPOCH = 20_000


@dataclass(frozen=True, eq=False)
class LinearModel(AspectRegressor, tag="aspect_linear"):
    intercept: float
    slopes: Floats

    def predict(self, points: Floats) -> Floats:
        return points @ self.slopes + self.intercept

    def accepts(self, aspects: int) -> bool:
        return self.slopes.shape == (aspects,)


@dataclass(frozen=True, kw_only=True)
class AspectLinear(AspectLearner):
    def fit_groups(self, groups: GroupedRows) -> LinearModel:
        roots = np.sqrt(groups.weights)
        design = np.column_stack([roots, groups.points * roots[:, None]])
        solution = np.linalg.lstsq(design, groups.means * roots, rcond=1e-8)[0]
        return LinearModel(float(solution[0]), solution[1:])


@dataclass(frozen=True, kw_only=True)
class AspectSgd(AspectLearner):
    epochs: int = 20
    alpha: float = 1e-4
    """The penalty on the squared slopes."""

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "alpha")

    def fit_groups(self, groups: GroupedRows) -> LinearModel:
        from sklearn.linear_model import SGDRegressor

        # One step with the whole weight of a common point would overshoot, so it takes several.
        portions = groups.weights / groups.weights.sum() * max(_STEPS_AN_EPOCH, len(groups.points))
        steps = np.ceil(portions).astype(int)
        rows = np.repeat(np.arange(len(steps)), steps)
        mean = float(np.average(groups.means, weights=groups.weights))
        descent = SGDRegressor(
            alpha=self.alpha, max_iter=self.epochs, tol=None, average=True, random_state=self.seed
        )
        descent.fit(
            groups.points[rows], groups.means[rows] - mean, sample_weight=(portions / steps)[rows]
        )
        return LinearModel(mean + float(descent.intercept_[0]), descent.coef_)
