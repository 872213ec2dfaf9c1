"""Gradient-boosted trees on binned columns (Friedman, 2001; Ke et al., 2017).

scikit-learn grows them. They are kept as plain arrays, so that predicting does not import it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State

MISSING = 255
"""The bin of an unknown value. The others count from 0."""
_MAX_TREES = 300
_RATE = 0.15


@dataclass(frozen=True, eq=False)
class BoostedTrees(State, tag="boosted_trees"):
    """The nodes of all trees, end to end. A leaf is its own child."""

    roots: Ints
    columns: Ints
    goes_left: Ints
    """Shape (nodes, 32): a bit for each bin."""
    children: Ints
    values: Floats
    depth: int

    @classmethod
    def fit(cls, bins: Ints, is_label: Mask, target: Floats, seed: int) -> "BoostedTrees":
        """Trees are added while a tenth of the rows say that they help.

        Labels come first among the columns, and use their bins without gaps, so that scikit-learn's
        own encoding leaves them as they are.
        """
        from sklearn.ensemble import HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        booster = HistGradientBoostingRegressor(
            learning_rate=_RATE,
            max_iter=_MAX_TREES,
            max_leaf_nodes=16,
            min_samples_leaf=int(np.clip(len(target) // 100, 5, 20)),
            categorical_features=is_label,
            early_stopping=True,
            n_iter_no_change=5,
            tol=1e-4 * float(target.var()),
            random_state=seed,
        )
        with threadpool_limits(1, "openmp"):
            booster.fit(np.where(bins == MISSING, np.nan, bins), target)
        return cls._of(booster)

    @classmethod
    def _of(cls, booster: Any) -> "BoostedTrees":
        # scikit-learn has no public view of these trees. A test holds us to its predictions.
        trees = [tree for (tree,) in booster._predictors]
        sizes = [len(tree.nodes) for tree in trees]
        roots, nodes = np.cumsum([0, *sizes[:-1]]), np.concatenate([tree.nodes for tree in trees])
        children = (
            np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
        )
        children = np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children)
        values = nodes["value"].copy()
        values[: sizes[0]] += booster._baseline_prediction.item()
        goes_left = np.packbits(np.vstack([*map(_left_bins, trees)]), axis=1, bitorder="little")
        return cls(
            roots,
            nodes["feature_idx"].astype(np.int32),
            goes_left,
            children,
            values,
            int(nodes["depth"].max()),
        )

    def predict(self, bins: Ints) -> Floats:
        pieces = np.array_split(bins, 1 + len(bins) * len(self.roots) // 200_000)
        return np.concatenate([self._walk(piece) for piece in pieces])

    def _walk(self, bins: Ints) -> Floats:
        nodes = np.broadcast_to(self.roots, (len(bins), len(self.roots)))
        for _ in range(min(self.depth, len(self.values))):
            own = np.take_along_axis(bins, self.columns[nodes], axis=1)
            nodes = self.children[nodes, 1 - (self.goes_left[nodes, own >> 3] >> (own & 7) & 1)]
        return np.asarray(self.values[nodes].sum(axis=1))


def _left_bins(tree: Any) -> Mask:
    nodes = tree.nodes
    left = np.arange(MISSING + 1) <= nodes["num_threshold"][:, None]
    by_label = nodes["is_categorical"] > 0
    sets = tree.raw_left_cat_bitsets[nodes["bitset_idx"][by_label]].astype("<u4")
    left[by_label] = np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little")
    left[:, MISSING] = nodes["missing_go_to_left"]
    return np.asarray(left)
