"""The columns that each kind of evidence gives to the stack."""

from dataclasses import dataclass, field

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.imputer import GaussianImputer

TEXT = "text"
MISSING_ASPECTS = "missing aspects"


@dataclass(frozen=True)
class Standardizer(State, tag="standardizer"):
    """The blend works in standard deviations from the mean, so that its priors suit any scale."""

    mean: float
    deviation: float

    def standardise(self, ratings: Floats) -> Floats:
        return (ratings - self.mean) / (self.deviation or 1)

    def restore(self, scores: Floats) -> Floats:
        return self.mean + self.deviation * scores


@dataclass(frozen=True)
class Columns:
    """Each name is "owner: detail", where the owner takes the credit in an explanation."""

    amounts: dict[str, Floats] = field(default_factory=dict)
    """In standard deviations of the rating. A weighted sum of these is a prediction."""
    context: dict[str, Floats] = field(default_factory=dict)
    """These say how far to trust the amounts."""

    def __len__(self) -> int:
        return len(next(iter(self.amounts.values())))

    def __or__(self, other: "Columns") -> "Columns":
        return Columns(self.amounts | other.amounts, self.context | other.context)

    def take(self, rows: Mask | Ints) -> "Columns":
        parts = self.amounts, self.context
        return Columns(*({name: column[rows] for name, column in part.items()} for part in parts))

    def matrix(self, names: list[str]) -> Floats:
        """A column that is not here is zero."""
        columns = self.amounts | self.context
        matrix = np.zeros((len(names), len(self)), np.float32)
        for position, name in enumerate(names):
            if name in columns:
                matrix[position] = columns[name]
        return np.ascontiguousarray(matrix.T)

    @classmethod
    def end_to_end(cls, pieces: list["Columns"]) -> "Columns":
        def join(names: list[str]) -> dict[str, Floats]:
            matrix = np.concatenate([piece.matrix(names) for piece in pieces])
            return dict(zip(names, matrix.T, strict=True))

        amounts = dict.fromkeys(name for piece in pieces for name in piece.amounts)
        context = dict.fromkeys(name for piece in pieces for name in piece.context)
        return cls(join(list(amounts)), join(list(context)))


def owner(name: str) -> str:
    return name.rpartition(": ")[0]


def output_name(reader: str, position: int) -> str:
    return f"{TEXT}: {reader} {position}"


def aspect_columns(space: GaussianImputer, features: Dataset) -> Columns:
    scores, doubt = space.fill(features.matrix(space.names))
    amounts = {f"{name}: score": score for name, score in zip(space.names, scores.T, strict=True)}
    return Columns(amounts, {f"{MISSING_ASPECTS}: doubt": doubt})
