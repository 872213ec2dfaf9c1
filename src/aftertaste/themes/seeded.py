"""Themes that the user names, grown from their names and seed words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste.text.characters import is_punctuation
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.word_vectors import unit_rows, word_vectors
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.discovery import cluster_words
from aftertaste.themes.scoring import SURE, ThemeScorer
from aftertaste.themes.word_profile import WordProfile

_ROUNDS = 3
_RELATED = 0.15
"""The cosine above which a theme draws a word in."""
_SEED_WEIGHT = 0.6
"""The weight of the seeds, against 1 for the words that they have drawn in."""
_THRESHOLD = 0.17


def grow_themes(profile: WordProfile, named: Mapping[str, Sequence[str]]) -> ThemeScorer:
    """Widen each theme to the file's words, by pseudo-relevance feedback (Rocchio, 1971)."""
    phrases = [[_words(phrase) for phrase in (name, *seeds)] for name, seeds in named.items()]
    seeds = np.array([_direction(profile, [*chain(*own)]) for own in phrases])
    _, found = cluster_words(profile)
    mass, centres = profile.mass[:, None] ** 0.8, seeds
    for _ in range(_ROUNDS):
        cosines = profile.vectors @ np.vstack([centres, _background_clusters(found, centres)]).T
        drawn = np.maximum(cosines - _RELATED, 0) * (cosines == cosines.max(axis=1, keepdims=True))
        grown = (drawn[:, : len(seeds)] * mass).T @ profile.vectors
        centres = unit_rows(_SEED_WEIGHT * seeds + unit_rows(grown))
    background = _background_clusters(found, centres)
    names = [*named, *[None] * len(background)]
    scorer = ThemeScorer.of(profile, names, np.vstack([centres, background]), _THRESHOLD)
    return _with_seeds(scorer, phrases)


def _words(phrase: str) -> list[str]:
    words = ClauseBags.of(pl.Series([phrase])).words
    return [word for word in words if word not in STOP_WORDS and not is_punctuation(word)]


def _direction(profile: WordProfile, words: list[str]) -> Floats:
    """What the words mean in general, and a little of what they mean in this file."""
    here = unit_rows(profile.vectors[[word in words for word in profile.words]].sum(axis=0))
    general = unit_rows(word_vectors(words).sum(axis=0))
    if profile.centre is None or not general.any():
        return here
    return unit_rows(unit_rows(general - profile.centre) + 0.2 * here)


def _background_clusters(found: Floats, centres: Floats) -> Floats:
    """The file's own clusters that lie far from every named theme, and compete with them.

    A lone theme would otherwise spread over unrelated words. Several keep each other in bounds, and
    are meant to share out most of the text, so the more there are, the fewer of these are kept.
    """
    apart = 0.3 - 0.12 * (len(centres) - 1)
    return np.asarray(found[(found @ centres.T).max(axis=1) < apart])


def _with_seeds(scorer: ThemeScorer, phrases: list[list[list[str]]]) -> ThemeScorer:
    """Make a seed a mention wherever it stands, even if the sample lacked it."""
    vocabulary = dict(scorer.vocabulary)
    rows = [
        (vocabulary.setdefault(word, len(vocabulary)), theme, 1.3 * SURE / len(phrase))
        for theme, own in enumerate(phrases)
        for phrase in own
        for word in phrase
    ]
    weights = np.pad(scorer.weights, [(0, len(vocabulary) - len(scorer.vocabulary)), (0, 0)])
    for row, theme, weight in rows:
        weights[row, theme] = max(weights[row, theme], weight)
    return replace(scorer, vocabulary=vocabulary, weights=weights)
