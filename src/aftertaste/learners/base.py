"""The learner protocol, and the abilities that a learner may add to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Key


class Fitted(State, ABC):
    @abstractmethod
    def predict(self, features: Dataset) -> Floats:
        """A finite value for every row, whatever the row lacks."""

    def settings(self) -> dict[str, Any]:
        """The options that the fit chose for itself, under the learner's names for them."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A frozen set of options. Each field is a key for `--set`; None means "choose it for me"."""

    evidence: ClassVar[Evidence]
    classifies: ClassVar[bool] = False
    """The target holds a few distinct values, and so do the predictions."""

    seed: int = 0

    @abstractmethod
    def fit(self, features: Dataset, target: Floats) -> Fitted: ...


@runtime_checkable
class CrossFitter(Protocol):
    """A learner that can fit every fold and the whole for little more than the cost of one."""

    def cross_fit(self, features: Dataset, target: Floats, folds: Ints) -> tuple[Fitted, Floats]:
        """The fit on all rows, and each row's prediction from the fit that left out its fold.

        Where there are more rows than calibration needs, the rest may be NaN.
        """


@dataclass(frozen=True)
class Attribution:
    """One row's prediction, as `base` plus the sum of `tokens` and `parts`."""

    base: float
    tokens: Floats = field(default_factory=lambda: np.zeros(0))
    """One amount for each token of the row's `corpus`; empty where text plays no part."""
    parts: dict[Key, float] = field(default_factory=dict)
    """By column ("user", "item", "style", "aroma"), with "match" for this user's taste for it."""

    @property
    def total(self) -> float:
        return self.base + float(self.tokens.sum()) + sum(self.parts.values())


@runtime_checkable
class KnowsUsers(Protocol):
    """A fit that holds anything about users must offer this."""

    def without_users(self) -> Fitted:
        """The same, but every user is a stranger and nothing of them is left in its state."""


@runtime_checkable
class Explainer(Protocol):
    def explain(self, row: Dataset) -> Attribution: ...
