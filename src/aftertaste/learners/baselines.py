"""What any model has to beat."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Index
from aftertaste.learners.base import Attribution, Fitted, Learner

_SWEEPS = 10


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
        return FittedOffsets(
            self.mean, {"item": self.indexes["item"]}, {"item": self.offsets["item"]}
        )

    def explain(self, row: Dataset) -> Attribution:
        return Attribution(self.mean, parts={k: float(v[0]) for k, v in self.parts(row).items()})


@dataclass(frozen=True, kw_only=True)
class Offsets(Learner):
    """The mean, plus how far each user and each item tends to lie from it."""

    evidence = Evidence.HISTORY

    shrinkage: float = 3.0
    """Each offset is pulled to zero as if by this many average ratings."""

    def __post_init__(self) -> None:
        require_positive(self, "shrinkage")

    def fit(self, features: Dataset, target: Floats) -> FittedOffsets:
        learned = {name: features.labels(name).learned for name in ("item", "user")}
        mean = float(target.mean())
        codes = {name: rows for name, (_, rows) in learned.items()}
        offsets = _backfit(codes, target - mean, self.shrinkage)
        return FittedOffsets(mean, {name: index for name, (index, _) in learned.items()}, offsets)


def _backfit(codes: dict[str, Ints], residuals: Floats, shrinkage: float) -> dict[str, Floats]:
    # Slot 0 collects the rows whose label is unknown, and is never given an offset.
    slots = {name: rows.astype(np.intp) + 1 for name, rows in codes.items()}
    counts = {name: np.bincount(rows) for name, rows in slots.items()}
    offsets = {name: np.zeros(len(count)) for name, count in counts.items()}
    for _ in range(_SWEEPS):
        for name, rows in slots.items():
            change = (np.bincount(rows, residuals) - shrinkage * offsets[name]) / (
                counts[name] + shrinkage
            )
            change[0] = 0
            offsets[name] += change
            residuals -= change[rows]
    return {name: np.roll(values, -1) for name, values in offsets.items()}
