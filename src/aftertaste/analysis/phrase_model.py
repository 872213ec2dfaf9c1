"""What each review's text suggests, judged out of fold, and the phrases that carry the verdict."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import track
from aftertaste.analysis.inference import critical_value
from aftertaste.analysis.scope import Scope
from aftertaste.data.schema import Schema
from aftertaste.features.csr import Csr, Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextVectorizer
from aftertaste.learners.solvers.conjugate_gradient import RidgeSolver
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.ridge import PENALTIES, Ridge, choose_penalty
from aftertaste.model.explain import Span
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.validation.splits import assign_folds

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

LEARNED_BYTES = 30_000_000
"""A sample of this much text is learned from. The rest is only scored, which is far cheaper."""
_BATCH_BYTES, _MOST_BATCHES = 16_000_000, 16
_PHRASES_A_SIDE = 2000
_LEAST_CLEAR = 10
_LARGE, _LARGE_PENALTY = 20_000, 1.0
"""The search for a penalty takes longer than the fit, so from this many texts it is spared."""
_FILLERS = STOP_WORDS | {"no", "not", "never", "too", "very", "but"}
"""Words that may lead into a phrase, but say nothing alone or at its end."""


@dataclass(frozen=True, eq=False)
class PhraseModel:
    fits: list[LinearText]
    """One that left out each fold, and last one that left out nothing."""
    folds: Ints
    """Each row's fold, or -1 if it was not learned from."""
    held_out: Floats
    """For each learned row, the prediction of the fold that left it out."""
    phrases: list[str]
    """The phrases worth naming."""
    columns: Ints
    effects: Floats
    """The rating points that each phrase adds to a review that has it."""
    clear: Mask
    """The phrases that many reviews bear out, allowing for all that were tried."""

    @classmethod
    def learn(cls, rated: Scope, residuals: Floats, seed: int) -> "PhraseModel":
        """`residuals` is each rating less what its item and its reviewer lead one to expect."""
        table, sizes = rated.table, _text_sizes(rated.table)
        draws = np.random.default_rng(seed).random(table.height)
        learned = (sizes > 0) & (draws * sizes.sum() < LEARNED_BYTES)
        features = rated.features.take(learned)
        ratings = table["rating"].to_numpy()[learned]
        folds = assign_folds(features, 5, seed)
        encoder, matrix = TextVectorizer.fit(features, Ridge())
        fits, held_out = _fit_folds(encoder, matrix, ratings, folds)
        columns, effects, clear = _telling_terms(fits[-1], matrix, residuals[learned])
        every_fold = np.full(table.height, -1, np.int8)
        every_fold[learned] = folds
        phrases = encoder.vocabulary.terms(columns)
        return cls(fits, every_fold, held_out, phrases, columns, effects, clear)

    @property
    def fit(self) -> LinearText:
        return self.fits[-1]

    @cached_property
    def learned(self) -> Mask:
        return self.folds >= 0

    def read(self, rated: Scope) -> Iterator[tuple[slice, Floats, "csr_matrix"]]:
        """For each run of rows: what its texts suggest, and which `phrases` each one holds."""
        table = rated.table
        ends = np.cumsum(_text_sizes(table) + 32)
        batch_of_row = ends // max(_BATCH_BYTES, ends[-1] // _MOST_BATCHES + 1)
        starts = np.flatnonzero(np.diff(batch_of_row, prepend=-1)).tolist()
        held_out = np.zeros(table.height)
        held_out[self.learned] = self.held_out
        position = np.full(self.fit.encoder.width, -1, np.int32)
        position[self.columns] = np.arange(len(self.columns))
        batches = list(map(slice, starts, [*starts[1:], table.height]))
        for rows in track(batches, "Reading the texts", len(batches)):
            features = rated.features.take(batch_of_row == batch_of_row[rows.start])
            matrix = self.fit.encoder.transform(features)
            scored = matrix.times(self.fit.weights[:, None])[:, 0] + self.fit.intercept
            suggested = np.where(self.learned[rows], held_out[rows], scored)
            suggested[~features.notnull("text")] = np.nan
            yield rows, suggested, _presence(matrix, position, len(self.columns))

    def highlight(self, text: str, position: int) -> list[Span]:
        """By the fit that scored the row at `position`, so that the words add up to its score."""
        row = Dataset.of(pl.DataFrame({"text": [text]}), Schema(), spans=True)
        spans = row.corpus.joined().spans
        assert spans is not None
        tokens = self.fits[self.folds[position]].explain(row).tokens
        contributions = zip(spans.tolist(), tokens.tolist(), strict=True)
        return [
            Span(text[start:end], start, end, contribution)
            for (start, end), contribution in contributions
        ]


def content_words(phrase: str) -> frozenset[str]:
    return frozenset(phrase.split()) - _FILLERS


def _text_sizes(table: pl.DataFrame) -> Ints:
    return table["text"].str.len_bytes().fill_null(0).to_numpy().astype(np.int64)


def _fit_folds(
    encoder: TextVectorizer, matrix: Matrix, ratings: Floats, folds: Ints
) -> tuple[list[LinearText], Floats]:
    """Each fold's fit, then that of all rows; and the out-of-fold predictions."""
    penalty, tolerance = _LARGE_PENALTY, 2e-2
    if len(matrix) < _LARGE:
        penalty, tolerance = choose_penalty(matrix, ratings, folds, PENALTIES)[0], 1e-3
    solver = RidgeSolver(matrix, ratings, penalty, folds)
    held_out = solver.target_means[folds]
    for step in track(solver.steps(tolerance, precondition=True), "Weighing words"):
        held_out += step.length[folds] * step.held_out
    lanes, intercepts = [*range(folds.max() + 1), -1], solver.intercepts.tolist()
    return [
        LinearText(encoder, solver.weights[:, n].copy(), intercepts[n]) for n in lanes
    ], held_out


def _telling_terms(fit: LinearText, matrix: Matrix, residuals: Floats) -> tuple[Ints, Floats, Mask]:
    """The strongest terms that also tell good from bad reviews of the *same* item.

    That test drops a famous item's name, which goes with high ratings but explains none.
    """
    if not fit.encoder.width:
        return np.zeros(0, np.intp), np.zeros(0), np.zeros(0, bool)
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
    common = reviews >= np.clip(len(matrix) // 500, _LEAST_CLEAR, 10 * _LEAST_CLEAR)
    clear = common & (np.abs(z) > critical_value(int(common.sum())))
    return columns, effects[columns], clear[columns]


def _is_readable(term: str) -> bool:
    """Not "8/10", which only restates a rating, nor a scrap such as "de" or "great and"."""
    words = term.split()
    scraps = re.search(r"\d|(?:^| )[a-z](?: |$)|^(?!ok)[a-z]{2}$|n't$", term)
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
