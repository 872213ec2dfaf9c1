"""The one protocol that every learner follows, the default blend included."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Key
from aftertaste.validation.metrics import mean_squared_error
from aftertaste.validation.sampling import subsample
from aftertaste.validation.splits import SMALL_FILE, Split, assign_folds

_CALIBRATION_ROWS = 10_000


@dataclass(frozen=True)
class Attribution:
    """One row's prediction, as `base` plus the sum of `tokens` and `parts`."""

    base: float
    tokens: Floats = field(default_factory=lambda: np.zeros(0))
    """One contribution for each token of the row's `corpus`; empty where text plays no part."""
    parts: dict[Key, float] = field(default_factory=dict)
    """By column ("user", "style", "aroma") or derived quantity (`MATCH`)."""

    @property
    def total(self) -> float:
        return self.base + float(self.tokens.sum()) + sum(self.parts.values())


class Fitted(State, ABC):
    """What a learner has learned: all that predicting needs, and nothing that only training did."""

    @abstractmethod
    def predict(self, features: Dataset) -> Floats:
        """A finite value for every row, whatever the row lacks."""

    def explain(self, row: Dataset) -> Attribution | None:
        """Why one row gets its prediction. None unless the learner `can_explain`."""
        return None

    def updated(self, features: Dataset, target: Floats, learned: int) -> "Fitted":
        """A copy that has learned from these rows too, without the `learned` earlier ones."""
        raise cannot_update("its learner has no way to add rows to a finished fit")

    def without_users(self) -> "Fitted":
        """The same model with every user unknown. One that holds anything of users overrides it."""
        return self

    def without_labels(self, labels: Mapping[str, list[str]]) -> "Fitted":
        """The same model with no effect of its own for these items, makers and so on."""
        return self

    def settings(self) -> dict[str, Any]:
        """The options that the fit chose for itself, under the learner's names for them."""
        return {}


def cannot_update(reason: str) -> InputError:
    return InputError(
        f"This model cannot be updated: {reason}. Train it again, on old and new reviews together."
    )


F = TypeVar("F", bound=Fitted, covariant=True)


class OutOfFold(NamedTuple):
    """Predictions for training rows, from fits that had not seen them."""

    rows: Ints
    """Positions in the training set. A large one needs only a sample, and a row may recur."""
    prediction: Floats
    scale: Floats
    """The likely size of each error, up to a factor that calibration finds."""
    situations: Ints
    """Each row's `Situation`, as the fit that predicted it saw it."""
    typical: Mask
    """False for rows that were added to learn about a situation, such as masked copies."""

    @classmethod
    def of(cls, predictions: Floats) -> "OutOfFold":
        """From a value for each training row, NaN where it was never held out."""
        rows = np.flatnonzero(~np.isnan(predictions))
        ones = np.ones(len(rows))
        return cls(rows, predictions[rows], ones, np.zeros(len(rows), int), ones > 0)


@dataclass(frozen=True, eq=False)
class CrossFit(Generic[F]):
    """The result of `Learner.cross_fit`. A subclass may carry more state for `Learner.refit`."""

    fitted: F
    """The fit on all rows."""
    out_of_fold: dict[Evidence, OutOfFold]
    """For each mix of evidence that `fitted` answers from."""
    settings: dict[str, Any]
    """The options that validation chose."""


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """What the caller of `Learner.cross_fit` needs of it."""

    folds: Ints | None = None
    """A fold for each row. By default the learner draws its own."""
    every_row: bool = False
    """Predict every row out of fold, even where a sample would do for calibration."""
    split: Split = "random"
    """By user or by item, newcomers are expected to be as active as everyone else."""
    final: bool = True
    """False for one of many fits that are only scored, and may be made more cheaply."""

    def folds_of(self, features: Dataset, seed: int) -> Ints:
        return assign_folds(features, 5, seed) if self.folds is None else self.folds


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A frozen set of options that can be fitted. Only `evidence` and `fit` must be defined.

    Each field is a key for `--set`, where None means "choose it by validation".
    """

    evidence: ClassVar[Evidence]
    """What it learns from. With several kinds, its fits are `Router`s."""
    classifies: ClassVar[bool] = False
    """The target holds a few distinct values, and so do the predictions."""
    can_use_cluster: ClassVar[bool] = False
    """It touches text only through `Shards`, which may therefore stay on Dask workers."""

    seed: int = 0

    @property
    def can_stream(self) -> bool:
        """It needs tokens only, so each text may be dropped as soon as it is read."""
        return True

    @property
    def can_explain(self) -> bool:
        """Its fits implement `Fitted.explain`."""
        return True

    @property
    def can_rank(self) -> bool:
        """It models users and items, so a model trained with it recommends."""
        return Evidence.HISTORY in self.evidence

    def least_memory(self, features: Dataset) -> float | None:
        """About the bytes that training takes with all shards on disk. None if it cannot say."""
        return 400e6 + 300 * len(features) if self.can_use_cluster and self.can_stream else None

    @abstractmethod
    def fit(self, features: Dataset, target: Floats) -> Fitted:
        """Learn `target`, one value for each row of `features`."""

    def candidates(self, features: Dataset) -> list[dict[str, Any]]:
        """Settings for `cross_fit` to choose among, if any."""
        return []

    def cross_fit(self, features: Dataset, target: Floats, cv: CrossValidation) -> CrossFit[Fitted]:
        """`fit`, with out-of-fold predictions to calibrate on.

        This fits once more for each fold that it needs. Override it where folds can share work.
        """
        folds, held_out = cv.folds_of(features, self.seed), np.full(len(features), np.nan)
        learner, chosen = self, dict[str, Any]()
        for fold in range(folds.max() + 1 if cv.every_row or len(features) < SMALL_FILE else 1):
            held = folds == fold
            scored = held if cv.every_row else subsample(held, _CALIBRATION_ROWS, self.seed)
            training, test, tried = features.take(~held), features.take(scored), []
            for options in learner.candidates(features) or [{}]:
                fitted = replace(learner, **options).fit(training, target[~held])
                tried.append((options | fitted.settings(), fitted.predict(test)))
            best, held_out[scored] = min(
                tried, key=lambda t: mean_squared_error(target[scored], t[1])
            )
            # The first fold's choice of settings serves the rest.
            chosen |= best
            learner = replace(learner, **chosen)
        fitted = learner.fit(features, target)
        return CrossFit(fitted, {self.evidence: OutOfFold.of(held_out)}, chosen)

    def refit(
        self, previous: CrossFit[Fitted], features: Dataset, target: Floats, seen: Mask
    ) -> Fitted:
        """`fit`, keeping what validation chose in `previous`, which had only the `seen` rows.

        It may use `previous` up.
        """
        return replace(self, **previous.settings).fit(features, target)
