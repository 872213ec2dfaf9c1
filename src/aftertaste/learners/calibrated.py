"""From rows to predictions: routing by evidence, the scale's limits and the interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.data.scale import Scale
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.features.familiarity import TextFamiliarity
from aftertaste.features.ids import Index, Labels
from aftertaste.features.known_ids import KnownIds
from aftertaste.features.placeholders import Placeholders
from aftertaste.features.raters import has_few_raters, still_few_raters
from aftertaste.learners.base import Attribution, CrossFit, Fitted
from aftertaste.learners.conformal import LEVEL, Calibration
from aftertaste.learners.router import PredictionWithScale, Router
from aftertaste.parallel.background import both
from aftertaste.validation.classes import Classes

_ROOM_FOR_A_CONSTANT = 1.08
"""With no evidence a bound falls exactly on a rating, which a refit's new mean would just miss."""


class Predictions(NamedTuple):
    prediction: Floats
    low: Floats
    high: Floats
    evidence: Ints
    """The `Evidence` used for each row."""
    text_weight: Floats
    """Below 1 where an unfamiliar text was partly or wholly set aside."""

    def label(self, row: int) -> str:
        """What one row was answered from, in words."""
        return Evidence(int(self.evidence[row])).label + " (unfamiliar text)" * bool(
            self.text_weight[row] < 1
        )


@dataclass(frozen=True, eq=False)
class CalibratedModel(State, tag="calibrated_model"):
    router: Router
    calibrations: dict[str, Calibration]
    known: KnownIds
    scale: Scale
    classes: Classes
    placeholders: Placeholders = field(default_factory=Placeholders)
    familiarity: TextFamiliarity | None = None
    few_raters: dict[str, Mask] | None = None
    """Which of the `known` labels so few people rated that a shared model must hide them."""
    user: str | None = field(default=None, metadata={"saved": False})
    """If given, every row is taken to be this user's."""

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
        return cls(
            result.fitted,
            calibrations,
            scale=scale,
            classes=classes,
            placeholders=Placeholders.blanked_in(features),
            **_describing(result.fitted, features)(),
        )

    def refitted(self, refit: Callable[[], Fitted], features: Dataset) -> "CalibratedModel":
        """The same calibration around what `refit` learns from these rows, which are more."""
        router, described = both(refit, _describing(self.router, features), len(features))
        assert isinstance(router, Router)
        return replace(self, router=router, **described)

    def updated(self, features: Dataset, ratings: Floats, learned: int) -> "CalibratedModel":
        """A copy that has learned from these rows too, with the same calibration."""
        features = self.known.usable(self.placeholders.blanked(features))
        known = self.known.updated(features)
        features, familiarity = known.items.complete(features), self.familiarity
        return replace(
            self,
            router=self.router.updated(features, ratings, learned),  # type: ignore[arg-type]
            known=known,
            familiarity=familiarity and familiarity.updated(features.corpus),
            few_raters=self.few_raters
            and still_few_raters(self.few_raters, known.labels, features),
        )

    def without_users(self) -> "CalibratedModel":
        labels = {n: Index([]) if n == "user" else ids for n, ids in self.known.labels.items()}
        known = replace(self.known, labels=labels)
        router, familiarity = self.router.without_users(), self.familiarity
        familiarity = familiarity and familiarity.without_users()
        return replace(self, router=router, known=known, familiarity=familiarity)

    def predict(self, features: Dataset, level: float = LEVEL) -> Predictions:
        return self.predict_from([~Evidence.NONE], features, level)[0]

    def predict_from(
        self, limits: Sequence[Evidence], features: Dataset, level: float = LEVEL
    ) -> list[Predictions]:
        """Predictions under each limit on the evidence that may be used, sharing the work."""
        features = self.complete(features)
        carried = self.carried(features)
        weights = self.text_weights(features, carried)
        routes = [self.router.route(carried & limit.value) for limit in limits]
        if not (faded := weights < 1).any():
            answers = self._answer(features, routes, level)
            return [
                Predictions(a[0], a[1], a[2], route, weights)
                for a, route in zip(answers, routes, strict=True)
            ]
        textless = [self.router.route(carried & limit & ~Evidence.TEXT) for limit in limits]
        asked = [*routes, *(np.where(faded, route, -1) for route in textless)]
        answers, results = self._answer(features, asked, level), []
        for at, (route, fallback) in enumerate(zip(routes, textless, strict=True)):
            own = np.where(route == fallback, 1, weights)
            mixed = own * answers[at] + (1 - own) * answers[len(routes) + at]
            results.append(
                Predictions(mixed[0], mixed[1], mixed[2], np.where(own > 0, route, fallback), own)
            )
        return results

    def _answer(self, features: Dataset, routes: list[Ints], level: float) -> list[Floats]:
        """For each routing, an array of predictions, lows and highs. A route of -1 gives zeros."""
        taken = np.array(routes)
        is_taken = np.bincount(taken[taken >= 0], minlength=8).tolist()
        asked = {k: (taken == k.value).any(axis=0) for k in self.router.kinds if is_taken[k]}
        results: list[Floats] = [np.zeros((3, len(features))) for _ in routes]
        situations = self.known.situations(features)
        for kind, answer in self.router.predict_from(features, asked).items():
            prediction, rows = answer.prediction.clip(self.scale.low, self.scale.high), asked[kind]
            inside = PredictionWithScale(
                prediction, answer.scale * (1 if kind else _ROOM_FOR_A_CONSTANT)
            )
            calibration = self.calibrations[kind.label]
            values = np.array(
                [prediction, *calibration.interval(inside, situations[rows], self.scale, level)]
            )
            for result, own in zip(results, taken == kind.value, strict=True):
                result[:, own] = values[:, own[rows]]
        return results

    def text_weights(self, features: Dataset, carried: Ints) -> Floats:
        """How far to go by each row's text, from 0 for one that the model cannot read to 1."""
        if self.familiarity is None or not (carried & Evidence.TEXT.value).any():
            return np.ones(len(features))
        return self.familiarity.weights(features.corpus)

    def explain(self, row: Dataset) -> Attribution | None:
        row = self.complete(row)
        carried = self.carried(row)
        read, unread = (
            Evidence(int(self.router.route(c)[0])) for c in (carried, carried & ~Evidence.TEXT)
        )
        found, weight = (
            self.router.explain_from(row, read),
            float(self.text_weights(row, carried)[0]),
        )
        if found is None or weight == 1 or (other := self.router.explain_from(row, unread)) is None:
            return found
        parts = {
            key: weight * found.parts.get(key, 0) + (1 - weight) * other.parts.get(key, 0)
            for key in found.parts | other.parts
        }
        base = weight * found.base + (1 - weight) * other.base
        return Attribution(base, weight * found.tokens, parts)

    def aspects_from_text(self, features: Dataset) -> dict[str, Floats]:
        """Each within its own scale, and NaN for a row with no text that the model can read."""
        features = self.placeholders.blanked(features)
        scores = self.router.aspects_from_text(features)
        scales, has_text = features.schema.aspects, features.notnull("text")
        has_text &= self.text_weights(features, self.carried(features)) > 0
        return {
            name: np.where(has_text, values.clip(scales[name].low, scales[name].high), np.nan)
            for name, values in scores.items()
        }

    def complete(self, features: Dataset) -> Dataset:
        """The rows with their items' known facts, and without placeholder texts."""
        if self.user is not None:
            own = {"user": Labels.same(self.user, len(features))}
            features = replace(features, label_columns=features.label_columns | own)
        features = self.placeholders.blanked(features)
        return self.known.items.complete(features) if "item" in features.label_columns else features

    def carried(self, features: Dataset) -> Ints:
        """The evidence of each row, of the kinds that this model uses."""
        carried = np.zeros(len(features), np.int64)
        for kind in self.usable:
            is_history = kind == Evidence.HISTORY
            rows = self.known.recognises(features) if is_history else has_evidence(features, kind)
            carried += rows * kind.value
        return carried

    @cached_property
    def usable(self) -> Evidence:
        """Every kind of evidence that it can use."""
        return reduce(or_, self.router.kinds)

    def probabilities(self, predictions: Predictions) -> Floats:
        """Shape (rows, classes)."""
        shares = np.empty((len(predictions.prediction), len(self.classes)))
        for kind in np.unique(predictions.evidence).tolist():
            rows = predictions.evidence == kind
            calibration = self.calibrations[Evidence(kind).label]
            shares[rows] = calibration.probabilities(predictions.prediction[rows])
        return shares


def _describing(router: Router, features: Dataset) -> Callable[[], dict[str, Any]]:
    """Works out the fields that describe the training rows. It no longer needs the router."""
    needs_words = any(Evidence.TEXT in kind for kind in router.kinds) and not router.is_pretrained
    english = router.reads_english
    return lambda: {
        "known": KnownIds.of(features),
        "familiarity": TextFamiliarity.of(features.corpus, english=english)
        if needs_words
        else None,
        "few_raters": has_few_raters(features),
    }
