"""Each item's profile: the share of its reviewers who use each descriptor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import task
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr
from aftertaste.features.dataset import Dataset
from aftertaste.features.item_facts import ItemFacts
from aftertaste.recommend.flavour.descriptors import FLAVOURS, Descriptors, base_form
from aftertaste.recommend.flavour.tallying import DescriptorCounts, count_mentions, rows_to_read
from aftertaste.validation.false_discoveries import discoveries

FEW_REVIEWS = 10
MIN_LIFT = 1.5
"""How many times its usual share a descriptor needs before an item is known for it."""
_PRIOR_REVIEWS = 5.0
"""An item's shares start as if so many reviewers had spoken as they do of its style."""
_STYLE_PRIOR_REVIEWS = 20.0
_MIN_PEOPLE = 3
"""No praise or fault, and nothing in a model without histories, rests on fewer reviewers."""
_MIN_OPINION_Z = 2.6


@dataclass(frozen=True, eq=False)
class Tally(State, tag="descriptor_tally"):
    """Items by descriptors, as compressed rows: how many reviewers said so."""

    starts: Ints
    descriptors: Ints
    counts: Ints

    def __post_init__(self) -> None:
        self.require(self.starts[0] == 0 and (np.diff(self.starts) >= 0).all(), "rising starts")
        self.require(
            self.descriptors.shape == self.counts.shape == (self.starts[-1],), "whole rows"
        )

    @classmethod
    def of(cls, items: Ints, descriptors: Ints, counts: Ints, kept: Mask, size: int) -> "Tally":
        starts = items[kept].searchsorted(np.arange(size + 1, dtype=items.dtype))
        return cls(starts, descriptors[kept].astype(np.uint16), counts[kept].astype(np.uint8))

    @cached_property
    def items(self) -> Ints:
        """Each entry's."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def row(self, item: int) -> tuple[Ints, Ints]:
        own = slice(self.starts[item], self.starts[item + 1])
        return self.descriptors[own], self.counts[own]


@dataclass(frozen=True, eq=False)
class FlavourProfiles(State, tag="flavour_profiles"):
    """What reviewers say of each item of a catalog.

    An item's share for a descriptor is (c + k s) / (n + k): c of its n reviewers use the word, s is
    the share in its style, and k is 5. A word under negation does not count.

    Attributes
    ----------
    words : list of str
        The descriptors.
    is_flavour : array of bool
        Those that a profile shows: words of flavour, or all where the items are not tasted.
    usual : array of float
        Each descriptor's share of all reviews.
    reviews : array of int
        How many of each item's reviews were read.
    styles : array of int
        Each item's style, or -1.
    mentions, praise, faults : Tally
        The last two keep only what stands out.
    """

    words: list[str]
    is_flavour: Mask
    usual: Floats
    reviews: Ints
    styles: Ints
    mentions: Tally
    praise: Tally
    faults: Tally

    def __post_init__(self) -> None:
        size = len(self.words)
        self.require(self.is_flavour.shape == self.usual.shape == (size,), "a share for each word")
        self.require(self.styles.shape == self.reviews.shape, "a style for each item")
        self.require(((self.styles >= -1) & (self.styles < len(self.styles))).all(), "its styles")
        for tally in (self.mentions, self.praise, self.faults):
            self.require(len(tally.starts) == len(self.reviews) + 1, "a row for each item")
            self.require(((tally.descriptors >= 0) & (tally.descriptors < size)).all(), "its words")

    @classmethod
    def fit(cls, features: Dataset) -> "FlavourProfiles | None":
        """Read the reviews' tokens. None if they describe no item."""
        if not features.any_present("text"):
            return None
        with task("Reading flavours"):
            facts, corpus = ItemFacts.of(features), features.corpus
            items = facts.index.encode(features.labels("item"))
            chosen = rows_to_read(features, items)
            reviews = np.bincount(items[chosen], minlength=len(facts.index))
            items = np.where(chosen, items, -1)
            if chosen.mean() < 0.8:
                corpus, items = corpus.take(chosen), items[chosen]
            descriptors = Descriptors.of(corpus)
            found = count_mentions(corpus, items, descriptors)
            if not len(found.items):
                return None
            words = descriptors.labels
            is_flavour = np.array([base_form(word) in FLAVOURS for word in words])
            # One use of an ordinary word among many reviews says nothing, yet fills the file.
            kept = (found.counts > 1) | is_flavour[found.descriptors]
            kept |= (reviews < FEW_REVIEWS)[found.items]
            usual = found.totals(found.counts, len(words)) / reviews.sum()
            return cls(
                words,
                is_flavour | (not descriptors.is_tasting),
                np.maximum(usual, 1e-6).astype(np.float32),
                reviews.astype(np.uint8),
                facts.labels("style").learned[1],
                Tally.of(found.items, found.descriptors, found.counts, kept, len(reviews)),
                agreed_opinions(found, found.praise, found.faults, reviews),
                agreed_opinions(found, found.faults, found.praise, reviews),
            )

    def without_users(self) -> "FlavourProfiles | None":
        """Only what several people said of an item, and only the words that remain."""
        is_kept = np.zeros(len(self.words), bool)
        is_kept[self.mentions.descriptors[self.mentions.counts >= _MIN_PEOPLE]] = True
        if not is_kept.any():
            return None
        numbers, size = np.cumsum(is_kept) - 1, len(self.reviews)
        mentions, praise, faults = (
            Tally.of(t.items, numbers[t.descriptors], t.counts, t.counts >= _MIN_PEOPLE, size)
            for t in (self.mentions, self.praise, self.faults)
        )
        return replace(
            self,
            words=[word for word, kept in zip(self.words, is_kept, strict=True) if kept],
            is_flavour=self.is_flavour[is_kept],
            usual=self.usual[is_kept],
            reviews=self.reviews * (np.diff(mentions.starts) > 0),
            mentions=mentions,
            praise=praise,
            faults=faults,
        )

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of each descriptor, by its base form."""
        return {base_form(word): at for at, word in enumerate(self.words)}

    def commonest(self, n: int) -> list[str]:
        """The flavours that the most reviews mention."""
        (flavours,) = np.nonzero(self.is_flavour)
        return [self.words[at] for at in flavours[np.argsort(-self.usual[flavours])[:n]]]

    def counts(self, items: Ints) -> Floats:
        """Shape (items, descriptors): how many reviewers use each."""
        counts = np.zeros((len(items), len(self.words)), np.float32)
        for row, item in zip(counts, items.tolist(), strict=True):
            descriptors, own = self.mentions.row(item)
            row[descriptors] = own
        return counts

    def shares(self, items: Ints) -> Floats:
        """Shape (items, descriptors)."""
        priors = _PRIOR_REVIEWS * self._style_shares[:, self.styles[items]].T
        return np.asarray((self.counts(items) + priors) * self._weights[items, None])

    def column(self, descriptor: int) -> tuple[Floats, Ints]:
        """Every item's share for one descriptor, and the items whose reviewers use it."""
        by_descriptor = self._by_descriptor
        own = slice(*by_descriptor.offsets[descriptor : descriptor + 2])
        shares = (_PRIOR_REVIEWS * self._style_shares[descriptor]).take(self._style_codes)
        items = by_descriptor.columns[own].astype(np.intp)
        shares[items] += by_descriptor.values[own]
        shares *= self._weights
        return shares, items

    def distinctive(self, item: int, n: int) -> tuple[Ints, Mask]:
        """The flavours that set an item apart, strongest first, and which of them are clear.

        A flavour is clear if a binomial test against its usual share says so, with false
        discoveries held to 5% (Benjamini and Hochberg, 1995). With few reviews, the others stay.
        """
        from scipy.special import bdtrc

        one, reviews = np.array([item]), int(self.reviews[item])
        (counts,), (shares,) = self.counts(one), self.shares(one)
        chances = np.where(self.is_flavour, bdtrc(counts.astype(int) - 1, reviews, self.usual), 1)
        is_clear = discoveries(chances, int(self.is_flavour.sum()))
        strengths = self.strengths(shares) * (is_clear | (reviews < FEW_REVIEWS))
        best = np.argsort(-strengths, kind="stable")[: min(n, np.count_nonzero(strengths))]
        return best, is_clear[best]

    def strengths(self, shares: Floats) -> Floats:
        """Each flavour's term of the divergence from the usual shares; 0 if it is hardly above."""
        lifts = np.maximum(shares / self.usual, 1)
        return np.asarray(shares * np.log(lifts) * (self.is_flavour & (lifts >= MIN_LIFT)))

    def shared(self, first: int, second: int, n: int = 3) -> list[str]:
        """The flavours that two items are both known for, strongest first.

        Parameters
        ----------
        first, second
            Indices in the catalog. A negative one, which it lacks, shares nothing.
        n
            The most to return.

        Returns
        -------
        list of str
            Each is used by at least two reviewers of either item, or by its only one.
        """
        if min(first, second) < 0:
            return []
        both = np.array([first, second])
        is_attested = self.counts(both) >= np.clip(self.reviews[both, None], 1, 2)
        strengths = (self.strengths(self.shares(both)) * is_attested).min(axis=0)
        return [self.words[at] for at in np.argsort(-strengths)[:n] if strengths[at]]

    @cached_property
    def _weights(self) -> Floats:
        return np.asarray(1 / (self.reviews + _PRIOR_REVIEWS), np.float32)

    @cached_property
    def _style_codes(self) -> Ints:
        """With items of no style in the last column of `_style_shares`."""
        return np.where(self.styles < 0, self.styles.max() + 1, self.styles).astype(np.intp)

    @cached_property
    def _style_shares(self) -> Floats:
        """Shape (descriptors, styles + 1)."""
        tally, width = self.mentions, int(self.styles.max()) + 2
        cells = tally.descriptors.astype(np.intp) * width + self._style_codes[tally.items]
        counts = np.bincount(cells, tally.counts, len(self.words) * width).reshape(-1, width)
        reviews = np.bincount(self._style_codes, self.reviews, width)
        counts[:, -1] = reviews[-1] = 0
        priors = _STYLE_PRIOR_REVIEWS * self.usual[:, None]
        return np.asarray((counts + priors) / (reviews + _STYLE_PRIOR_REVIEWS), np.float32)

    @cached_property
    def _by_descriptor(self) -> Csr:
        tally = self.mentions
        return Csr.of(tally.starts, tally.descriptors, tally.counts).transposed(len(self.words))


def agreed_opinions(found: DescriptorCounts, counts: Ints, opposed: Ints, reviews: Ints) -> Tally:
    """What several reviewers of an item agree on, and more of them than for other items."""
    rates = found.totals(counts) / max(reviews.sum(), 1)
    (entries,) = np.nonzero((counts >= _MIN_PEOPLE) & (counts // 2 >= opposed))
    items, descriptors, counts = found.items[entries], found.descriptors[entries], counts[entries]
    expected = reviews[items] * rates[descriptors]
    # The square root evens out the variance of a Poisson count.
    stands_out = 2 * (np.sqrt(counts.astype(float)) - np.sqrt(expected)) >= _MIN_OPINION_Z
    return Tally.of(items, descriptors, counts, stands_out, len(reviews))
