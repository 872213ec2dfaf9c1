"""Spelling a table's numbers, with the same decimals for those that a reader will compare."""

import math
from collections.abc import Sequence
from itertools import chain
from statistics import median

from aftertaste._core.figures import Cell

_MOST_DECIMALS = 6
_LIKE_SIZE = 5
"""Columns whose largest values lie within this factor of each other share their decimals."""


def spelled(names: Sequence[str], columns: Sequence[Sequence[Cell]]) -> list[list[str]]:
    """Each column as text, with enough decimals to show its fractions and tell them apart."""
    decimals = [0] * len(columns)
    for group in _of_like_size(_estimates(names), columns):
        needed = max(_decimals(_floats(columns, estimate)) for estimate in group)
        for at in chain(*group):
            decimals[at] = needed if _floats(columns, [at]) else 0
    return [[_spell(cell, decimals[at]) for cell in cells] for at, cells in enumerate(columns)]


def _estimates(names: Sequence[str]) -> list[list[int]]:
    """The columns' positions, with the ends of an interval joined to the column before them."""
    estimates: list[list[int]] = []
    for at, name in enumerate(names):
        if estimates and name.rpartition(" ")[2] in ("low", "high"):
            estimates[-1].append(at)
        else:
            estimates.append([at])
    return estimates


def _of_like_size(
    estimates: list[list[int]], columns: Sequence[Sequence[Cell]]
) -> list[list[list[int]]]:
    sized = []
    for estimate in estimates:
        values = _floats(columns, estimate)
        size = max(map(abs, values), default=0)
        # Whole numbers are counts, unless they are shares that happen to be 0 or 1.
        if values and (size <= 1 or any(value % 1 for value in values)):
            sized.append((size, estimate))
    groups, last = list[list[list[int]]](), -1.0
    for size, estimate in sorted(sized):
        if size > _LIKE_SIZE * last:
            groups.append([])
        groups[-1].append(estimate)
        last = size
    return groups


def _floats(columns: Sequence[Sequence[Cell]], positions: list[int]) -> list[float]:
    return [c for at in positions for c in columns[at] if isinstance(c, float) and math.isfinite(c)]


def _decimals(values: list[float]) -> int:
    if not (fractions := [value for value in values if value % 1]):
        return 0
    spread, sizes = max(fractions) - min(fractions), [*map(abs, fractions)]
    to_show, to_tell_apart = 3 - _magnitude(median(sizes)), 1 - _magnitude(spread or 1)
    return min(max(to_show, to_tell_apart, 4 - _magnitude(max(1, *sizes)), 0), _MOST_DECIMALS)


def _magnitude(value: float) -> int:
    """Digits before the point: 1 for 5.3, and -2 for 0.0053."""
    return math.floor(math.log10(value)) + 1


def _spell(cell: Cell, decimals: int) -> str:
    if isinstance(cell, str):
        return cell
    return "" if cell is None or math.isnan(cell) else f"{cell:z,.{decimals}f}"
