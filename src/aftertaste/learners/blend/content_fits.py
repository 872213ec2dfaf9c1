"""Fitting the components of text or of aspects, none of which needs another's fit."""

from collections.abc import Iterator, Mapping

from aftertaste.features.evidence import Evidence
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    TrainingSet,
)
from aftertaste.parallel.background import overlapping_map
from aftertaste.parallel.memory import is_memory_tight
from aftertaste.validation.splits import SMALL_FILE

_OVERLAP_BYTES, _OVERLAP_BYTES_A_ROW = 1 << 30, 1000
"""Room for two components at once, with much to spare."""


def fit_content(
    components: list[Component], data: TrainingSet, previous: Mapping[str, FittedComponent]
) -> Iterator[tuple[Component, ComponentFit]]:
    """Each with its fit, in order. A network uses one core, so two components run at a time."""

    def fit(component: Component) -> tuple[Component, ComponentFit]:
        return component, component.fit(data, previous.get(component.name))

    if (
        len(data) < SMALL_FILE
        or any(each.evidence != Evidence.TEXT or each.needs_raw_text for each in components)
        or is_memory_tight(_OVERLAP_BYTES + _OVERLAP_BYTES_A_ROW * len(data))
    ):
        return map(fit, components)
    _ = data.shuffled_text.corpus.lengths, data.shuffled_text.corpus.word_counts  # Not twice.
    return overlapping_map(fit, components)
