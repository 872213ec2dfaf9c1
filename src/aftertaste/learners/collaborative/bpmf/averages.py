"""Averaging the draws of the vectors, so that none has to be stored.

Predictions stay the same when factors are rotated, or shifted into the offsets, and the chain
wanders in those directions. Each draw is brought back to one frame before it is added.
"""

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.learners.collaborative.bpmf.kernels import Block, add_cross, multiply
from aftertaste.learners.collaborative.bpmf.vectors import LatentVectors


class Average:
    def __init__(self, side: LatentVectors) -> None:
        self._side, self._count = side, 0
        shape = side.vectors.numbers.shape
        self._total, self._turned = Block.zeros(*shape), Block.zeros(*shape)
        self._shift = np.zeros(side.size)
        self._covariance = np.zeros((side.size, side.size))

    @property
    def vectors(self) -> Floats:
        total = self._total.numbers[:, : self._side.size]
        return np.asarray((total + self._shift) / self._count, np.float32)

    @property
    def covariance(self) -> Floats:
        return self._covariance / self._count

    def agreement(self) -> Floats:
        """The centred factors of the present draw, crossed with those of the sum so far."""
        side = self._side
        crossed = Block.zeros(side.width, side.width)
        add_cross(side.means.numbers, self._total.lanes, crossed.lanes)
        centring = len(side.means.numbers) * np.outer(side.centre, self._shift)
        return np.asarray(crossed.numbers[: side.size, : side.size] + centring)[1:, 1:]

    def add(self, rotation: Floats, other_centre: Floats, shared: float) -> None:
        side = self._side
        turn = np.zeros((side.size, side.size))
        turn[0, 0], turn[1:, 0], turn[1:, 1:] = 1, other_centre[1:], rotation
        multiply(side.means.numbers, side.padded(turn, side.width).lanes, self._turned.lanes)
        self._total.numbers[:] += self._turned.numbers
        self._shift[0] -= shared / 2
        self._shift[1:] -= side.centre[1:] @ rotation
        self._covariance += turn.T @ side.spread @ turn
        self._count += 1


def add_draw(users: Average, items: Average, user_centre: Floats, item_centre: Floats) -> None:
    left, _, right = np.linalg.svd(users.agreement() + items.agreement())
    shared = float(user_centre[1:] @ item_centre[1:])
    users.add(left @ right, item_centre, shared)
    items.add(left @ right, user_centre, shared)
