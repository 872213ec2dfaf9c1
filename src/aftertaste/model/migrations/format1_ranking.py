"""Format 1's order of a list, as the mixture of signals that gives the same scores."""

import numpy as np

from aftertaste._core.serialization import Node
from aftertaste.model.migrations.format1_blend import Fields

_SCALES = 1, 0.2, 0, 0, 1, 0, 0, 0, 0, 0
"""It added the factors, popularity and the popular items of liked styles."""


def recommender(fields: Fields) -> Fields:
    items, entries = (
        len(fields["picks"].fields["vectors"]),
        len(fields["histories"].fields["rated"]),
    )
    ease = {
        "items": np.zeros(0, np.int64),
        "levels": np.zeros((0, 0), np.int8),
        "steps": np.zeros(0, np.float32),
    }
    graph = {
        "neighbors": np.zeros((items, 0), np.uint8),
        "levels": np.zeros((items, 2, 0), np.uint8),
        "highest": np.zeros((items, 2), np.float32),
    }
    timeline = {
        "days": np.zeros(0),
        "ticks": np.zeros(entries, np.uint16),
        "eras": np.zeros((items, 16), np.uint8),
        "trend": np.ones(items, np.float32),
    }
    mixture = {
        "scales": np.array(_SCALES, np.float32),
        "gates": np.zeros((len(_SCALES), 4), np.float32),
        "context_limits": np.zeros((2, 3), np.float32),
        "exponents": np.zeros(2, np.float32),
        "power": 1.0,
        "depth": 20,
    }
    return fields | {
        "ease": Node("head_ease", ease),
        "graph": Node("item_graph", graph),
        "timeline": Node("timeline", timeline),
        "mixture": Node("mixture", mixture),
    }
