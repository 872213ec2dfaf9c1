"""Items, makers and other labels with so few raters that their effect gives a rating away."""

from collections.abc import Mapping

import numpy as np

from aftertaste._core.arrays import Mask
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index, padded


def has_few_raters(features: Dataset) -> dict[str, Mask]:
    """For each label column, in the order of its learned index: which have under three raters.

    With two, each could work out the other's rating. A row with no user is someone's only one.
    """
    users = features.labels("user")
    people = np.where(users.codes < 0, len(users.names) + np.arange(len(features)), users.codes)
    found = {}
    for name in features.label_columns.keys() - {"user", "item_name"}:
        index, codes = features.labels(name).learned
        first, last = np.full(len(index) + 1, people.max()), np.zeros(len(index) + 1, people.dtype)
        np.minimum.at(first, codes, people)
        np.maximum.at(last, codes, people)
        few = np.ones(len(index) + 1, bool)
        few[codes[(first[codes] < people) & (people < last[codes])]] = False
        found[name] = few[:-1]
    return dict(sorted(found.items()))


def still_few_raters(
    few: Mapping[str, Mask], labels: Mapping[str, Index], features: Dataset
) -> dict[str, Mask]:
    """`few`, for the grown `labels`, less those that have enough raters in these rows alone.

    Old and new raters may be the same people, so their numbers cannot be added.
    """
    among_rows, found = has_few_raters(features), {}
    for name in filter(labels.__contains__, few):
        found[name] = padded(few[name], len(labels[name]), True)
        if name in among_rows:
            places = labels[name].find(features.labels(name).learned[0].names)
            found[name][places] &= among_rows[name]
    return found
