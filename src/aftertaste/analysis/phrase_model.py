"""What each review's text suggests, judged out of fold, and the phrases that carry the verdict."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import track
from aftertaste.data.schema import Schema
from aftertaste.features.csr import Csr, Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.learners.base import CrossValidation
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.ridge import Ridge
from aftertaste.model.explain import Span
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.validation.splits import assign_folds

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

LEARNED_BYTES = 80_000_000
"""A sample of this much text is learned from. The rest is only scored, which is far cheaper."""
_BATCH_BYTES = 60_000_000
_PHRASES_A_SIDE = 2000
_FILLERS = STOP_WORDS | {"no", "not", "never", "too", "very", "but"}
"""Words that may lead into a phrase, but say nothing alone or at its end."""


@dataclass(frozen=True, eq=False)
class PhraseModel:
    fit: LinearText
    learned: Mask
    held_out: Floats
    """For each learned row, the prediction of the fold that left it out."""
    phrases: list[str]
    """The phrases worth naming."""
    columns: Ints
    effects: Floats
    """The rating points that each phrase adds to a review that has it."""

    @classmethod
    def learn(cls, table: pl.DataFrame, residuals: Floats, seed: int) -> "PhraseModel":
        """`residuals` is each rating less what its item and its reviewer lead one to expect."""
        sizes = _text_sizes(table)
        draws = np.random.default_rng(seed).random(table.height)
        learned = (sizes > 0) & (draws * sizes.sum() < LEARNED_BYTES)
        related = [name for name in ("user", "item", "text") if name in table.columns]
        features = Dataset.of(table.select(related).filter(learned), Schema())
        ratings = table["rating"].to_numpy()[learned]
        folds = assign_folds(features, 5, seed)
        result = Ridge().cross_fit(features, ratings, CrossValidation(folds, every_row=True))
        fit, held_out = result.fitted, result.out_of_fold[Ridge.evidence].prediction
        columns, effects = _telling_terms(fit, fit.encoder.transform(features), residuals[learned])
        return cls(fit, learned, held_out, fit.encoder.vocabulary.terms(columns), columns, effects)

    def read(self, table: pl.DataFrame) -> Iterator[tuple[slice, Floats, "csr_matrix"]]:
        """For each run of rows: what its texts suggest, and which `phrases` each one holds."""
        batch_of_row = np.cumsum(_text_sizes(table) + 32) // _BATCH_BYTES
        starts = np.flatnonzero(np.diff(batch_of_row, prepend=-1)).tolist()
        held_out = np.zeros(table.height)
        held_out[self.learned] = self.held_out
        position = np.full(self.fit.encoder.width, -1, np.int32)
        position[self.columns] = np.arange(len(self.columns))
        batches = list(map(slice, starts, [*starts[1:], table.height]))
        for rows in track(batches, "Reading the texts", len(batches)):
            features = Dataset.of(table.select("text")[rows], Schema())
            matrix = self.fit.encoder.transform(features)
            scored = matrix.times(self.fit.weights[:, None])[:, 0] + self.fit.intercept
            suggested = np.where(self.learned[rows], held_out[rows], scored)
            suggested[~features.notnull("text")] = np.nan
            yield rows, suggested, _presence(matrix, position, len(self.columns))

    def highlight(self, text: str) -> list[Span]:
        row = Dataset.of(pl.DataFrame({"text": [text]}), Schema(), spans=True)
        spans = row.corpus.joined().spans
        assert spans is not None
        contributions = zip(spans.tolist(), self.fit.explain(row).tokens.tolist(), strict=True)
        return [
            Span(text[start:end], start, end, contribution)
            for (start, end), contribution in contributions
        ]


def content_words(phrase: str) -> frozenset[str]:
    return frozenset(phrase.split()) - _FILLERS


def _text_sizes(table: pl.DataFrame) -> Ints:
    return table["text"].str.len_bytes().fill_null(0).to_numpy().astype(np.int64)


def _telling_terms(fit: LinearText, matrix: Matrix, residuals: Floats) -> tuple[Ints, Floats]:
    """The strongest terms that also tell good from bad reviews of the *same* item.

    That test drops a famous item's name, which goes with high ratings but explains none.
    """
    if not fit.encoder.width:
        return np.zeros(0, np.intp), np.zeros(0)
    centred = residuals - residuals.mean()
    lanes = np.zeros((len(matrix), 8), np.float32)
    lanes[:, 0], lanes[:, 1] = 1, centred
    totals, sums = matrix.transposed_times(lanes)[:, :2].T.astype(float)
    reviews = fit.encoder.vocabulary.rows_with
    typical = totals / reviews
    effects = fit.weights * typical
    z = sums / typical / (np.sqrt(reviews) * centred.std() + 1e-12)
    least = np.clip(len(matrix) // 300, 3, 20)
    # A larger file tries more terms, so more would pass by luck.
    least_z = np.clip(np.log10(len(matrix)) - 1, 1.5, 4)
    confirmed = (z * np.sign(effects) >= least_z) & (np.abs(sums / totals) >= np.abs(effects) / 2)
    usable = np.flatnonzero(confirmed & (reviews >= least))
    terms = fit.encoder.vocabulary.terms(usable)
    usable = usable[np.array([_is_readable(term) for term in terms], bool)]
    ranked = usable[np.argsort(-effects[usable], kind="stable")]
    lifting, sinking = ranked[effects[ranked] > 0], ranked[effects[ranked] < 0]
    columns = np.concatenate([lifting[:_PHRASES_A_SIDE], sinking[-_PHRASES_A_SIDE:]])
    return columns, effects[columns]


def _is_readable(term: str) -> bool:
    """Not "8/10", which only restates a rating, nor a scrap such as "but the" or "great and"."""
    words = term.split()
    scraps = re.search(r"\d|(?:^| )[a-z](?: |$)", term)
    return not scraps and words[0] not in STOP_WORDS and words[-1] not in _FILLERS


def _presence(matrix: Matrix, position: Ints, width: int) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    pieces = list(matrix.shards.gather(_chosen_columns, position))
    offsets = np.append(0, np.cumsum(np.concatenate([lengths for lengths, _ in pieces])))
    columns = np.concatenate([columns for _, columns in pieces])
    return csr_matrix((np.ones(len(columns), np.int32), columns, offsets), (len(matrix), width))


def _chosen_columns(rows: Csr, position: Ints) -> tuple[Ints, Ints]:
    positions = position.take(rows.columns)
    kept = np.flatnonzero(positions >= 0)
    return np.diff(np.searchsorted(kept, rows.offsets.astype(np.int64))), positions[kept]
