"""Regression trees as plain arrays, so that predicting never imports scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.kernels import inline, kernel
from aftertaste.shards import map_ranges
from aftertaste.state import State

_BLOCK = 64


class Nodes(NamedTuple):
    """One tree, root first, with each child after its parent."""

    columns: Ints
    thresholds: Floats
    """A value up to this goes left."""
    children: Ints
    """Shape (nodes, 3): left, right, and where NaN goes. A leaf's are not above its own position."""
    values: Floats
    """A leaf's prediction; for a split, the mean prediction of the training rows that reach it."""


@dataclass(frozen=True, eq=False)
class Trees(State):
    """The sum of several trees. A leaf is its own child, so a walk needs no test for the end."""

    columns: Ints
    thresholds: Floats
    children: Ints
    values: Floats
    roots: Ints
    depths: Ints

    def __post_init__(self) -> None:
        count = len(self.values)
        self.require(self.columns.shape == self.thresholds.shape == (count,), "whole nodes")
        self.require(self.children.shape == (count, 3), "three children a node")
        self.require(self.roots.shape == self.depths.shape, "a depth for each tree")
        for positions in (self.columns, self.children, self.roots):
            self.require(positions.dtype == np.uint32, "unsigned positions")
        last = max(self.children.max(initial=0), self.roots.max(initial=0))
        self.require(last < count or not len(self.roots), "positions inside the trees")

    @classmethod
    def of(cls, trees: Sequence[Nodes]) -> "Trees":
        roots = np.cumsum([0, *(len(tree.values) for tree in trees)])[:-1]
        columns, children, depths = [np.zeros(0)], [np.zeros((0, 3))], []
        for root, tree in zip(roots, trees, strict=True):
            own = np.arange(len(tree.values))[:, None]
            is_leaf = tree.children[:, :1] <= own
            columns.append(np.where(is_leaf[:, 0], 0, tree.columns))
            children.append(np.where(is_leaf, own, tree.children) + root)
            depths.append(_depth(tree.children, ~is_leaf[:, 0]))
        return cls(
            np.concatenate(columns).astype(np.uint32),
            np.concatenate([np.zeros(0), *(tree.thresholds for tree in trees)]),
            np.concatenate(children).astype(np.uint32),
            np.concatenate([np.zeros(0), *(tree.values for tree in trees)]),
            roots.astype(np.uint32),
            np.array(depths, np.uint32),
        )

    def predict(self, matrix: Floats) -> Floats:
        rows, out = self._checked(matrix), np.zeros(len(matrix))
        nodes = Nodes(self.columns, self.thresholds, self.children, self.values)
        map_ranges(
            lambda a, b: _add_leaves(nodes, self.roots, self.depths, rows[a:b], out[a:b]),
            len(rows),
            2048,
        )
        return out

    def attribute(self, row: Floats) -> tuple[float, Floats]:
        """Path attribution (Saabas): each split credits its column with the change in the mean."""
        values, nodes = self._checked(row[None])[0], self.roots
        credits = np.zeros(len(row))
        for _ in range(self.depths.max(initial=0)):
            asked = values[self.columns[nodes]]
            following = self.children[nodes, (asked > self.thresholds[nodes]) + 2 * np.isnan(asked)]
            np.add.at(credits, self.columns[nodes], self.values[following] - self.values[nodes])
            nodes = following
        return float(self.values[self.roots].sum()), credits

    def _checked(self, matrix: Floats) -> Floats:
        self.require(not len(self.roots) or self.columns.max() < matrix.shape[1], "more columns")
        return np.require(matrix, np.float64, "CW")


def _depth(children: Ints, is_split: np.ndarray) -> int:
    depth, level = 0, np.flatnonzero(is_split[:1])
    while len(level):
        below = children[level, :2].ravel()
        depth, level = depth + 1, below[is_split[below]]
    return depth


@inline
def _child(nodes: Nodes, node: int, value: float) -> int:
    side = np.uint64(value > nodes.thresholds[node]) + np.uint64(2) * np.uint64(value != value)
    return nodes.children[node, side]  # type: ignore[no-any-return]


@kernel
def _add_leaves(nodes: Nodes, roots: Ints, depths: Ints, rows: Floats, out: Floats) -> None:
    # Walking a block of rows in step lets the processor overlap their waits for memory.
    at = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        for tree in range(len(roots)):
            for row in range(len(block)):
                at[row] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    at[row] = _child(nodes, at[row], block[row, nodes.columns[at[row]]])
            for row in range(len(block)):
                out[start + row] += nodes.values[at[row]]
