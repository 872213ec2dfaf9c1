"""Predicting and explaining with the blend."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Key
from aftertaste.learners.base import Attribution, Fitted
from aftertaste.learners.blend.aspect_predictor import AspectPredictor
from aftertaste.learners.blend.columns import ColumnKey, Columns, Standardizer
from aftertaste.learners.blend.components.base import FittedComponent, Inputs, TrainingSet
from aftertaste.learners.blend.components.history import FittedHistoryComponent
from aftertaste.learners.blend.components.text_model import TEXT
from aftertaste.learners.blend.stacker import Stacker
from aftertaste.learners.blend.update import updated_components, updated_stackers
from aftertaste.learners.router import PredictionWithScale, Router


@dataclass(frozen=True, eq=False)
class FittedBlend(Router, tag="blend"):
    standardizer: Standardizer
    components: dict[str, FittedComponent] = field(default_factory=dict)
    stackers: dict[str, Stacker] = field(default_factory=dict)
    """One for each mix of evidence, so that lacking one kind is the same as never having had it."""
    aspect_predictor: AspectPredictor | None = None

    @cached_property
    def kinds(self) -> list[Evidence]:
        # Of two mixes of one size, aspects say the most, and text more than history.
        kinds = [Evidence.NONE, *map(Evidence.named, self.stackers)]
        return sorted(
            kinds, key=lambda k: (-len(k), Evidence.ASPECTS not in k, Evidence.TEXT not in k)
        )

    @property
    def is_pretrained(self) -> bool:
        return any(component.is_pretrained for component in self.components.values())

    @property
    def reads_english(self) -> bool:
        return any(component.reads_english for component in self.components.values())

    def inputs(self, features: Dataset, given: Mapping[str, Columns] | None = None) -> Inputs:
        return Inputs(self.components, self.stackers, features, given)

    def with_components(self, fitted: Mapping[str, FittedComponent | None]) -> "FittedBlend":
        more = {name: each for name, each in fitted.items() if each}
        return replace(self, components=self.components | more)

    def predict_from(
        self, features: Dataset, asked: Mapping[Evidence, Mask]
    ) -> dict[Evidence, PredictionWithScale]:
        inputs, answers = self.inputs(features), {}
        for kind, rows in asked.items():
            if kind:
                columns = inputs.columns(kind) if rows.all() else inputs.columns(kind).take(rows)
                scores, scale = self.stackers[kind.label].predict(columns)
            else:
                scores, scale = np.zeros(rows.sum()), np.ones(rows.sum())
            answers[kind] = PredictionWithScale(self.standardizer.restore(scores), scale)
        return answers

    def explain_from(self, row: Dataset, evidence: Evidence) -> Attribution:
        """Integrated gradients through the stacker, and on through the text models to the words."""
        if not evidence:
            return Attribution(self.standardizer.mean)
        stacker = self.stackers[evidence.label]
        base, distances, slopes = stacker.attribute(self.inputs(row).columns(evidence))
        parts: defaultdict[Key, float] = defaultdict(float)
        slopes_of: defaultdict[str, dict[ColumnKey, float]] = defaultdict(dict)
        for key, distance, slope in zip(
            stacker.keys, distances.tolist(), slopes.tolist(), strict=True
        ):
            slopes_of[key.component][key] = slope
            if (owner := self.components[key.component].credit(key, row)) is None:
                base += distance * slope
            else:
                parts[owner] += distance * slope
        each = [self.components[name].attribute_tokens(row, own) for name, own in slopes_of.items()]
        found = [tokens for tokens in each if tokens is not None]
        tokens = np.sum(found, axis=0, dtype=float) if found else np.zeros(0)
        # The stacker measures text from the average review, the models from one that says nothing.
        base += parts.pop(TEXT, 0) - tokens.sum()
        mean, unit = self.standardizer.mean, self.standardizer.deviation
        scaled = {key: part * unit for key, part in parts.items()}
        return Attribution(float(mean + base * unit), tokens * unit, scaled)

    def aspects_from_text(self, features: Dataset) -> dict[str, Floats]:
        if self.aspect_predictor is None:
            return {}
        return self.aspect_predictor.predict(features, self.inputs(features).columns(Evidence.TEXT))

    def aspect_clauses(self, row: Dataset) -> dict[str, Ints]:
        predictor = self.aspect_predictor
        return predictor.clause_model.clauses(row.corpus) if predictor else {}

    def fitted_parts(self) -> list[Fitted]:
        components = self.components.values()
        return [c.terms.factors for c in components if isinstance(c, FittedHistoryComponent)]

    def updated(self, features: Dataset, target: Floats, learned: int) -> "FittedBlend":
        inputs, total = self.inputs(features), learned + len(target)
        data = TrainingSet(features, target, self.standardizer, seed=learned, file_rows=total)
        return replace(
            self,
            components=updated_components(inputs, self.kinds, data),
            stackers=updated_stackers(inputs, self.stackers, data),
        )

    def without_users(self) -> "FittedBlend":
        components = {name: each.without_users() for name, each in self.components.items()}
        return replace(self, components=components)
