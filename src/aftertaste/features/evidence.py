"""The three things that can be known about a row."""

from enum import IntFlag
from itertools import combinations

import numpy as np

from aftertaste._core.arrays import Mask
from aftertaste.data.schema import FACTS, Schema
from aftertaste.features.dataset import Dataset

HISTORY_COLUMNS = ("user", "item", *FACTS)
"""Time is not among them: it sharpens history, but alone says nothing of a row."""


class Evidence(IntFlag):
    NONE = 0
    TEXT = 1
    ASPECTS = 2
    HISTORY = 4

    @classmethod
    def named(cls, label: str) -> "Evidence":
        return cls(sum(cls[name] for name in label.upper().split("+")))

    @property
    def label(self) -> str:
        """As `predict` writes it: "text", "text+history", "none"."""
        return "+".join(str(kind.name).lower() for kind in self) or "none"

    def subsets(self) -> list["Evidence"]:
        """Every mix of these kinds, from none to all."""
        sizes = range(len(self) + 1)
        return [Evidence(sum(mix)) for size in sizes for mix in combinations(self, size)]

    def columns(self, schema: Schema) -> list[str]:
        """The columns that count as this evidence."""
        by_kind = {
            Evidence.TEXT: ["text"],
            Evidence.ASPECTS: list(schema.aspects),
            Evidence.HISTORY: [*HISTORY_COLUMNS, *schema.features],
        }
        return [column for kind in self for column in by_kind[kind]]


def has_evidence(features: Dataset, evidence: Evidence) -> Mask:
    """The rows that have something of each kind in `evidence`."""
    rows = np.ones(len(features), bool)
    for kind in evidence:
        has_some = np.zeros(len(features), bool)
        for name in filter(features.has_column, kind.columns(features.schema)):
            has_some |= features.notnull(name)
        rows &= has_some
    return rows
