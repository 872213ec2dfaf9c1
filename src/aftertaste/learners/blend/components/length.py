"""The length of the text, which tells the stacker how far to trust the text models.

It can be a sign of the rating too, as where critics write more of what they like. The networks of a
large file learn that for themselves.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Derived
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components import bag
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    Inputs,
    TrainingSet,
)

_LENGTH = Derived("length")


@dataclass(frozen=True)
class FittedLengthComponent(FittedComponent, tag="length_component"):
    evidence = Evidence.TEXT

    usual: tuple[float, float] | None = None
    """The range of log lengths over which the length is an estimate too."""

    def columns(self, name: str, inputs: Inputs) -> Columns:
        tokens, estimates = np.log1p(inputs.features.corpus.lengths), {}
        if self.usual:
            low, high = self.usual
            spread = max(high - low, 0.5) / 4
            estimates[ColumnKey(name, _LENGTH, "usual")] = tokens.clip(low, high) / spread
        return Columns(estimates, {ColumnKey(name, _LENGTH, "tokens"): tokens})


class LengthComponent(Component):
    name = "length"
    evidence = Evidence.TEXT

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        if previous or len(data) >= bag.MIN_ROWS:
            return ComponentFit(previous or FittedLengthComponent())
        low, high = np.quantile(np.log1p(data.features.corpus.lengths), [0.01, 0.99]).tolist()
        return ComponentFit(FittedLengthComponent((low, high)))
