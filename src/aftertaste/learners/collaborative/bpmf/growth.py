"""Making room in a fit for the users, items and levels of new rows."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import grown
from aftertaste.learners.collaborative.bpmf.design import DesignEncoder
from aftertaste.learners.collaborative.bpmf.name_words import names_of
from aftertaste.learners.collaborative.bpmf.posterior import BPMFPosterior, Support

P = TypeVar("P", bound=BPMFPosterior)


def with_room_for(model: P, support: Support, features: Dataset) -> tuple[P, Support]:
    """Each newcomer starts from what the model expected of them while they were unknown."""
    encoder, old_items = model.encoder.extended(features), len(model.encoder.labels["item"])
    user_count, codes = (
        len(encoder.labels["user"]),
        encoder.labels["item"].encode(features.labels("item")),
    )
    distinct, first_rows = np.unique(codes, return_index=True)
    first_rows = first_rows[distinct >= old_items]
    sources = _item_sources(model, encoder, features, first_rows)
    items = model.items[sources]
    names = names_of(features, first_rows)
    items[old_items : old_items + len(names), 0] += model.name_words.of_names(names)

    shifts = [
        encoder.periods_added(t.second) - model.encoder.periods_added(t.second) for t in model.terms
    ]
    keys = model.keys + np.array([*shifts, 0])[model.term_of_keys()]
    model = replace(
        model,
        encoder=encoder,
        users=grown(model.users, user_count),
        user_noise=grown(model.user_noise, user_count),
        user_variances=grown(model.user_variances, user_count),
        items=items,
        item_noise=model.item_noise[sources],
        item_variances=model.item_variances[sources],
        keys=keys,
        support=None,
    )

    encoded = encoder.encode(features)
    wanted = model.keys_of(encoded)
    new = np.unique(wanted[(wanted >= 0) & (model.levels(encoded) < 0)])
    places = keys.searchsorted(new)
    support = Support(
        grown(support.user_counts, user_count),
        support.item_counts[sources],
        support.item_covariance,
        np.insert(support.level_shares, places, 1),
    )
    coefficients = np.insert(model.coefficients, places, 0)
    return replace(model, keys=np.insert(keys, places, new), coefficients=coefficients), support


def _item_sources(
    model: BPMFPosterior, encoder: DesignEncoder, features: Dataset, first_rows: Ints
) -> Ints:
    """For each row of the grown `items`, the old one to copy. `first_rows` has each new item's."""
    old, known = model.encoder.labels, len(model.encoder.labels["item"])
    styles = np.arange(len(encoder.labels.get("style", ())))
    of_new_items = model.vector_rows(model.encoder.encode(features).codes)[1][first_rows]
    of_styles = np.where(styles < len(old.get("style", ())), known + styles, -1)
    return np.concatenate([np.arange(known), of_new_items, of_styles, [-1]])
