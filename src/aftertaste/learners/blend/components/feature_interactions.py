"""What `--feature` columns and item facts say together, beyond the sum of what each says alone.

The factor model is additive in them. Boosted trees learn what users and items leave unexplained.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.data.schema import CATEGORY_FACTS, NUMBER_FACTS
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Index
from aftertaste.features.keys import Derived
from aftertaste.learners.baselines import backfit
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    Inputs,
    TrainingSet,
)
from aftertaste.learners.boosting import MISSING, BoostedTrees
from aftertaste.validation.sampling import subsample

_INTERACTIONS = Derived("interactions")
_MIN_ROWS, _MAX_ROWS = 150, 50_000
_ADDITIVE_BINS = 16
_SHRINKAGE = 10.0


@dataclass(frozen=True, eq=False)
class Binner(State, tag="binner"):
    labels: dict[str, Index]
    """The commonest values. Any other counts as missing."""
    edges: dict[str, Floats]

    @classmethod
    def of(cls, features: Dataset) -> "Binner":
        labels, edges = {}, {}
        for name in _usable_columns(features):
            if name in features.label_columns:
                index, codes = features.labels(name).learned
                commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[
                    : MISSING - 1
                ]
                labels[name] = Index([index.names[code] for code in commonest])
            else:
                shares = np.linspace(0, 1, MISSING - 1)[1:]
                edges[name] = np.unique(np.nanquantile(features.numbers(name), shares))
        return cls(labels, edges)

    def bins(self, features: Dataset) -> Ints:
        """Shape (rows, columns), the labels first."""
        columns = [index.encode(features.labels(name)) for name, index in self.labels.items()]
        for name, edges in self.edges.items():
            values = features.numbers(name)
            columns.append(np.where(np.isnan(values), MISSING, edges.searchsorted(values)))
        return np.column_stack(columns).astype(np.uint8)  # An unknown label's -1 becomes MISSING.


@dataclass(frozen=True, eq=False)
class FittedFeatureInteractions(FittedComponent, tag="feature_interaction_component"):
    evidence = Evidence.HISTORY

    binner: Binner
    additive: Floats
    """Shape (columns, bins). An additive fit, which splits the trees' credit among the columns."""
    trees: BoostedTrees

    def columns(self, name: str, inputs: Inputs) -> Columns:
        bins = self.binner.bins(inputs.features)
        additive = self.additive[np.arange(bins.shape[1]), bins]
        # One column alone has nothing to interact with.
        estimate = (self.trees.predict(bins) - additive.sum(axis=1)) * (
            np.count_nonzero(bins != MISSING, axis=1) > 1
        )
        estimates = {ColumnKey(name, _INTERACTIONS, "trees"): estimate}
        for at, column in enumerate([*self.binner.labels, *self.binner.edges]):
            estimates[ColumnKey(name, column, "additive")] = additive[:, at]
        return Columns(estimates)

    def prior_weight(self, key: ColumnKey, lead: Evidence, inputs: Inputs) -> float:
        return np.nan


class FeatureInteractionComponent(Component):
    name = "feature_interactions"
    evidence = Evidence.HISTORY

    def suits(self, data: TrainingSet) -> bool:
        columns = _usable_columns(data.features) if data.features.schema.features else []
        return data.file_rows >= _MIN_ROWS and len(columns) > 1

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        data = data.take(subsample(np.ones(len(data), bool), _MAX_ROWS, data.seed))
        binner = Binner.of(data.features)
        bins = binner.bins(data.features)
        is_label = np.arange(bins.shape[1]) < len(binner.labels)
        widths = [1] * len(binner.labels) + [
            1 + len(e) // _ADDITIVE_BINS for e in binner.edges.values()
        ]
        ids = [data.features.labels(name).codes for name in ("user", "item")]
        coarse = np.where(bins == MISSING, -1, bins // widths)
        offsets, residuals = backfit([*coarse.T, *ids], data.scores, _SHRINKAGE)
        every = np.arange(MISSING + 1)  # Past a column's last bin lies the zero for the unknown.
        tables = [o.take(every // w, mode="clip") for o, w in zip(offsets, widths, strict=False)]
        additive = np.array(tables) * (every != MISSING)
        # Main effects are left in, since they lead a greedy tree to the columns that interact.
        target = residuals + additive[np.arange(bins.shape[1]), bins].sum(axis=1)
        trees = BoostedTrees.fit(bins, is_label, target, data.seed)
        return ComponentFit(FittedFeatureInteractions(binner, additive, trees))


def _usable_columns(features: Dataset) -> list[str]:
    names = (*features.schema.features, *CATEGORY_FACTS, *NUMBER_FACTS)
    return list(filter(features.any_present, names))
