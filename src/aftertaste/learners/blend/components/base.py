"""The protocol of a component: a base model whose outputs are columns for the stacker.

To add one, define a `Component` and its `FittedComponent` in a file of this folder, and list it in
`Blend.components`. Stacking, refitting, explaining and saving then apply to it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Derived, Key
from aftertaste.features.negation import with_negation_marked
from aftertaste.learners.blend.columns import ColumnKey, Columns, Standardizer
from aftertaste.learners.blend.stacker import Stacker
from aftertaste.parallel.spill import paged
from aftertaste.text.shuffling import Shuffled, shuffle

CONTENT = Evidence.TEXT | Evidence.ASPECTS
"""The evidence that lies in the review itself."""


class BasePrediction(NamedTuple):
    """The standardised rating that text alone, or aspects alone, suggest for each row."""

    rating: Floats
    covariates: list[Floats]
    """What users may weigh differently: that rating, and each aspect's distance from the rest."""

    def take(self, rows: Mask) -> "BasePrediction":
        return BasePrediction(
            paged(self.rating[rows]), [paged(each[rows]) for each in self.covariates]
        )


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: Dataset
    ratings: Floats
    standardizer: Standardizer
    seed: int
    file_rows: int
    """The rows of the whole training set, of which this may be a part.

    Choose settings by this. The stacker learns from the folds' fits and is used with the whole's,
    so they must differ in nothing but their rows.
    """
    folds: Ints | None = None
    """Given when out-of-fold columns are wanted."""
    final: bool = True
    """False for a blend that is only scored, and may be made more cheaply."""
    seen: Mask | None = None
    """In a refit, the rows that the previous fit had."""
    base_predictions: Mapping[Evidence, BasePrediction] = field(default_factory=dict)
    """For components of history: out of fold, and NaN where a row lacks that evidence."""

    def __len__(self) -> int:
        return len(self.features)

    @property
    def scores(self) -> Floats:
        """The ratings, standardised."""
        return self.standardizer.standardise(self.ratings)

    @cached_property
    def shuffled_text(self) -> Shuffled:
        """The texts as the networks read them, with negation marked."""
        return shuffle(with_negation_marked(self.features).corpus, self.seed)

    @property
    def others(self) -> int:
        """The rows of the whole that are not here. In an update, those learned before."""
        return self.file_rows - len(self)

    def take(self, rows: Mask) -> "TrainingSet":
        return replace(
            self,
            features=self.features.take(rows),
            ratings=paged(self.ratings[rows]),
            folds=None if self.folds is None else self.folds[rows],
            seen=None if self.seen is None else self.seen[rows],
            base_predictions={kind: p.take(rows) for kind, p in self.base_predictions.items()},
        )


class FittedComponent(State, ABC):
    @property
    def is_pretrained(self) -> bool:
        """Whether it can read words that its training rows never used, in any language."""
        return False

    @property
    def reads_english(self) -> bool:
        """Whether it can read English words that its training rows never used."""
        return False

    @property
    @abstractmethod
    def evidence(self) -> Evidence:
        """Its columns go to the stacker of every mix that includes this."""

    @abstractmethod
    def columns(self, name: str, inputs: "Inputs") -> Columns:
        """The same keys, under this component's `name`, whatever the rows hold."""

    def prior_weight(self, key: ColumnKey, lead: Evidence, inputs: "Inputs") -> float:
        """The weight that an estimate gets until the data say otherwise; NaN for no preference.

        `lead` is the strongest kind of evidence in the stacker's mix.
        """
        return 0.0

    def credit(self, key: ColumnKey, row: Dataset) -> Key | None:
        """What an explanation credits a column to. What the row lacks takes no credit."""
        return key.owner if isinstance(key.owner, Derived) or row.any_present(key.owner) else None

    def attribute_tokens(self, row: Dataset, slopes: Mapping[ColumnKey, float]) -> Floats | None:
        """Each token's contribution to the columns that "text" owns, weighted by `slopes`."""
        return None

    def updated(self, data: TrainingSet) -> "FittedComponent":
        """A copy that has learned from these rows too, with the same columns.

        The rows all have its evidence, and their base predictions are the old blend's. The default
        suits a component whose few parameters have little to gain from more rows.
        """
        return self

    def without_users(self) -> "FittedComponent":
        return self


class ComponentFit(NamedTuple):
    fitted: FittedComponent | None
    """None where the data turned out to hold nothing for it."""
    out_of_fold: Columns | None = None
    """Needed when the training set has folds and the columns could memorise a row's rating.

    A component of history never gives these. The blend fits it once more for each fold, in order
    to ask that fit about rows with the user, item or time hidden.
    """


class Component(ABC):
    name: str
    """Its key in the saved blend."""
    evidence: Evidence
    """Unless this includes history, it is fitted on just the rows that have it."""
    needs_raw_text = False
    """Whether it reads the texts themselves. Otherwise training keeps only their tokens."""

    def suits(self, data: TrainingSet) -> bool:
        """Whether to use it on data of this size."""
        return True

    @abstractmethod
    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        """In a refit, a component of content gets `previous`: its fit on most of these rows."""


class Inputs:
    """Some rows and their columns, each computed once however many mixes use it."""

    def __init__(
        self,
        components: Mapping[str, FittedComponent],
        stackers: Mapping[str, Stacker],
        features: Dataset,
        given: Mapping[str, Columns] | None = None,
    ) -> None:
        """Training has the columns of some components already, out of fold: those are `given`."""
        self.components, self.features = components, features
        self._stackers, self._columns = stackers, dict(given or {})

    def of(self, name: str) -> Columns:
        """One component's columns."""
        if name not in self._columns:
            self._columns[name] = self.components[name].columns(name, self)
        return self._columns[name]

    def columns(self, mix: Evidence) -> Columns:
        """Those of every component that needs no more than this evidence."""
        columns = Columns()
        for name, component in self.components.items():
            if component.evidence in mix:
                columns |= self.of(name)
        return columns

    def base_prediction(self, kind: Evidence) -> BasePrediction:
        columns = self.columns(kind)
        rating = self._stackers[kind.label].predict(columns).prediction
        scores = list(columns.estimates.values()) if kind == Evidence.ASPECTS else []
        mean = np.asarray(sum(scores)) / max(len(scores), 1)
        return BasePrediction(rating, [rating, *(score - mean for score in scores)])
