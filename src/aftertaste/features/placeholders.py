"""Stock texts that a site puts where the reviewer wrote nothing. They count as no text."""

from dataclasses import dataclass, field, replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste._core.wording import quoted
from aftertaste.features.dataset import Dataset, Texts
from aftertaste.text.tokens import Corpus, Tokens

_MIN_ROWS = 10
_STANDS_OUT = 5
"""Times as many rows as the file's usual text has."""
_RULES = (
    (10, 0.002, 0.25, np.inf),
    (10, 0.05, 0, np.inf),
    (5, 0.01, 0.5, np.inf),
    (1, 0.05, 0.8, 0.1),
)
"""A text is a placeholder if it meets any of these. Each gives its fewest tokens, its least share
of the texts, and then, as shares of the ratings' variance, the least variance of its own ratings
and the most squared distance of their mean from the file's."""
_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Placeholders(State, tag="placeholders"):
    """Texts that say nothing, known by their hashes alone."""

    digests: Ints = field(default_factory=lambda: np.zeros(0, np.uint64))
    note: str = field(default="", metadata={"saved": False})
    """A sentence on what was found, for the user; empty if nothing was."""

    def rows(self, features: Dataset) -> Mask:
        """The rows whose text is one of these."""
        if not len(self.digests) or features.texts is None:
            return np.zeros(len(features), bool)
        return self._rows_of(features.corpus)

    def blanked(self, features: Dataset) -> Dataset:
        """The same rows, with no text in place of each of these."""
        if features.texts is None or not self.rows(features).any():
            return features
        rows = self._rows_of(features.texts.corpus)
        return replace(features, texts=_BlankedTexts(features.texts, rows, self))

    @classmethod
    def blanked_in(cls, features: Dataset) -> "Placeholders":
        """Those that `blanked` took out of these rows."""
        return features.texts.placeholders if isinstance(features.texts, _BlankedTexts) else cls()

    def _rows_of(self, corpus: Corpus) -> Mask:
        return np.isin(corpus.digests, self.digests) & (corpus.lengths > 0)


class _BlankedTexts(Texts):
    def __init__(self, texts: Texts, rows: Mask, placeholders: Placeholders) -> None:
        vars(self).update(vars(texts), _derived={})
        self.placeholders, corpus = placeholders, texts.corpus
        if len(texts.series):
            self.series = texts.series.clone().scatter(np.flatnonzero(rows), None)
        self.corpus = replace(corpus, shards=corpus.shards.map(_emptied, corpus.colocate(rows)))


def find_placeholders(features: Dataset, ratings: Floats) -> Placeholders:
    """Find a site's stock texts, in any language, from how they recur.

    Many people do write "Great!", but they agree on the rating, and nobody writes another's whole
    sentence. So the shorter a repeated text is, the commoner it must be, and the more its ratings
    must look like everyone's.

    Parameters
    ----------
    features : Dataset
    ratings : array of float
        One for each row, NaN where there is none.

    Returns
    -------
    Placeholders
    """
    if not features.any_present("text"):
        return Placeholders()
    corpus, has_text = features.corpus, features.notnull("text")
    digests, counts = np.unique(corpus.digests[has_text], return_counts=True)
    usual = np.median(counts) if len(counts) > 2 else 1
    fewest = max(_MIN_ROWS, _STANDS_OUT * usual, min(rule[1] for rule in _RULES) * counts.sum())
    found = []
    for digest in digests[counts >= fewest]:
        rows = np.flatnonzero(has_text & (corpus.digests == digest))
        if _says_nothing(features, ratings, rows, len(rows) / counts.sum()):
            found.append(rows)
    if not found:
        return Placeholders()
    found.sort(key=len, reverse=True)
    examples = quoted([_text_of(features, rows[0]) for rows in found[:_EXAMPLES]])
    note = (
        f"{sum(map(len, found)):,} rows repeat a stock text ({examples}), "
        "and count as having no text."
    )
    return Placeholders(corpus.digests[[rows[0] for rows in found]], note)


def _says_nothing(features: Dataset, ratings: Floats, rows: Ints, share: float) -> bool:
    items = features.labels("item").codes[rows]
    if items.min() == items.max() >= 0 and len(features.labels("item").names) > 1:
        return False  # One item's description, or one review of it many times over.
    own, spread, shift = ratings[rows][~np.isnan(ratings[rows])], 0.0, np.inf
    if len(own) >= _MIN_ROWS and (variance := np.nanvar(ratings)):
        spread, shift = own.var() / variance, (own.mean() - np.nanmean(ratings)) ** 2 / variance
    length = features.corpus.lengths[rows].min()
    return any(
        length >= tokens and share >= least_share and spread >= least_spread and shift <= most_shift
        for tokens, least_share, least_spread, most_shift in _RULES
    )


def _text_of(features: Dataset, row: int) -> str:
    one = features.take(np.arange(len(features)) == row)
    if one.texts and len(one.texts.series):
        return one.text_list()[0]
    return " ".join(one.corpus.words[word] for word in one.corpus.joined().ids)


def _emptied(tokens: Tokens, rows: Mask) -> Tokens:
    """Digests stay, so that a row's fingerprint is the same whether or not it was emptied."""
    lengths = np.diff(tokens.offsets)
    offsets = np.concatenate([[0], np.cumsum(lengths * ~rows)])
    return tokens.keep(np.repeat(~rows, lengths), offsets)
