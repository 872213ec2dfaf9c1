"""Which of the items that a person liked does most to put each item on their list."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings, UserEmbedding
from aftertaste.recommend.ranker import RankBy, UserProfile
from aftertaste.recommend.recommender import Recommender

_MIN_SHARE = 0.1
"""Of an item's score. In a long history, twice an even share is enough."""
_MIN_LIFT = 0.005
"""Of a prediction, as a share of the scale."""
_MAX_TERMS = 200_000


class Listed(NamedTuple):
    """One person's list."""

    profile: UserProfile
    indices: Ints
    """In the catalog; negative for an item that it lacks."""
    embeddings: ItemEmbeddings


def drivers(recommender: Recommender, lists: Sequence[Listed], order: RankBy) -> list[Ints]:
    """For each item, a position in the person's history, or -1 if no liked item counts for much."""
    found = [np.full(len(each.indices), -1) for each in lists]
    liked = [np.flatnonzero(_is_liked(recommender, each.profile.ratings)) for each in lists]
    wanted = [at for at, own in enumerate(liked) if len(own)]
    for pieces in _batches(lists, wanted, recommender.signals.batch_size):
        batch = [_part(lists[at], rows) for at, rows in pieces]
        for (at, rows), terms in zip(pieces, _weights(recommender, batch, order), strict=True):
            terms = terms[:, liked[at]]
            found[at][rows] = np.where(terms.max(axis=1) >= 1, liked[at][terms.argmax(axis=1)], -1)
    return found


def _batches(
    lists: Sequence[Listed], wanted: list[int], size: int
) -> Iterator[list[tuple[int, slice]]]:
    """Whole lists or parts of long ones, with a bounded number of terms in each batch."""
    batch: list[tuple[int, slice]] = []
    terms = 0
    for at in wanted:
        tried, length = len(lists[at].profile.tried), len(lists[at].indices)
        step = max(_MAX_TERMS // tried, 1)
        for start in range(0, length, step):
            batch.append((at, slice(start, start + step)))
            terms += tried * length
            if terms >= _MAX_TERMS or len(batch) == size:
                yield batch
                batch, terms = [], 0
    if batch:
        yield batch


def _part(whole: Listed, rows: slice) -> Listed:
    if rows.start == 0 and rows.stop >= len(whole.indices):
        return whole
    kept = np.arange(len(whole.indices))[rows]
    return Listed(whole.profile, whole.indices[kept], whole.embeddings.take(kept))


def _weights(recommender: Recommender, batch: list[Listed], order: RankBy) -> list[Floats]:
    """For each list, shape (items, tried): each term over the least that is worth naming."""
    if recommender.baseline:
        shares = [recommender.ranker.contributions(each.profile, each.indices) for each in batch]
    elif order == "pick" or (scale := recommender.catalog.schema.scale) is None:
        shares = _shares(recommender, batch)
    else:
        least = _MIN_LIFT * (scale.high - scale.low) or np.inf
        return [_lifts(recommender, each.profile, each.embeddings) / least for each in batch]
    return [own / _least_share(own) for own in shares]


def _least_share(shares: Floats) -> Floats:
    """A tried item that adds less to an item than the others do on average is not its reason."""
    least = min(_MIN_SHARE, 2 / shares.shape[1])
    return np.asarray(np.maximum(least, shares.mean(axis=1, keepdims=True)))


def _shares(recommender: Recommender, batch: list[Listed]) -> list[Floats]:
    """`Recommender.contributions` for many people at once."""
    candidates = np.full((len(batch), max(len(each.indices) for each in batch)), -1)
    places = []
    for row, each in zip(candidates, batch, strict=True):
        # A menu may name an item twice.
        distinct = {index: at for at, index in enumerate(dict.fromkeys(each.indices.tolist()))}
        row[: len(distinct)] = list(distinct)
        places.append([distinct[index] for index in each.indices.tolist()])
    histories = [each.profile.history for each in batch]
    terms, features = recommender.signals.by_entry(histories, candidates)
    weights = recommender.mixture.weights(features)
    weights = weights * (candidates >= 0) / (weights * features.signals).sum(axis=0)
    lengths = [len(each.items) for each in histories]
    shares = np.einsum("sec,sec->ec", terms, weights.repeat(lengths, axis=1))
    by_user = np.split(shares, np.cumsum(lengths)[:-1])
    return [own[:, columns].T for own, columns in zip(by_user, places, strict=True)]


def _is_liked(recommender: Recommender, ratings: Floats) -> Mask:
    """At least the crowd's median and the person's own mean, and in the scale's upper half."""
    liked, scale = recommender.als.liked(ratings), recommender.catalog.schema.scale
    rated = ratings[~np.isnan(ratings)]
    if scale is None or not len(rated):
        return liked
    own_mean = min(rated.mean(), rated.max())  # Rounding can put a mean above equal values.
    return np.asarray(liked & (ratings >= own_mean) & (ratings > (scale.low + scale.high) / 2))


def _lifts(recommender: Recommender, profile: UserProfile, items: ItemEmbeddings) -> Floats:
    """Shape (items, tried): what each rating adds to a prediction, beyond what it adds to all.

    The taste is a ridge fit, so leaving a rating out would move a prediction by about its residual
    times the posterior covariance of the two items. An item that the taste lowers gets zeros.
    """
    if len(recommender.histories.users) == 1:
        return _lifts_without_a_crowd(profile, items)
    tried, taste = profile.tried_embeddings, profile.embedding
    cold_start = recommender.factors.cold_start
    assert isinstance(taste, UserEmbedding)
    residuals = np.nan_to_num(profile.ratings - taste.predict(tried))
    noise = max(cold_start.for_count(len(residuals))[1], 1e-12)
    # Factors that most items share, such as the constant, favour none of them.
    typical = recommender.embeddings.design[:: len(recommender.catalog) // 1000 + 1].mean(axis=0)
    design = items.design - typical
    rated, prior = tried.design * ~np.isnan(profile.ratings)[:, None], cold_start.covariance / noise
    gains = np.linalg.solve(np.eye(len(prior)) + prior @ rated.T @ rated, prior @ rated.T)
    terms: Floats = design @ gains * residuals
    totals = design @ taste.vector
    for name, levels in taste.levels.items():
        lifts = levels[items.codes[name]]
        terms += _split(lifts, items.codes[name], tried.codes[name], residuals)
        totals += lifts
    return np.asarray(terms * (totals > 0)[:, None])


def _lifts_without_a_crowd(profile: UserProfile, items: ItemEmbeddings) -> Floats:
    """In a model of one person, a style's or a maker's standing is their liking for it."""
    mean = np.nanmean(profile.ratings)
    residuals = np.nan_to_num(profile.ratings - mean)
    terms = np.zeros((len(items.indices), len(residuals)))
    for name, codes in items.codes.items():
        theirs = profile.tried_embeddings.codes[name]
        same = codes[:, None] == theirs
        terms += _split(same @ residuals / (same.sum(axis=1) + 1), codes, theirs, residuals)
    return np.asarray(terms * (items.predictions > mean)[:, None])


def _split(lifts: Floats, codes: Ints, tried_codes: Ints, residuals: Floats) -> Floats:
    """Each item's lift from its label, shared among the ratings that raised that label."""
    weights = ((codes[:, None] == tried_codes) & (tried_codes >= 0)) * np.maximum(residuals, 0)
    return np.asarray(weights * (lifts / np.maximum(weights.sum(axis=1), 1e-12))[:, None])
