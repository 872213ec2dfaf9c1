"""A fit that answers each row from the mix of evidence that the row carries."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.base import Attribution, Fitted


class PredictionWithScale(NamedTuple):
    prediction: Floats
    scale: Floats
    """The likely size of each error, up to a factor that calibration finds."""


class Router(Fitted, ABC):
    @property
    @abstractmethod
    def kinds(self) -> list[Evidence]:
        """The mixes of evidence that it answers from, the most informed first and NONE last."""

    @property
    def own_kinds(self) -> list[Evidence]:
        """The kinds that it is judged on, which leaves out those answered by a baseline."""
        return self.kinds[:-1] or self.kinds

    @property
    def is_pretrained(self) -> bool:
        """Whether it can read words that its training rows never used, in any language."""
        return False

    @property
    def reads_english(self) -> bool:
        """Whether it can read English words that its training rows never used."""
        return False

    @abstractmethod
    def predict_from(
        self, features: Dataset, asked: Mapping[Evidence, Mask]
    ) -> dict[Evidence, PredictionWithScale]:
        """For each kind, predictions for the rows asked, from that evidence alone."""

    @abstractmethod
    def explain_from(self, row: Dataset, evidence: Evidence) -> Attribution | None:
        """`explain`, from that evidence alone."""

    @abstractmethod
    def fitted_parts(self) -> list[Fitted]:
        """The fits inside, for callers that can reuse one."""

    @abstractmethod
    def without_users(self) -> "Router": ...

    def aspects_from_text(self, features: Dataset) -> dict[str, Floats]:
        """Each aspect's rating as the text suggests it, if the model has learned that."""
        return {}

    def aspect_clauses(self, row: Dataset) -> dict[str, Ints]:
        """For each aspect, the first and past-the-last token of each clause that speaks of it."""
        return {}

    def route(self, carried: Ints) -> Ints:
        """The most informed kind that each row's evidence allows."""
        return self._route_of_mix[carried]

    @cached_property
    def _route_of_mix(self) -> Ints:
        return np.array([next(k for k in self.kinds if k & mix == k) for mix in range(8)])

    def predict(self, features: Dataset) -> Floats:
        routes, predictions = self._routes(features), np.empty(len(features))
        asked = {kind: routes == kind for kind in self.kinds if kind in routes}
        for kind, answer in self.predict_from(features, asked).items():
            predictions[asked[kind]] = answer.prediction
        return predictions

    def explain(self, row: Dataset) -> Attribution | None:
        return self.explain_from(row, Evidence(int(self._routes(row)[0])))

    def _routes(self, features: Dataset) -> Ints:
        return self.route(np.sum([has_evidence(features, k) * int(k) for k in ~Evidence.NONE], 0))
