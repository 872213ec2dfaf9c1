"""Regression trees as plain arrays, so that predicting never imports scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.jit import kernel
from aftertaste._core.serialization import State
from aftertaste.parallel import map_ranges

_BLOCK = 64


class Nodes(NamedTuple):
    """One tree, root first, with each child after its parent."""

    columns: Ints
    thresholds: Floats
    """A value up to this goes left."""
    children: Ints
    """Shape (nodes, 2): left and right. A leaf's are not above its own position."""
    values: Floats


@dataclass(frozen=True, eq=False)
class Trees(State, tag="trees"):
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
        self.require(self.children.shape == (count, 2), "two children a node")
        self.require(self.roots.shape == self.depths.shape, "a depth for each tree")
        for positions in (self.columns, self.children, self.roots):
            self.require(positions.dtype == np.uint32, "unsigned positions")
        last = max(self.children.max(initial=0), self.roots.max(initial=0))
        self.require(last < count or not len(self.roots), "positions inside the trees")
        self.require(self.depths.max(initial=0) <= count, "depths that its nodes can reach")

    @classmethod
    def of(cls, trees: Sequence[Nodes]) -> "Trees":
        roots = np.cumsum([0, *(len(tree.values) for tree in trees)])[:-1]
        columns, children, depths = [], [], []
        for root, tree in zip(roots, trees, strict=True):
            own = np.arange(len(tree.values))[:, None]
            is_leaf = tree.children[:, :1] <= own
            columns.append(np.where(is_leaf[:, 0], 0, tree.columns))
            children.append(np.where(is_leaf, own, tree.children) + root)
            depths.append(_depth(tree.children, ~is_leaf[:, 0]))
        return cls(
            np.concatenate(columns).astype(np.uint32),
            np.concatenate([tree.thresholds for tree in trees]),
            np.concatenate(children).astype(np.uint32),
            np.concatenate([tree.values for tree in trees]),
            roots.astype(np.uint32),
            np.array(depths, np.uint32),
        )

    def predict(self, matrix: Floats) -> Floats:
        self.require(self.columns.max(initial=0) < matrix.shape[1], "more columns")
        rows, out = np.require(matrix, np.float64, ["C", "W"]), np.zeros(len(matrix))
        nodes = Nodes(self.columns, self.thresholds, self.children, self.values)
        map_ranges(
            lambda a, b: _add_leaves(nodes, self.roots, self.depths, rows[a:b], out[a:b]),
            len(rows),
            2048,
        )
        return out


def _depth(children: Ints, is_split: Mask) -> int:
    depth = 0
    level: Ints = np.flatnonzero(is_split[:1])
    while len(level):
        below = children[level].ravel()
        depth, level = depth + 1, below[is_split[below]]
    return depth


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
                    node = at[row]
                    goes_right = block[row, nodes.columns[node]] > nodes.thresholds[node]
                    at[row] = nodes.children[node, np.uint64(goes_right)]
            for row in range(len(block)):
                out[start + row] += nodes.values[at[row]]
