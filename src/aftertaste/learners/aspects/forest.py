"""A regression tree (Breiman and others, 1984), and a random forest of them (Breiman, 2001).

Each split minimises Σ(y − its side's mean)², and a leaf predicts its mean. The forest averages
trees that are grown on bootstrap samples, with a random choice of aspects at each split.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.options import require_positive
from aftertaste.learners.aspects.base import AspectLearner, AspectRegressor
from aftertaste.learners.aspects.distinct_rows import GroupedRows
from aftertaste.learners.aspects.trees import Nodes, Trees
from aftertaste.parallel import parallel_map

_LEAF_SIZES = (10, 1, 3, 30, 100)
_MAX_TREES = 2000
_MAX_LEAVES = 20_000
"""More than whole or half points ever need. It bounds the size of a model of continuous aspects."""


@dataclass(frozen=True, eq=False)
class Forest(AspectRegressor, tag="forest"):
    trees: Trees

    def predict(self, points: Floats) -> Floats:
        return self.trees.predict(points) / len(self.trees.roots)

    def accepts(self, aspects: int) -> bool:
        return len(self.trees.roots) > 0 and int(self.trees.columns.max()) < aspects

    def first(self, count: int) -> "Forest":
        """What the same seed would have grown if asked for fewer trees."""
        trees = self.trees
        return Forest(replace(trees, roots=trees.roots[:count], depths=trees.depths[:count]))


@dataclass(frozen=True, kw_only=True)
class AspectTree(AspectLearner):
    min_leaf: int | None = None
    """The fewest reviews in a leaf. The paper's trees have 1."""

    def __post_init__(self) -> None:
        require_positive(self, "min_leaf")

    def grids(self, aspects: int) -> dict[str, Sequence[Any]]:
        return {"min_leaf": _LEAF_SIZES}

    def fit_groups(self, groups: GroupedRows) -> Forest:
        return Forest(Trees.of([self.grow(groups, None, self.seed)]))

    def grow(self, groups: GroupedRows, max_features: int | None, seed: int) -> Nodes:
        from sklearn.tree import DecisionTreeRegressor

        assert self.min_leaf is not None
        rows = groups.weights.sum()
        least = max(self.min_leaf, rows / _MAX_LEAVES * (len(groups.points) > _MAX_LEAVES))
        regressor = DecisionTreeRegressor(
            max_features=max_features,
            min_weight_fraction_leaf=min((least - 0.5) / rows, 0.5),
            random_state=seed,
        )
        points = groups.points.astype(np.float32)
        tree = regressor.fit(points, groups.means, groups.weights, check_input=False).tree_
        children = np.column_stack([tree.children_left, tree.children_right])
        return Nodes(tree.feature, tree.threshold, children, tree.value[:, 0, 0])


@dataclass(frozen=True, kw_only=True)
class AspectForest(AspectTree):
    trees: int | None = None
    max_features: int | None = None
    """How many aspects each split may choose from."""

    def __post_init__(self) -> None:
        require_positive(self, "min_leaf", "max_features")
        require_positive(self, "trees", most=_MAX_TREES)

    def grids(self, aspects: int) -> dict[str, Sequence[Any]]:
        features = [max(aspects // 2, 1), 1, max(3 * aspects // 4, 1), aspects]
        return {
            "min_leaf": _LEAF_SIZES,
            "max_features": list(dict.fromkeys(features)),
            "trees": (25, 50, 100, 200),
        }

    def fit_groups(self, groups: GroupedRows) -> Forest:
        assert self.trees is not None and self.max_features is not None
        max_features = min(self.max_features, groups.points.shape[1])

        def grow_one(random: np.random.Generator) -> Nodes:
            return self.grow(groups.resampled(random), max_features, int(random.integers(2**31)))

        randoms = np.random.default_rng(self.seed).spawn(self.trees)
        return Forest(Trees.of(list(parallel_map(grow_one, randoms))))
