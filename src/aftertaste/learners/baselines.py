"""What any model has to beat: a constant, and the mean with offsets.

    rating = mean + offset[user] + offset[item]

The offsets minimise the squared error plus `shrinkage` times their squares. They are the baseline
estimates of Koren, "Factorization meets the neighborhood" (KDD 2008), fitted by backfitting.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Index
from aftertaste.learners.base import Attribution, Fitted, Learner


@dataclass(frozen=True)
class Constant(Fitted, tag="constant"):
    value: float

    def predict(self, features: Dataset) -> Floats:
        return np.full(len(features), self.value)

    def explain(self, row: Dataset) -> Attribution:
        return Attribution(self.value)


@dataclass(frozen=True, kw_only=True)
class Mean(Learner):
    evidence = Evidence.NONE

    def fit(self, features: Dataset, target: Floats) -> Constant:
        return Constant(float(target.mean()))


@dataclass(frozen=True, kw_only=True)
class MostCommon(Learner):
    evidence = Evidence.NONE
    classifies = True

    def fit(self, features: Dataset, target: Floats) -> Constant:
        values, counts = np.unique(target, return_counts=True)
        return Constant(float(values[counts.argmax()]))


@dataclass(frozen=True, eq=False)
class FittedOffsets(Fitted, tag="offsets"):
    mean: float
    indexes: dict[str, Index]
    offsets: dict[str, Floats]
    """By column, in the order of its index, with a last zero for the unknown."""

    def __post_init__(self) -> None:
        for name, index in self.indexes.items():
            self.require(self.offsets[name].shape == (len(index) + 1,), "an offset a name")

    def parts(self, features: Dataset) -> dict[str, Floats]:
        return {
            name: self.offsets[name][index.encode(features.labels(name))]
            for name, index in self.indexes.items()
        }

    def predict(self, features: Dataset) -> Floats:
        return sum(self.parts(features).values(), np.full(len(features), self.mean))

    def without_users(self) -> "FittedOffsets":
        indexes = self.indexes | {"user": Index([])}
        return FittedOffsets(self.mean, indexes, self.offsets | {"user": np.zeros(1)})

    def without_labels(self, labels: Mapping[str, list[str]]) -> "FittedOffsets":
        offsets = self.offsets["item"].copy()
        offsets[self.indexes["item"].find(labels.get("item", ()))] = offsets[-1]
        return FittedOffsets(self.mean, self.indexes, self.offsets | {"item": offsets})

    def explain(self, row: Dataset) -> Attribution:
        return Attribution(self.mean, parts={k: float(v[0]) for k, v in self.parts(row).items()})


@dataclass(frozen=True, kw_only=True)
class Offsets(Learner):
    """The mean, plus how far each user and each item tends to lie from it.

    Parameters
    ----------
    shrinkage
        Each offset is shrunk to zero as if by this many average ratings.
    """

    evidence = Evidence.HISTORY

    shrinkage: float = 3.0

    def __post_init__(self) -> None:
        require_positive(self, "shrinkage")

    def fit(self, features: Dataset, target: Floats) -> FittedOffsets:
        items, item_codes = features.labels("item").learned
        users, user_codes = features.labels("user").learned
        mean = float(target.mean())
        (by_item, by_user), _ = backfit([item_codes, user_codes], target - mean, self.shrinkage)
        return FittedOffsets(
            mean, {"item": items, "user": users}, {"item": by_item, "user": by_user}
        )


def backfit(
    factors: Sequence[Ints], values: Floats, shrinkage: float, sweeps: int = 10
) -> tuple[list[Floats], Floats]:
    """Fit an offset to each label of each factor, jointly, by ridge regression.

    Parameters
    ----------
    factors
        For each factor, each row's label as a code from 0, or -1 where it is unknown.
    values
        What the offsets should add up to, centred on zero.
    shrinkage
        The penalty on squared offsets.
    sweeps
        How often each factor is refitted to what the others leave.

    Returns
    -------
    offsets
        For each factor, by code, with a last zero so that the code -1 has no offset.
    residuals
        The values less each row's offsets.
    """
    residuals = values.copy()
    # Slot 0 collects the rows whose label is unknown, and is never given an offset.
    slots = [codes.astype(np.intp) + 1 for codes in factors]
    weights = [np.bincount(rows) + shrinkage for rows in slots]
    offsets = [np.zeros(len(weight)) for weight in weights]
    for _ in range(sweeps):
        for rows, weight, offset in zip(slots, weights, offsets, strict=True):
            change = (np.bincount(rows, residuals) - shrinkage * offset) / weight
            change[0] = 0
            offset += change
            residuals -= change[rows]
    return [np.roll(offset, -1) for offset in offsets], residuals
