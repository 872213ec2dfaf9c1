"""A weight for each term, however it was fitted."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aftertaste.arrays import Floats
from aftertaste.features.rows import Features
from aftertaste.features.text_matrix import TextEncoder
from aftertaste.learners.base import Attribution
from aftertaste.learners.text_fits import TextFit


@dataclass(frozen=True, eq=False)
class LinearText(TextFit):
    encoder: TextEncoder
    weights: Floats
    intercept: float
    chosen: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require(self.weights.shape == (self.encoder.width,), "a weight for each column")

    def predict(self, features: Features) -> Floats:
        products = self.encoder.transform(features).times(self.weights[:, None])
        return products[:, 0].astype(np.float64) + self.intercept

    def explain(self, row: Features) -> Attribution:
        _, columns, values = self.encoder.transform(row).joined()
        tokens, parts = self.encoder.spread(row, columns, self.weights[columns] * values)
        return Attribution(self.intercept, tokens, parts)
