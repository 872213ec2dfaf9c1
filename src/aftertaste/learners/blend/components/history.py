"""What users, items, their facts and the time predict with no review to read."""

from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Index
from aftertaste.features.keys import MATCH, Key
from aftertaste.learners.baselines import FittedOffsets, Offsets
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    Inputs,
    TrainingSet,
)
from aftertaste.learners.collaborative.bpmf import BPMF, FittedBPMF
from aftertaste.validation.sampling import subsample
from aftertaste.validation.splits import SMALL_FILE

_CENTRING_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class FactorTerms(State, tag="factor_terms"):
    """The additive parts of a factor model's prediction, as columns."""

    factors: FittedBPMF
    unit: float
    """One standard deviation of the rating, in the factors' units."""
    centres: dict[Key, float]
    """Each part's mean in training. No two fits share the overall level among the parts alike."""

    @classmethod
    def fit(cls, learner: BPMF, features: Dataset, target: Floats, unit: float) -> "FactorTerms":
        factors = learner.fit(features, target)
        parts = factors.parts(features.take(subsample(np.ones(len(target), bool), _CENTRING_ROWS)))
        return cls(factors, unit or 1.0, {key: float(part.mean()) for key, part in parts.items()})

    def columns(self, name: str, features: Dataset) -> Columns:
        parts, deviations = self.factors.parts_and_uncertainty(features)
        estimates = {
            ColumnKey(name, key, "factors"): (parts[key] - centre) / self.unit
            for key, centre in self.centres.items()
        }
        log_std = np.log(deviations / self.unit + 1e-3)
        return Columns(estimates, {ColumnKey(name, "user", "log std"): log_std})

    def updated(self, features: Dataset, target: Floats, learned: int) -> "FactorTerms":
        return replace(self, factors=self.factors.updated(features, target, learned))

    def without_users(self) -> "FactorTerms":
        return replace(self, factors=self.factors.without_users())


class FittedFactorComponent(FittedComponent):
    """Subclasses are dataclasses with this field."""

    terms: FactorTerms

    def credit(self, key: ColumnKey, row: Dataset) -> Key | None:
        if key.owner == MATCH and not row.any_present("user"):
            return None
        return super().credit(key, row)


@dataclass(frozen=True, eq=False)
class RatingCounts(State, tag="rating_counts"):
    index: Index
    counts: Floats
    """Ratings for each name, then a zero for the unknown."""


@dataclass(frozen=True, eq=False)
class FittedHistoryComponent(FittedFactorComponent, tag="history_component"):
    evidence = Evidence.HISTORY

    terms: FactorTerms
    """In the ratings' units, so that the recommender can use its factor model."""
    counts: dict[str, RatingCounts]
    offsets: FittedOffsets
    """A second estimate, which assumes nothing of newcomers or of the future."""
    last_day: float

    def columns(self, name: str, inputs: Inputs) -> Columns:
        features, context = inputs.features, {}
        for side, known in self.counts.items():
            counts = known.counts[known.index.encode(features.labels(side))]
            context[ColumnKey(name, side, "ratings")] = np.log1p(counts)
            context[ColumnKey(name, side, "novelty")] = 1 / (1 + counts)
        days = features.numbers("time")
        context[ColumnKey(name, "time", "future")] = (days > self.last_day) * 1.0
        context[ColumnKey(name, "time", "unknown")] = np.isnan(days) * 1.0
        parts = self.offsets.parts(features)
        offsets = {ColumnKey(name, side, "offset"): part for side, part in parts.items()}
        return self.terms.columns(name, features) | Columns(offsets, context)

    def prior_weight(self, key: ColumnKey, lead: Evidence, inputs: Inputs) -> float:
        return float(lead == Evidence.HISTORY and key.detail == "factors")

    def updated(self, data: TrainingSet) -> "FittedHistoryComponent":
        features, counts = data.features, {side: own.counts for side, own in self.counts.items()}
        offsets = replace(self.offsets, counts=counts).updated(features, data.scores, data.others)
        return FittedHistoryComponent(
            self.terms.updated(features, data.ratings, data.others),
            _counts_of(offsets),
            _mean_on_items(offsets),
            float(np.fmax.reduce(features.numbers("time"), initial=self.last_day)),
        )

    def without_users(self) -> "FittedHistoryComponent":
        return replace(
            self,
            terms=self.terms.without_users(),
            offsets=self.offsets.without_users(),
            counts=self.counts | {"user": RatingCounts(Index([]), np.zeros(1, np.float32))},
        )


class HistoryComponent(Component):
    name = "history"
    evidence = Evidence.HISTORY

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        features = data.features
        learner = BPMF(seed=data.seed, sweeps=_sweeps(data))
        terms = FactorTerms.fit(learner, features, data.ratings, data.standardizer.deviation)
        offsets = Offsets().fit(features, data.scores)
        # The stacker's intercept is the mean of the rows that it learned from. These rows' may
        # differ, so the items carry the difference.
        centre = terms.centres["item"] - offsets.mean * data.standardizer.deviation
        return ComponentFit(
            FittedHistoryComponent(
                replace(terms, centres=terms.centres | {"item": centre}),
                _counts_of(offsets),
                _mean_on_items(offsets),
                float(np.fmax.reduce(features.numbers("time"))),
            )
        )


def _counts_of(offsets: FittedOffsets) -> dict[str, RatingCounts]:
    assert offsets.counts is not None
    return {n: RatingCounts(offsets.indexes[n], offsets.counts[n]) for n in ("user", "item")}


def _mean_on_items(offsets: FittedOffsets) -> FittedOffsets:
    items = offsets.offsets["item"] + offsets.mean
    return replace(offsets, mean=0.0, offsets=offsets.offsets | {"item": items})


def _sweeps(data: TrainingSet) -> int:
    """The same for every fold and for the whole, since a longer chain gives larger parts."""
    if not data.final and data.file_rows < SMALL_FILE:
        return 12
    return int(np.interp(np.log10(data.file_rows), [3, 4, 5.3, 6], [30, 60, 60, 36]))
