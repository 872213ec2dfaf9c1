"""Which of several models is best, and whether the gap is more than chance.

Models scored on the same rows find the same rows hard, so their own intervals can overlap widely
while the difference between them is certain. The interval here is that of the difference.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Array, Ints
from aftertaste.validation.metrics import Estimate


@dataclass(frozen=True)
class PairedComparison:
    """Several models on the same rows.

    Attributes
    ----------
    best
        The one with the best mean, clear or not. Of equals, the first.
    differences
        Each one's mean less that of `best`, with its 95% interval.
    """

    best: str
    differences: dict[str, Estimate]

    @property
    def tied(self) -> list[str]:
        """The others that `best` does not clearly beat, the closest first."""
        close = [n for n, gap in self.differences.items() if n != self.best and not is_clear(gap)]
        return sorted(close, key=lambda name: abs(self.differences[name].value))

    @property
    def winner(self) -> str | None:
        """`best`, if it clearly beats every other.

        It has to pass all the tests at once, so their number needs no correction.
        """
        return None if self.tied else self.best


def compare_paired(
    values: Mapping[str, Array], units: Ints | None = None, *, higher_is_better: bool = False
) -> PairedComparison:
    """Compare each model with the best.

    Parameters
    ----------
    values
        By model, a loss for each row, such as its squared error. All have the same rows.
    units
        See `paired_difference`.
    higher_is_better
        The values are gains, such as whether the class was right.

    Examples
    --------
    >>> hard = np.arange(100.0)
    >>> found = compare_paired({"mine": hard, "theirs": hard + 1})
    >>> found.winner, found.differences["theirs"].value
    ('mine', 1.0)
    """
    best = (max if higher_is_better else min)(values, key=lambda name: float(np.mean(values[name])))
    gaps = {name: paired_difference(each, values[best], units) for name, each in values.items()}
    return PairedComparison(best, gaps)


def paired_difference(first: Array, second: Array, units: Ints | None = None) -> Estimate:
    """The mean of `first - second`, with Student's 95% interval.

    The interval covers the draw of the test rows, not that of the training rows or of a seed.

    Parameters
    ----------
    first, second
        A value for each row.
    units
        A number for each row. Rows that share one are not independent, as when repeated
        cross-validation predicts a review several times, and count as one.
    """
    from scipy.special import stdtrit

    gaps = np.asarray(first, float) - np.asarray(second, float)
    codes = np.arange(len(gaps)) if units is None else np.unique(units, return_inverse=True)[1]
    mean, sums, sizes = float(gaps.mean()), np.bincount(codes, gaps), np.bincount(codes)
    freedom = max(len(sums) - 1, 1)
    squares = np.sum((sums - mean * sizes) ** 2) * len(sums) / freedom
    # One more typical difference, of either sign, keeps a handful that agree from looking certain.
    squares += np.sum(sums**2) / max(int(np.count_nonzero(sums)), 1)
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(squares) / len(gaps))
    return Estimate(mean, mean - margin, mean + margin)


def is_clear(difference: Estimate) -> bool:
    """Whether the interval leaves out zero."""
    return difference.low > 0 or difference.high < 0
