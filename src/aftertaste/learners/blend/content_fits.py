"""Fitting the components of text or of aspects, none of which needs another's fit."""

from collections.abc import Iterator, Mapping

from aftertaste.features.evidence import Evidence
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    TrainingSet,
)
from aftertaste.parallel.background import is_worth_overlapping, overlapping_map


def fit_content(
    components: list[Component], data: TrainingSet, previous: Mapping[str, FittedComponent]
) -> Iterator[tuple[Component, ComponentFit]]:
    """Each with its fit, in order. A network uses one core, so two components run at a time."""

    def fit(component: Component) -> tuple[Component, ComponentFit]:
        return component, component.fit(data, previous.get(component.name))

    of_tokens = all(c.evidence == Evidence.TEXT and not c.needs_raw_text for c in components)
    if not (of_tokens and is_worth_overlapping(len(data))):
        return map(fit, components)
    shared = data.shuffled_text.corpus
    _ = shared.lengths, shared.word_counts  # Cached now, or each thread would work them out.
    return overlapping_map(fit, components)
