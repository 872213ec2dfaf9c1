"""What the fits of all text learners share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np

from aftertaste.arrays import Floats
from aftertaste.features.rows import Features
from aftertaste.features.text_matrix import TextEncoder
from aftertaste.learners.base import Fitted


class TextFit(Fitted, ABC):
    """Subclasses are dataclasses with these two fields."""

    encoder: TextEncoder
    chosen: dict[str, Any]

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def without_users(self) -> Self:
        return replace(self, encoder=self.encoder.without_users())  # type: ignore[type-var]


class TextClassifier(TextFit, ABC):
    classes: Floats
    """The distinct target values, rising."""

    @abstractmethod
    def class_scores(self, features: Features) -> Floats:
        """Shape (rows, classes)."""

    def predict(self, features: Features) -> Floats:
        return np.asarray(self.classes[self.class_scores(features).argmax(axis=1)])
