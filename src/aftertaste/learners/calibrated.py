"""From rows to predictions: routing by evidence, the scale's limits and the interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.data.scale import Scale
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.features.ids import Index
from aftertaste.features.item_facts import ItemFacts
from aftertaste.features.placeholders import Placeholders
from aftertaste.learners.base import CrossFit, Fitted
from aftertaste.learners.conformal import LEVEL, Calibration
from aftertaste.learners.router import PredictionWithScale, Router
from aftertaste.validation.classes import Classes

_ROOM_FOR_A_CONSTANT = 1.08
"""With no evidence a bound falls exactly on a rating, which a refit's new mean would just miss."""


class Predictions(NamedTuple):
    prediction: Floats
    low: Floats
    high: Floats
    evidence: Ints
    """The `Evidence` used for each row."""


@dataclass(frozen=True, eq=False)
class KnownIds(State, tag="known_ids"):
    """The users, items and facts that training met. Any others are no evidence."""

    items: ItemFacts
    labels: dict[str, Index]
    numbers: list[str]

    @classmethod
    def of(cls, features: Dataset) -> "KnownIds":
        columns = [
            name for name in Evidence.HISTORY.columns(features.schema) if features.any_present(name)
        ]
        labels = {n: features.labels(n).learned[0] for n in columns if n in features.label_columns}
        return cls(ItemFacts.of(features), labels, [n for n in columns if n not in labels])

    def knows(self, features: Dataset, name: str) -> Mask:
        if name in self.labels:
            return self.labels[name].encode(features.labels(name)) >= 0
        return features.notnull(name) & (name in self.numbers)

    def recognises(self, features: Dataset) -> Mask:
        rows = np.zeros(len(features), bool)
        for name in filter(features.has_column, (*self.labels, *self.numbers)):
            rows |= self.knows(features, name)
            if rows.all():
                break
        return rows


@dataclass(frozen=True, eq=False)
class CalibratedModel(State, tag="calibrated_model"):
    router: Router
    calibrations: dict[str, Calibration]
    known: KnownIds
    scale: Scale
    classes: Classes
    placeholders: Placeholders = field(default_factory=Placeholders)

    def __post_init__(self) -> None:
        for each in self.calibrations.values():
            shape = len(each.knots), len(self.classes)
            self.require(each.class_shares.shape == shape, "a share for each class")

    @classmethod
    def of(
        cls, result: CrossFit[Fitted], features: Dataset, ratings: Floats, classes: Classes
    ) -> "CalibratedModel":
        """From the cross-fit of a learner `for_any_row` on these rows."""
        scale = features.schema.scale
        assert scale is not None and isinstance(result.fitted, Router)
        calibrations = {
            kind.label: Calibration.of(held_out, ratings, scale, classes)
            for kind, held_out in result.out_of_fold.items()
        }
        known, placeholders = KnownIds.of(features), Placeholders.blanked_in(features)
        return cls(result.fitted, calibrations, known, scale, classes, placeholders)

    def refitted(self, router: Fitted, features: Dataset) -> "CalibratedModel":
        """The same calibration around a refit on more rows."""
        assert isinstance(router, Router)
        return replace(self, router=router, known=KnownIds.of(features))

    def without_users(self) -> "CalibratedModel":
        labels = {n: Index([]) if n == "user" else ids for n, ids in self.known.labels.items()}
        known = replace(self.known, labels=labels)
        return replace(self, router=self.router.without_users(), known=known)

    def predict(self, features: Dataset, level: float = LEVEL) -> Predictions:
        return self.predict_from([~Evidence.NONE], features, level)[0]

    def predict_from(
        self, limits: Sequence[Evidence], features: Dataset, level: float = LEVEL
    ) -> list[Predictions]:
        """Predictions under each limit on the evidence that may be used, sharing the work."""
        features = self.complete(features)
        carried = self.carried(features)
        routes = [self.router.route(carried & limit) for limit in limits]
        asked = {k: np.any([route == k for route in routes], axis=0) for k in self.router.kinds}
        asked = {kind: rows for kind, rows in asked.items() if rows.any()}
        results = [Predictions(*np.empty((3, len(features))), route) for route in routes]  # type: ignore[call-arg]
        for kind, answer in self.router.predict_from(features, asked).items():
            error_scale = answer.scale * (1 if kind else _ROOM_FOR_A_CONSTANT)
            inside = PredictionWithScale(
                answer.prediction.clip(self.scale.low, self.scale.high), error_scale
            )
            low, high = self.calibrations[kind.label].interval(inside, self.scale, level)
            for result in results:
                rows = result.evidence == kind
                for out, values in zip(result, (inside.prediction, low, high), strict=False):
                    out[rows] = values[rows[asked[kind]]]
        return results

    def aspects_from_text(self, features: Dataset) -> dict[str, Floats]:
        """Each within its own scale, and NaN for a row with no text."""
        features = self.placeholders.blanked(features)
        scores = self.router.aspects_from_text(features)
        scales, has_text = features.schema.aspects, features.notnull("text")
        return {
            name: np.where(has_text, values.clip(scales[name].low, scales[name].high), np.nan)
            for name, values in scores.items()
        }

    def complete(self, features: Dataset) -> Dataset:
        """The rows with their items' known facts, and without placeholder texts."""
        features = self.placeholders.blanked(features)
        return self.known.items.complete(features) if "item" in features.label_columns else features

    def carried(self, features: Dataset) -> Ints:
        """The evidence of each row, of the kinds that this model uses."""
        carried = np.zeros(len(features), np.int64)
        for kind in Evidence(int(np.bitwise_or.reduce(self.router.kinds))):
            is_history = kind == Evidence.HISTORY
            carried[
                self.known.recognises(features) if is_history else has_evidence(features, kind)
            ] |= kind
        return carried

    def probabilities(self, predictions: Predictions) -> Floats:
        """Shape (rows, classes)."""
        shares = np.empty((len(predictions.prediction), len(self.classes)))
        for kind in np.unique(predictions.evidence).tolist():
            rows = predictions.evidence == kind
            calibration = self.calibrations[Evidence(kind).label]
            shares[rows] = calibration.probabilities(predictions.prediction[rows])
        return shares
