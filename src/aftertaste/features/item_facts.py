"""What training knew about each item."""

from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.data.schema import LABEL_FACTS, NUMBER_FACTS
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index, Labels, padded


@dataclass(frozen=True, eq=False)
class ItemFacts(State, tag="item_facts"):
    """For each item of `index`, the last value that any of its rows gave for each fact."""

    index: Index
    label_names: dict[str, Index]
    label_codes: dict[str, Ints]
    numbers: dict[str, Floats]

    def __post_init__(self) -> None:
        for facts in (*self.label_codes.values(), *self.numbers.values()):
            self.require(facts.shape == (len(self.index),), "a fact for each item")
        for name, codes in self.label_codes.items():
            self.require(
                ((codes >= -1) & (codes < len(self.label_names[name]))).all(), "known labels"
            )

    @classmethod
    def of(cls, features: Dataset) -> "ItemFacts":
        index, items = features.labels("item").learned

        def per_item(name: str, values: Array, unknown: float) -> Array:
            rows: Mask = features.notnull(name) & (items >= 0)
            facts = np.full(len(index), unknown, values.dtype)
            facts[items[rows]] = values[rows]
            return facts

        labels = {n: features.labels(n).learned for n in LABEL_FACTS if features.any_present(n)}
        return cls(
            index,
            {name: names for name, (names, _) in labels.items()},
            {name: per_item(name, codes, -1) for name, (_, codes) in labels.items()},
            {
                n: per_item(n, features.numbers(n), np.nan)
                for n in NUMBER_FACTS
                if features.any_present(n)
            },
        )

    def updated(self, features: Dataset) -> "ItemFacts":
        """With the rows' items and their latest facts, of the kinds that training had."""
        new, index = ItemFacts.of(features), self.index.extended(features.labels("item"))
        places, names, codes, numbers = index.find(new.index.names), {}, {}, {}
        for name, old_names in self.label_names.items():
            names[name] = old_names.extended(features.labels(name))
            given = names[name].encode(new.labels(name))
            codes[name] = padded(self.label_codes[name], len(index), -1)
            codes[name][places[given >= 0]] = given[given >= 0]
        for name, old in self.numbers.items():
            numbers[name] = padded(old, len(index), np.nan)
            if (values := new.numbers.get(name)) is not None:
                numbers[name][places[~np.isnan(values)]] = values[~np.isnan(values)]
        return ItemFacts(index, names, codes, numbers)

    def labels(self, name: str) -> Labels:
        """One fact, with a row for each item."""
        if name not in self.label_codes:
            return Labels.unknown(len(self.index))
        return Labels(self.label_names[name].names, self.label_codes[name])

    def complete(self, features: Dataset) -> Dataset:
        """Fill in the facts that rows leave out about items that we know."""
        items = self.index.encode(features.labels("item"))
        if not (items >= 0).any():
            return features
        labels, numbers = dict(features.label_columns), dict(features.number_columns)
        for name in self.label_codes:
            if (gaps := (items >= 0) & ~features.notnull(name)).any():
                given, found = features.labels(name), self.labels(name).take(items[gaps])
                values = np.array(given.values(), object)
                values[gaps] = found.values()
                labels[name] = Labels.of(values)
        for name, facts in self.numbers.items():
            gaps = (items >= 0) & ~features.notnull(name)
            numbers[name] = np.where(gaps, facts[items], features.numbers(name))
        return replace(features, label_columns=labels, number_columns=numbers)
