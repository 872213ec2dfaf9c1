"""The phrases that set each group apart, and that lift or sink it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Mask
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.phrase_model import PhraseModel, content_words
from aftertaste.text.tokens import tokenize
from aftertaste.validation.false_discoveries import discoveries

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

PHRASES_A_GROUP = 4
_CANDIDATES = 12
_FAINTEST = 1 / 6
_LEAST_REVIEWS = 2
"""One reviewer's turn of phrase says nothing of a group."""


class PhraseTally:
    """Counts, batch by batch, the reviews of each group that hold each phrase."""

    def __init__(self, groups: Grouping, phrase_model: PhraseModel, ratings: Floats) -> None:
        from scipy.sparse import csr_matrix

        self._groups, self._phrase_model = groups, phrase_model
        # One product gives both a count, as its real part, and a sum of centred ratings.
        self._values = 1 + 1j * (ratings - ratings.mean())
        self._membership = groups.membership().tocsc()
        self._counts = csr_matrix((len(groups), len(phrase_model.phrases)), dtype=complex)
        self._texts = np.zeros(len(groups))

    def add(self, rows: slice, has_text: Mask, presence: "csr_matrix") -> None:
        membership = self._membership[:, rows]
        self._counts += membership.multiply(self._values[rows]).tocsr() @ presence
        self._texts += membership @ has_text

    def table(self, names: pl.Series, totals: Floats, texts: int) -> pl.DataFrame:
        """`names` has, for each group, the text whose words are never given as its phrases.

        `totals` says how many of all the `texts` hold each phrase.
        """
        candidates = self._candidates(totals, texts)
        chosen = candidates.filter(np.fromiter(self._choose(candidates, names), bool))
        phrases = pl.Series(self._phrase_model.phrases, dtype=pl.String)
        return chosen.select(
            self._groups.keys.gather(chosen["code"]).alias("group"),
            phrases.gather(chosen["term"]).alias("phrase"),
            *("effect", "reviews", "share", "share_elsewhere"),
        )

    def _candidates(self, totals: Floats, texts: int) -> pl.DataFrame:
        """A group's phrases, by how overrepresented they are times how much they matter."""
        from scipy.special import ndtr

        cells, clear = self._counts.tocoo(), self._phrase_model.clear
        kept = (cells.data.real >= _LEAST_REVIEWS) & clear[cells.col]
        tests = np.count_nonzero(self._texts >= _LEAST_REVIEWS) * np.count_nonzero(clear)
        # A word that lifts elsewhere does not lift a group whose reviews complain with it.
        kept &= cells.data.imag * self._phrase_model.effects[cells.col] > 0
        code, term, reviews = cells.row[kept], cells.col[kept], cells.data.real[kept].astype(int)
        inside, outside = self._texts[code], texts - self._texts[code]
        elsewhere = totals[term] - reviews
        llr = _log_likelihood_ratio(reviews, inside * (elsewhere + 0.5) / (outside + 1))
        effect = self._phrase_model.effects[term]
        frame = pl.DataFrame(
            {"code": code, "term": term, "effect": effect, "reviews": reviews}
            | {"share": reviews / inside, "share_elsewhere": elsewhere / np.maximum(outside, 1)}
            | {"lifts": effect > 0, "weight": np.abs(effect) * np.sqrt(llr)}
        ).filter(discoveries(ndtr(-np.sqrt(2 * llr)), int(tests)))
        # Beside "worst" and "nasty", a faint word of praise is noise.
        frame = frame.filter(pl.col("weight") >= pl.max("weight").over("code") * _FAINTEST)
        ranked = frame.sort(
            "code", "lifts", "weight", "term", descending=[False, True, True, False]
        )
        return ranked.filter(pl.int_range(pl.len()).over("code", "lifts") < _CANDIDATES)

    def _choose(self, candidates: pl.DataFrame, names: pl.Series) -> Iterator[bool]:
        corpus = tokenize(names)
        tokens = corpus.joined()
        words = [content_words(phrase) for phrase in self._phrase_model.phrases]
        rows = candidates.select("code", "lifts", "term").iter_rows()
        for (code, _), run in groupby(rows, key=lambda row: row[:2]):
            own = tokens.ids[tokens.offsets[code] : tokens.offsets[code + 1]].tolist()
            name = {corpus.words[word] for word in own}
            yield from distinct((words[term] for _, _, term in run), PHRASES_A_GROUP, name)


def distinct(phrases: Iterable[frozenset[str]], most: int, taken: set[str]) -> Iterator[bool]:
    """Whether to name each phrase: "great beer" adds nothing after "great"."""
    for words in phrases:
        is_new = most > 0 and taken.isdisjoint(words)
        if is_new:
            most, taken = most - 1, taken | words
        yield is_new


def joined(phrases: pl.DataFrame) -> pl.DataFrame:
    """A row for each group, with its phrases as `lifts` and `sinks`."""
    phrase, effect = pl.col("phrase"), pl.col("effect")
    sides = {"lifts": phrase.filter(effect > 0), "sinks": phrase.filter(effect < 0)}
    lists = {name: side.str.join(", ") for name, side in sides.items()}
    return phrases.group_by("group").agg(**lists).with_columns(pl.col(*sides).replace("", None))


def _log_likelihood_ratio(seen: Any, expected: Floats) -> Floats:
    """The Poisson log-likelihood ratio of a count above its expectation; zero for one below."""
    ratio = np.maximum(seen / expected, 1)
    return np.asarray(np.maximum(expected * (ratio * np.log(ratio) - ratio + 1), 0))
