"""Adding new reviews to the items' flavour profiles."""

import numpy as np

from aftertaste._core.arrays import Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import padded
from aftertaste.recommend.catalog import Catalog
from aftertaste.recommend.flavour.descriptors import (
    FLAVOURS,
    MAX_DESCRIPTORS,
    Descriptors,
    base_form,
)
from aftertaste.recommend.flavour.profiles import FlavourProfiles, Tally, agreed_opinions
from aftertaste.recommend.flavour.tallying import (
    MAX_REVIEWS_AN_ITEM,
    DescriptorCounts,
    count_mentions,
    rows_to_read,
)
from aftertaste.text.tokens import Corpus


def updated_profiles(
    old: FlavourProfiles, features: Dataset, catalog: Catalog, repeated: Mask
) -> FlavourProfiles:
    """Profiles for the grown `catalog`. Whoever `repeated` a review of an item counts once."""
    items = np.where(repeated, -1, catalog.facts.index.encode(features.labels("item")))
    before = padded(old.reviews, len(catalog)).astype(np.intp)
    items = _within(
        MAX_REVIEWS_AN_ITEM - before, np.where(rows_to_read(features, items), items, -1)
    )
    added = np.bincount(items[items >= 0], minlength=len(catalog))
    descriptors, reviews = _descriptors(old, features.corpus), before + added
    words = descriptors.labels
    found = count_mentions(features.corpus, items, descriptors)
    uses = padded(old.usual, len(words)) * before.sum()
    uses = uses + found.totals(found.counts, len(words))
    is_flavour = [base_form(w) in FLAVOURS or not descriptors.is_tasting for w in words]

    def opinions(tally: Tally, counts: Ints, opposed: Ints) -> Tally:
        # Only what stood out was kept, so anything new must stand out in most of an item's reviews.
        fresh = agreed_opinions(found, counts, opposed, added)
        is_fresh = np.isin(_keys(found), _keys(fresh)) & (added >= before)[found.items]
        kept = is_fresh | np.isin(_keys(found), _keys(tally))
        return _added(tally, found, counts * kept, len(catalog))

    return FlavourProfiles(
        words,
        np.array(is_flavour),
        np.maximum(uses / reviews.sum(), 1e-6).astype(np.float32),
        reviews.astype(np.uint8),
        catalog.facts.labels("style").learned[1],
        _added(old.mentions, found, found.counts, len(catalog)),
        opinions(old.praise, found.praise, found.faults),
        opinions(old.faults, found.faults, found.praise),
    )


def _within(room: Ints, items: Ints) -> Ints:
    """`items`, with -1 for the rows past each item's `room`."""
    order, ranks = np.argsort(items, kind="stable"), np.empty(len(items), np.intp)
    ranks[order] = np.arange(len(items)) - np.searchsorted(items[order], items[order])
    return np.where(ranks < room[items], items, -1)


def _descriptors(old: FlavourProfiles, corpus: Corpus) -> Descriptors:
    """The old ones in their places, then new flavours, and other new words while there is room."""
    words, positions = list(old.words), dict(old.positions)
    for word in Descriptors.of(corpus).labels:
        base = base_form(word)
        if base not in positions and (base in FLAVOURS or len(words) < MAX_DESCRIPTORS):
            positions[base] = len(words)
            words.append(word)
    of_words = np.array([positions.get(base_form(word), -1) for word in corpus.words], np.int16)
    # Where nothing is tasted, every descriptor counts as a flavour.
    is_tasting = not old.is_flavour.all() or old.positions.keys() <= FLAVOURS
    return Descriptors(words, of_words, is_tasting)


def _keys(entries: Tally | DescriptorCounts) -> Ints:
    return entries.items.astype(np.int64) << 16 | entries.descriptors


def _added(tally: Tally, found: DescriptorCounts, counts: Ints, size: int) -> Tally:
    keys, places = np.unique(np.append(_keys(tally), _keys(found)), return_inverse=True)
    sums = np.bincount(places, np.append(tally.counts, counts), len(keys))
    return Tally.of(keys >> 16, keys & 0xFFFF, sums, sums > 0, size)
