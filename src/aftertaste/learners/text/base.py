"""What all text learners and their fits share, and the linear model that most of them give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.learners.base import Attribution, Fitted, Learner


@dataclass(frozen=True, kw_only=True)
class TextLearner(TextOptions, Learner):
    evidence = Evidence.TEXT

    @property
    def can_stream(self) -> bool:
        return self.tagger != "spacy" and not self.dependencies


class TextFit(Fitted, ABC):
    """Subclasses are dataclasses with these two fields."""

    encoder: TextVectorizer
    chosen: dict[str, Any]

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def without_users(self) -> Self:
        return replace(self, encoder=self.encoder.without_users())  # type: ignore[type-var]


class TextClassifier(TextFit, ABC):
    classes: Floats
    """The distinct target values, rising."""

    @abstractmethod
    def class_scores(self, features: Dataset) -> Floats:
        """Shape (rows, classes)."""

    def predict(self, features: Dataset) -> Floats:
        return np.asarray(self.classes[self.class_scores(features).argmax(axis=1)])


@dataclass(frozen=True, eq=False)
class LinearText(TextFit, tag="linear_text"):
    encoder: TextVectorizer
    weights: Floats
    intercept: float
    chosen: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require(self.weights.shape == (self.encoder.width,), "a weight for each column")

    def predict(self, features: Dataset) -> Floats:
        products = self.encoder.transform(features).times(self.weights[:, None])
        return products[:, 0].astype(np.float64) + self.intercept

    def explain(self, row: Dataset) -> Attribution:
        _, columns, values = self.encoder.transform(row).joined()
        tokens, parts = self.encoder.share_among_tokens(
            row, columns, self.weights[columns] * values
        )
        return Attribution(self.intercept, tokens, parts)
