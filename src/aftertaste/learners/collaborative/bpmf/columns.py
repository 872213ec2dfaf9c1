"""The training rows' codes and scores, in as few bytes as hold them. Terms share these arrays."""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import Key
from aftertaste.learners.collaborative.bpmf.design import ONE, DesignEncoder
from aftertaste.parallel import map_ranges

SCORE_STEP = 2.0**-13
"""Normal scores lie within 4 of zero, so they fit 16 bits in steps of this."""
NO_SCORES = np.zeros(0, np.int16)
"""Stands for a score of 1 in every row."""
_PIECE = 1 << 15


class NarrowColumns(NamedTuple):
    codes: dict[Key, Ints]
    scores: dict[Key, Ints]

    @classmethod
    def of(cls, encoder: DesignEncoder, features: Dataset, order: Ints) -> "NarrowColumns":
        """The rows that `encoder` was made from, in this `order`."""
        labels = {name: features.labels(name).learned[1] for name in encoder.labels}
        numbers = {n: c for n, c in features.number_columns.items() if n in encoder.knots}
        sizes = encoder.code_counts()
        codes: dict[Key, Ints] = {
            n: np.empty(len(order), np.int8 if s < 128 else np.int32) for n, s in sizes.items()
        }
        scores = {name: np.empty(len(order), np.int16) for name in encoder.knots}

        def fill(start: int, stop: int) -> None:
            rows = order[start:stop].astype(np.intp)
            piece = encoder.encode_columns(
                {name: column.take(rows) for name, column in labels.items()},
                {name: column.take(rows) for name, column in numbers.items()},
                len(rows),
            )
            for name, at in encoder.columns.items():
                codes[name][start:stop] = piece.codes[at]
                if name in scores:
                    scores[name][start:stop] = np.rint(piece.scores[at] / SCORE_STEP)

        map_ranges(fill, len(order), _PIECE)
        return cls(codes, scores | {ONE: NO_SCORES})

    def constant_within(self, groups: Ints, examples: Ints) -> "NarrowColumns":
        """The columns that never vary within a group, with a row for each group.

        `groups` has each row's, and `examples` one row of each.
        """

        def constant(columns: dict[Key, Ints]) -> dict[Key, Ints]:
            found = {n: each[examples] if len(each) else each for n, each in columns.items()}
            return {n: own for n, own in found.items() if _repeats(own, groups, columns[n])}

        return NarrowColumns(constant(self.codes), constant(self.scores))


def _repeats(of_groups: Ints, groups: Ints, of_rows: Ints) -> bool:
    pieces = (slice(start, start + _PIECE) for start in range(0, len(of_rows), _PIECE))
    return all(np.array_equal(of_groups.take(groups[rows]), of_rows[rows]) for rows in pieces)
