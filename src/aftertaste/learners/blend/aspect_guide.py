"""Aspect ratings from text alone."""

from dataclasses import dataclass

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.features.rows import Features
from aftertaste.learners.blend.aspects import AspectFiller
from aftertaste.learners.blend.inputs import Columns, Unit
from aftertaste.learners.blend.stack import Samples, Stack
from aftertaste.learners.blend.topics import Topics
from aftertaste.state import State
from aftertaste.validation.sampling import thinned

_ROWS = 12_000
_MIN_ROWS = 8


@dataclass(frozen=True, eq=False)
class AspectGuide(State):
    units: dict[str, Unit]
    stacks: dict[str, Stack]
    topics: Topics

    @classmethod
    def fit(
        cls, features: Features, text: Columns, filler: AspectFiller, folds: Ints, seed: int
    ) -> "AspectGuide | None":
        """`text` is out of fold. None where too few rows have both text and an aspect."""
        both = features.known("text") & np.any([features.known(n) for n in filler.names], axis=0)
        both = thinned(both, _ROWS, seed)
        units, stacks = {}, {}
        for name, mean, deviation in zip(
            filler.names, filler.means, filler.deviations, strict=True
        ):
            if np.count_nonzero(rows := both & features.known(name)) >= _MIN_ROWS:
                units[name] = Unit(float(mean), float(deviation))
                truth = units[name].standardise(features.numbers(name)[rows])
                samples = Samples(text.take(rows), truth, folds[rows], rows[rows], {})
                stacks[name] = Stack.fit(samples, seed, linear=True)[0]
        if not stacks:
            return None
        sample = features.take(both)
        return cls(units, stacks, Topics.fit(sample.corpus, filler.names, filler.fill(sample)[0]))

    def predict(self, text: Columns) -> dict[str, Floats]:
        return {
            n: self.units[n].restore(s.predict(text).prediction) for n, s in self.stacks.items()
        }
