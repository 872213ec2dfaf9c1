"""The length of the text, which tells the stacker how far to trust the text models."""

from dataclasses import dataclass

import numpy as np

from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Derived
from aftertaste.learners.blend.columns import ColumnKey, Columns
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

    def columns(self, name: str, inputs: Inputs) -> Columns:
        tokens = np.log1p(inputs.features.corpus.lengths)
        return Columns(context={ColumnKey(name, _LENGTH, "tokens"): tokens})


class LengthComponent(Component):
    name = "length"
    evidence = Evidence.TEXT

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        return ComponentFit(FittedLengthComponent())
