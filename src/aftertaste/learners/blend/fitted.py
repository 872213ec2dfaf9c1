"""Answering and explaining with the blend."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import HISTORY_COLUMNS, Evidence
from aftertaste.features.imputer import GaussianImputer
from aftertaste.features.keys import Key
from aftertaste.learners.base import Attribution, Fitted
from aftertaste.learners.blend.aspect_guide import AspectPredictor
from aftertaste.learners.blend.columns import (
    MISSING_ASPECTS,
    TEXT,
    Columns,
    Standardizer,
    aspect_columns,
    output_name,
    owner,
)
from aftertaste.learners.blend.components.history import History, Opinion
from aftertaste.learners.blend.components.networks import Reader
from aftertaste.learners.blend.components.stated_score import StatedScore
from aftertaste.learners.blend.stacker import Stacker
from aftertaste.learners.fallback import PredictionWithScale, Router

OPINIONATED = Evidence.TEXT | Evidence.ASPECTS
_NOBODY = ""


@dataclass(frozen=True, eq=False)
class FittedBlend(Router, tag="blend"):
    unit: Standardizer
    readers: dict[str, Reader] = field(default_factory=dict)
    stated: StatedScore | None = None
    aspects: GaussianImputer | None = None
    history: History | None = None
    aspect_guide: AspectPredictor | None = None
    stacks: dict[str, Stacker] = field(default_factory=dict)
    """One for each mix of evidence, so that lacking one kind is the same as never having had it."""
    text_opinions: Floats | None = field(default=None, metadata={"saved": False})
    """What the text said of each training row, out of fold, for a refit to build on."""

    @cached_property
    def kinds(self) -> list[Evidence]:
        # Of two mixes of one size, aspects say the most, and text more than history.
        kinds = [Evidence.NONE, *map(Evidence.named, self.stacks)]
        return sorted(
            kinds, key=lambda k: (-len(k), Evidence.ASPECTS not in k, Evidence.TEXT not in k)
        )

    def answer(
        self, features: Dataset, asked: Mapping[Evidence, Mask]
    ) -> dict[Evidence, PredictionWithScale]:
        inputs, answers = Inputs(self, features), {}
        for kind, rows in asked.items():
            if kind:
                columns = inputs.columns(kind)
                answer = self.stacks[kind.label].predict(
                    columns if rows.all() else columns.take(rows)
                )
            else:
                answer = PredictionWithScale(np.zeros(rows.sum()), np.ones(rows.sum()))
            answers[kind] = answer._replace(prediction=self.unit.restore(answer.prediction))
        return answers

    def text_columns(self, outputs: dict[str, Floats], features: Dataset) -> Columns:
        amounts = {
            output_name(reader, position): column
            for reader, matrix in outputs.items()
            for position, column in enumerate(matrix.T)
        }
        columns = Columns(amounts, {"length: tokens": np.log1p(features.corpus.lengths)})
        if self.stated:
            columns |= self.stated.columns(
                features, np.mean([m[:, 0] for m in outputs.values()], axis=0)
            )
        return columns

    def explain(self, row: Dataset, evidence: Evidence) -> Attribution:
        """Integrated gradients through the stack, and on through the readers to the words."""
        if not evidence:
            return Attribution(self.unit.mean)
        inputs, stack = Inputs(self, row), self.stacks[evidence.label]
        base, distances, slopes = stack.attribute(inputs.columns(evidence))
        parts: defaultdict[str, float] = defaultdict(float)
        for name, amount in zip(stack.names, (distances * slopes).tolist(), strict=True):
            parts[self._credited(owner(name), row)] += amount
        tokens: Floats = np.zeros(0)
        if Evidence.TEXT in evidence:
            tokens = self._token_amounts(inputs, dict(zip(stack.names, slopes, strict=True)))
        # The stack measures text from the average review, the readers from one that says nothing.
        base += parts.pop(TEXT, 0) - tokens.sum() + parts.pop(_NOBODY, 0)
        scale = self.unit.deviation
        amounts: dict[Key, float] = {name: amount * scale for name, amount in parts.items()}
        return Attribution(float(self.unit.mean + base * scale), tokens * scale, amounts)

    def _credited(self, name: str, row: Dataset) -> str:
        """What the row does not have takes no credit under its own name."""
        aspects = self.aspects.names if self.aspects else []
        if name == MISSING_ASPECTS or name in aspects:
            if name in aspects and row.any_present(name):
                return name
            return _NOBODY if all(map(row.any_present, aspects)) else MISSING_ASPECTS
        needs = {"match": "user", "length": TEXT}.get(name, name)
        is_column = needs in (*HISTORY_COLUMNS, "time", *row.schema.features)
        return _NOBODY if is_column and not row.any_present(needs) else name

    def _token_amounts(self, inputs: "Inputs", slopes: dict[str, float]) -> Floats:
        tokens = np.zeros(inputs.features.corpus.lengths[0])
        for name, outputs in inputs.outputs().items():
            mix = np.array([slopes[output_name(name, k)] for k in range(outputs.shape[1])])
            tokens += self.readers[name].attribute(inputs.features, mix)
        return tokens

    def aspects_from_text(self, features: Dataset) -> dict[str, Floats]:
        if self.aspect_guide is None:
            return {}
        return self.aspect_guide.predict(features, Inputs(self, features).columns(Evidence.TEXT))

    def aspect_sentences(self, row: Dataset) -> dict[str, Ints]:
        return self.aspect_guide.topics.sentences(row.corpus) if self.aspect_guide else {}

    def fitted_parts(self) -> list[Fitted]:
        return [self.history.alone.factors] if self.history else []

    def without_users(self) -> "FittedBlend":
        return replace(self, history=self.history and self.history.without_users())


class Inputs:
    """The stack's columns for some rows, each computed once however many mixes use it."""

    def __init__(self, blend: FittedBlend, features: Dataset, text: Columns | None = None) -> None:
        """Training gives the `text` columns, which it has out of fold."""
        self.blend, self.features = blend, features
        self._own = {} if text is None else {Evidence.TEXT: text}
        self._corrections: dict[Evidence, Columns] = {}
        self._outputs: dict[str, Floats] = {}

    def columns(self, evidence: Evidence) -> Columns:
        columns = Columns()
        for kind in evidence:
            if kind not in self._own:
                self._own[kind] = self._compute(kind)
            columns |= self._own[kind]
        for kind in evidence & OPINIONATED if Evidence.HISTORY in evidence else ():
            if kind not in self._corrections:
                assert self.blend.history is not None
                correct = self.blend.history.correction_columns
                self._corrections[kind] = correct(kind, self.features, self.opinion(kind))
            columns |= self._corrections[kind]
        return columns

    def outputs(self) -> dict[str, Floats]:
        if not self._outputs:
            self._outputs = {
                n: reader.outputs(self.features) for n, reader in self.blend.readers.items()
            }
        return self._outputs

    def opinion(self, kind: Evidence) -> Opinion:
        columns = self.columns(kind)
        rating = self.blend.stacks[kind.label].predict(columns).prediction
        scores = list(columns.amounts.values()) if kind == Evidence.ASPECTS else []
        # Each aspect enters as its distance from the others, which the opinion does not repeat.
        return Opinion(rating, [rating, *(score - sum(scores) / len(scores) for score in scores)])

    def _compute(self, kind: Evidence) -> Columns:
        if kind == Evidence.TEXT:
            return self.blend.text_columns(self.outputs(), self.features)
        if kind == Evidence.ASPECTS:
            assert self.blend.aspects is not None
            return aspect_columns(self.blend.aspects, self.features)
        assert self.blend.history is not None
        return self.blend.history.columns(self.features)
