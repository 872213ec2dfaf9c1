"""Which words belong to which aspect, before any clause is tagged.

There are three sources: the aspect's name, words of like meaning, and words around which a
review's praise and blame follow that aspect's rating more than the others'.
"""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste.features.ids import Index
from aftertaste.learners.aspects.clause_terms import ClauseTerms, padded
from aftertaste.text.characters import is_punctuation
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.tokens import tokenize
from aftertaste.text.word_vectors import unit_rows, word_vectors

_FILLERS = STOP_WORDS | {"rating", "ratings", "score", "stars", "review"}
_VERDICTS = ["overall", "recommend", "recommended", "again"]
_NAME_PRIOR, _VERDICT_PRIOR = 5.0, 1.5
_HINT_PRIOR = 1.0
_SHORTEST_STEM = 5
_LONGEST_ENDING = 3
_MEANING_PRIOR, _MIN_COSINE, _CLEAR_COSINE = 10.0, 0.38, 0.22
"""Log odds for each unit of cosine above the least, in full at this lead over the next aspect."""
_NAMED_PRIOR, _UNNAMED_PRIOR, _MAX_RATING_PRIOR = 0.08, 0.6, 3.0
"""Log odds for each unit of a z-score, where reviews do and do not use the aspect's name."""
_MIN_Z, _LIKELY_Z, _SURE_Z = 2.5, 3.0, 4.5
_FULL_ROWS = 6000
"""More rows than this make a z-score surer, but its prior no stronger."""
_NAMED_SHARE = 0.05
_MAX_SENTIMENT = 2.5
_COMMON_SHARE, _NEAR_BEST = 0.008, 0.75
_PRIOR_USES, _VALENCE_WEIGHT = 100, 0.05


def name_words(names: list[str]) -> list[list[str]]:
    """The words that tell each name from the others: "aroma" of "review/aroma"."""
    spelled = pl.Series(names).str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    each = [tokenize(pl.Series([name])).words for name in spelled]
    shared = set.intersection(*map(set, each)) if len(each) > 1 else set()
    skipped = _FILLERS | shared
    return [
        [word for word in own if not (word in skipped or word.isdigit() or is_punctuation(word))]
        for own in each
    ]


def name_priors(words: list[str], names: list[list[str]]) -> Floats:
    """Shape (words, aspects): log odds for each name's forms, and for words of like meaning."""
    meanings = unit_rows(np.array([word_vectors(name).sum(axis=0) for name in names]))
    cosines = np.einsum("wd,ad->wa", word_vectors(words), meanings)
    clarity = (_leads(cosines) / _CLEAR_COSINE).clip(max=1)
    priors = _MEANING_PRIOR * (cosines - _MIN_COSINE).clip(min=0) * clarity
    spelled = pl.Series(words, dtype=pl.String)
    for aspect, name in enumerate(names):
        for word in name:
            forms = spelled.is_in([word, word + "s", word.removesuffix("s")])
            if len(word) >= _SHORTEST_STEM:
                short = spelled.str.len_chars() <= len(word) + _LONGEST_ENDING
                forms |= short & spelled.str.starts_with(word[: max(len(word) - 1, _SHORTEST_STEM)])
            own = priors[:, aspect]
            np.maximum(own, _NAME_PRIOR / len(name) ** 0.5 * forms.to_numpy(), out=own)
    return np.asarray(priors)


def verdict_priors(words: list[str], seeds: Floats) -> Floats:
    """Log odds that each word belongs to no aspect, but to a verdict on the whole."""
    return np.asarray(
        _VERDICT_PRIOR * (Index(_VERDICTS).find(words) >= 0) * (seeds.max(axis=1) < _NAME_PRIOR / 2)
    )


def rating_agreement(reviews: ClauseTerms, scores: Floats, valences: Floats) -> Floats:
    """Shape (clauses, aspects): how well each clause's sentiment fits each aspect's rating.

    It is the product of how much warmer the clause is than its review, and how much higher the
    review rates the aspect than its other aspects.

    Parameters
    ----------
    reviews
        Training reviews.
    scores
        Shape (reviews, aspects), in standard deviations, with none missing.
    valences
        Each word's sentiment in general English.
    """
    words, rows, level = reviews.words, reviews.clauses.rows, scores.mean(axis=1)
    contrasts = scores - np.outer(level, level @ scores / (level @ level + 1e-9))
    contrasts /= contrasts.std(axis=0).clip(min=1e-3)
    uses = np.bincount(words.columns, minlength=len(valences))
    sums = np.bincount(words.columns, level[rows].repeat(words.lengths()), len(valences))
    prior = _VALENCE_WEIGHT * valences
    sentiments = prior + (sums + _PRIOR_USES * prior) / (uses + _PRIOR_USES)
    sentiment = reviews.matrix(len(uses)).times(sentiments[:, None])
    sentiment = ((sentiment - sentiment.mean()) / (sentiment.std() or 1)).clip(
        -_MAX_SENTIMENT, _MAX_SENTIMENT
    )
    sentiment -= (reviews.sum_by_review(sentiment) / (np.diff(reviews.bounds)[:, None] + 3))[rows]
    return np.asarray(contrasts[rows] * sentiment)


def seed_priors(reviews: ClauseTerms, agreement: Floats, named: Floats) -> Floats:
    """The `name_priors`, plus log odds for words whose clauses have a high `rating_agreement`.

    So "head" comes to stand for a beer's look, though it is neither praise nor blame. An aspect
    whose name no word resembles, and which has no word beyond chance, gets no seeds.
    """
    matrix, products = reviews.matrix(len(named)), padded(agreement)
    z = matrix.transposed_times(products) / np.sqrt(matrix.transposed_times(products**2) + 5)
    z = z[:, : named.shape[1]]
    uses = np.bincount(reviews.words.columns, minlength=len(named))
    rows, best = len(reviews.bounds) - 1, z.max(axis=0)
    is_named = uses @ (named >= _NAME_PRIOR / 2) >= _NAMED_SHARE * rows
    # Once one aspect is surely found by its ratings alone, a fainter sign will do for the others.
    is_found = best > (_LIKELY_Z if any(best[~is_named] > _SURE_Z) else _SURE_Z)
    is_found |= uses @ (named >= _HINT_PRIOR) > 0
    strength = np.where(is_named, _NAMED_PRIOR, _UNNAMED_PRIOR)
    z *= min(_FULL_ROWS / rows, 1) ** 0.5
    priors = (strength * np.minimum(z - _MIN_Z, 2 * _leads(z))).clip(0, _MAX_RATING_PRIOR)
    # Words such as "the" reach high scores on tiny effects.
    priors *= (uses < _COMMON_SHARE * uses.sum())[:, None] | (z >= _NEAR_BEST * z.max(axis=0))
    return np.asarray((named + priors) * is_found)


def _leads(values: Floats) -> Floats:
    """By how much each row's largest value beats the next, and zero. The others get zero."""
    ranked = np.sort(np.column_stack([values, np.zeros(len(values))]), axis=1)
    return np.where(values == ranked[:, -1:], ranked[:, -1:] - ranked[:, -2:-1], 0)
