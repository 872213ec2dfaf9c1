"""Taking out of a model what would give one person's rating of an item away."""

from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste._core.serialization import State
from aftertaste.learners.base import Fitted
from aftertaste.learners.calibrated import CalibratedModel

S = TypeVar("S", bound=State)


def rarely_rated(predictor: CalibratedModel, item_counts: Ints | None) -> dict[str, list[str]]:
    """By column, the labels that under three people rated.

    A model of format 1 did not record them. Its items' numbers of ratings stand in if it has them,
    and otherwise all its items count.
    """
    known, masks = predictor.known, predictor.few_raters
    if masks is None:
        counts = np.zeros(len(known.items.index)) if item_counts is None else item_counts
        masks = {"item": counts < 3}
        for name, codes in known.items.label_codes.items():
            masks[name] = np.bincount(codes + 1, counts, len(known.labels[name]) + 1)[1:] < 3
    return {n: list(compress(known.labels[n].names, masks[n])) for n in masks if n in known.labels}


def without_labels(state: S, labels: Mapping[str, list[str]]) -> S:
    """`Fitted.without_labels` on every fit inside `state`, so that no copy can be overlooked."""
    done: dict[int, Any] = {}

    def visit(value: Any) -> Any:
        if isinstance(value, dict):
            new = {key: visit(item) for key, item in value.items()}
            return value if all(new[key] is value[key] for key in value) else new
        if isinstance(value, State) and id(value) not in done:
            old = {field.name: getattr(value, field.name) for field in fields(value)}  # type: ignore[arg-type]
            own = value if (new := visit(old)) is old else replace(value, **new)  # type: ignore[type-var]
            done[id(value)] = own.without_labels(labels) if isinstance(own, Fitted) else own
        return done.get(id(value), value)

    return visit(state)  # type: ignore[no-any-return]
