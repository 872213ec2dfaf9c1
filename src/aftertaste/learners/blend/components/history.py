"""The part of the blend that knows users and items.

Alone, history is the factor model. Beside text or aspects it has another job: those give an
opinion of the review, and a correction learns how each user and item departs from such opinions.
One user's "not bad" is another's "superb", and some care more for aroma than for looks.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Index
from aftertaste.features.keys import by_label
from aftertaste.learners.baselines import FittedOffsets, Offsets
from aftertaste.learners.blend.columns import Columns, Standardizer
from aftertaste.learners.collaborative.bpmf import BPMF, FittedBPMF
from aftertaste.parallel import parallel_map
from aftertaste.validation.sampling import subsample

_COVARIATE = "(covariate)"
_MAX_COVARIATES = 6
_MIN_ROWS = 20
_CENTRING_ROWS = 10_000
_CORRECTION_SWEEPS = 8


class Opinion(NamedTuple):
    """What text, or aspects, say of each row. NaN where the row has none."""

    rating: Floats
    covariates: list[Floats]

    def take(self, rows: Mask) -> "Opinion":
        return Opinion(self.rating[rows], [covariate[rows] for covariate in self.covariates])

    def attached_to(self, features: Dataset) -> Dataset:
        """As numeric features, on which the factor model learns a slope for each user."""
        named = {f"{_COVARIATE}{n}": c for n, c in enumerate(self.covariates[:_MAX_COVARIATES])}
        schema = replace(features.schema, features=dict.fromkeys(named, "number"))
        return replace(features, schema=schema, number_columns=features.number_columns | named)


@dataclass(frozen=True, eq=False)
class Activity(State, tag="activity"):
    index: Index
    counts: Floats
    """Ratings for each name, then a zero for the unknown."""

    @classmethod
    def of(cls, features: Dataset, name: str) -> "Activity":
        index, codes = features.labels(name).learned
        return cls(
            index, np.bincount(codes[codes >= 0], minlength=len(index) + 1).astype(np.float32)
        )


@dataclass(frozen=True, eq=False)
class Source(State, tag="source"):
    """A factor model, as columns for the stack."""

    factors: FittedBPMF
    unit: float
    """One standard deviation of the rating, in the factors' units."""
    centres: dict[str, float]
    """Each part's mean in training. No two fits share the overall level among the parts alike."""

    @classmethod
    def fit(cls, learner: BPMF, features: Dataset, target: Floats, unit: float) -> "Source":
        factors = learner.fit(features, target)
        sample = subsample(np.ones(len(features), bool), _CENTRING_ROWS)
        parts = by_label(factors.parts(features.take(sample))).items()
        # An opinion has already had everyone's slope on the covariates. Each user's is in "match".
        centres = {name: float(part.mean()) for name, part in parts if _COVARIATE not in name}
        return cls(factors, unit or 1.0, centres)

    def columns(self, features: Dataset, label: str) -> Columns:
        parts = by_label(self.factors.parts(features))
        amounts = {
            f"{n}: {label}": (parts[n] - centre) / self.unit for n, centre in self.centres.items()
        }
        doubt = np.log(self.factors.uncertainty(features) / self.unit + 1e-3)
        return Columns(amounts, {f"user: {label} doubt": doubt})

    def without_users(self) -> "Source":
        return replace(self, factors=self.factors.without_users())


@dataclass(frozen=True, eq=False)
class History(State, tag="history"):
    alone: Source
    """In the ratings' units, so that the recommender can use it."""
    corrections: dict[str, Source]
    activity: dict[str, Activity]
    offsets: FittedOffsets
    """A second opinion, which assumes nothing of newcomers or of the future."""
    last_day: float

    @classmethod
    def fit(
        cls,
        features: Dataset,
        ratings: Floats,
        opinions: dict[Evidence, Opinion],
        factors: BPMF,
        unit: Standardizer,
    ) -> "History":
        def fit_part(kind: Evidence) -> Source | None:
            if kind == Evidence.HISTORY:
                return Source.fit(factors, features, ratings, unit.deviation)
            rows = ~np.isnan(opinions[kind].rating)
            if np.count_nonzero(rows) < _MIN_ROWS:
                return None
            opinion = opinions[kind].take(rows)
            departures = unit.standardise(ratings[rows]) - opinion.rating
            learner = replace(factors, rank=0, sweeps=_CORRECTION_SWEEPS)
            return Source.fit(learner, opinion.attached_to(features.take(rows)), departures, 1.0)

        alone, *others = parallel_map(fit_part, [Evidence.HISTORY, *opinions])
        assert alone is not None
        corrections = {kind.label: fit for kind, fit in zip(opinions, others, strict=True) if fit}
        activity = {name: Activity.of(features, name) for name in ("user", "item")}
        last_day = float(np.fmax.reduce(features.numbers("time")))
        return cls(
            alone,
            corrections,
            activity,
            Offsets().fit(features, unit.standardise(ratings)),
            last_day,
        )

    def columns(self, features: Dataset) -> Columns:
        context = {}
        for name, activity in self.activity.items():
            counts = activity.counts[activity.index.encode(features.labels(name))]
            context[f"{name}: ratings"] = np.log1p(counts)
            context[f"{name}: novelty"] = 1 / (1 + counts)
        days = features.numbers("time")
        context |= {
            "time: future": (days > self.last_day) * 1.0,
            "time: unknown": np.isnan(days) * 1.0,
        }
        offsets = {f"{name}: offset": part for name, part in self.offsets.parts(features).items()}
        return self.alone.columns(features, Evidence.HISTORY.label) | Columns(offsets, context)

    def correction_columns(self, kind: Evidence, features: Dataset, opinion: Opinion) -> Columns:
        if kind.label not in self.corrections:
            return Columns()
        return self.corrections[kind.label].columns(opinion.attached_to(features), kind.label)

    def without_users(self) -> "History":
        return replace(
            self,
            alone=self.alone.without_users(),
            offsets=self.offsets.without_users(),
            corrections={kind: fit.without_users() for kind, fit in self.corrections.items()},
            activity=self.activity | {"user": Activity(Index([]), np.zeros(1, np.float32))},
        )
