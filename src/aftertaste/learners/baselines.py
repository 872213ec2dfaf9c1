"""What any model has to beat: a constant, and the mean with offsets.

    rating = mean + offset[user] + offset[item]

The offsets minimise the squared error plus `shrinkage` times their squares. They are the baseline
estimates of Koren, "Factorization meets the neighborhood" (KDD 2008), fitted by backfitting.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Index, count_codes, grown
from aftertaste.learners.base import Attribution, Fitted, Learner, cannot_update

_SHRINKAGE = 3.0


@dataclass(frozen=True)
class Constant(Fitted, tag="constant"):
    value: float
    is_mean: bool = False

    def predict(self, features: Dataset) -> Floats:
        return np.full(len(features), self.value)

    def explain(self, row: Dataset) -> Attribution:
        return Attribution(self.value)

    def updated(self, features: Dataset, target: Floats, learned: int) -> "Constant":
        if not self.is_mean:
            raise cannot_update("it does not record how often each rating was given")
        return Constant(float(self.value * learned + target.sum()) / (learned + len(target)), True)


@dataclass(frozen=True, kw_only=True)
class Mean(Learner):
    evidence = Evidence.NONE

    def fit(self, features: Dataset, target: Floats) -> Constant:
        return Constant(float(target.mean()), is_mean=True)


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
    counts: dict[str, Floats] | None = None
    """The ratings behind each offset. Format 1 did not record them."""
    shrinkage: float = _SHRINKAGE

    def __post_init__(self) -> None:
        for name, index in self.indexes.items():
            self.require(self.offsets[name].shape == (len(index) + 1,), "an offset a name")
            self.require(not self.counts or len(self.counts[name]) == len(index) + 1, "its counts")

    def parts(self, features: Dataset) -> dict[str, Floats]:
        return {
            name: self.offsets[name][index.encode(features.labels(name))]
            for name, index in self.indexes.items()
        }

    def predict(self, features: Dataset) -> Floats:
        return sum(self.parts(features).values(), np.full(len(features), self.mean))

    def without_users(self) -> "FittedOffsets":
        indexes = self.indexes | {"user": Index([])}
        offsets = self.offsets | {"user": np.zeros(1)}
        return replace(self, indexes=indexes, offsets=offsets, counts=None)

    def updated(self, features: Dataset, target: Floats, learned: int) -> "FittedOffsets":
        """Each offset is shrunk to its old value, as if by the ratings that gave it."""
        if self.counts is None:
            raise cannot_update("it does not record how many ratings each user and item had")
        indexes = {n: index.extended(features.labels(n)) for n, index in self.indexes.items()}
        codes = {n: index.encode(features.labels(n)) for n, index in indexes.items()}
        residuals = target - self.predict(features)
        shift = float(residuals.sum()) / (learned + len(target))
        offsets, counts, penalties = {}, {}, list[Floats]()
        for name, index in indexes.items():
            offsets[name] = grown(self.offsets[name], len(index))
            counts[name] = grown(self.counts[name], len(index))
            penalties.append(counts[name] + self.shrinkage)
            counts[name] += count_codes(codes[name], len(index))
        changes, _ = backfit(list(codes.values()), residuals - shift, penalties)
        offsets = {n: offsets[n] + change for n, change in zip(indexes, changes, strict=True)}
        return FittedOffsets(self.mean + shift, indexes, offsets, counts, self.shrinkage)

    def without_labels(self, labels: Mapping[str, list[str]]) -> "FittedOffsets":
        offsets = self.offsets["item"].copy()
        offsets[self.indexes["item"].find(labels.get("item", ()))] = offsets[-1]
        return replace(self, offsets=self.offsets | {"item": offsets})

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

    shrinkage: float = _SHRINKAGE

    def __post_init__(self) -> None:
        require_positive(self, "shrinkage")

    def fit(self, features: Dataset, target: Floats) -> FittedOffsets:
        items, item_codes = features.labels("item").learned
        users, user_codes = features.labels("user").learned
        mean = float(target.mean())
        (by_item, by_user), _ = backfit([item_codes, user_codes], target - mean, self.shrinkage)
        return FittedOffsets(
            mean,
            {"item": items, "user": users},
            {"item": by_item, "user": by_user},
            {
                "item": count_codes(item_codes, len(items)),
                "user": count_codes(user_codes, len(users)),
            },
            self.shrinkage,
        )


def backfit(
    factors: Sequence[Ints], values: Floats, shrinkage: float | list[Floats], sweeps: int = 10
) -> tuple[list[Floats], Floats]:
    """Fit an offset to each label of each factor, jointly, by ridge regression.

    Parameters
    ----------
    factors
        For each factor, each row's label as a code from 0, or -1 where it is unknown.
    values
        What the offsets should add up to, centred on zero.
    shrinkage
        The penalty on squared offsets: one for all, or for each factor an array like its offsets.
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
    if not isinstance(shrinkage, list):
        shrinkage = [np.full(rows.max(initial=0) + 1, shrinkage) for rows in slots]
    penalties = [np.roll(each, 1) for each in shrinkage]
    weights = [
        np.bincount(rows, None, len(p)) + p for rows, p in zip(slots, penalties, strict=True)
    ]
    offsets = [np.zeros(len(weight)) for weight in weights]
    for _ in range(sweeps):
        for rows, penalty, weight, offset in zip(slots, penalties, weights, offsets, strict=True):
            change = (np.bincount(rows, residuals, len(weight)) - penalty * offset) / weight
            change[0] = 0
            offset += change
            residuals -= change[rows]
    return [np.roll(offset, -1) for offset in offsets], residuals
