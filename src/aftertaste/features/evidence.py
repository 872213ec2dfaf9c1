"""The three things that can be known about a row."""

from enum import IntFlag
from itertools import combinations

import numpy as np

from aftertaste.arrays import Mask
from aftertaste.features.rows import Features
from aftertaste.reviews.table import Schema

HISTORY_COLUMNS = ("user", "item", "item_name", "maker", "style", "abv", "price", "year")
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


def carrying(features: Features, evidence: Evidence) -> Mask:
    """The rows that have something of each kind in `evidence`."""
    rows = np.ones(len(features), bool)
    for kind in evidence:
        has_some = np.zeros(len(features), bool)
        for name in filter(features.includes, kind.columns(features.schema)):
            has_some |= features.known(name)
        rows &= has_some
    return rows
