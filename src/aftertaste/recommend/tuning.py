"""Fitting the parts of the ranking, and weighing them on ratings that they did not see.

Two kinds of rating are held out: the latest of all, which asks what a user will
try next, and some at random, which asks what else suits them.
"""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.csr import Csr
from aftertaste.features.ids import Labels
from aftertaste.features.interactions import Histories
from aftertaste.learners.collaborative.ease import HeadEASE
from aftertaste.learners.collaborative.implicit_als import ImplicitALS
from aftertaste.learners.collaborative.item_graph import ItemGraph
from aftertaste.parallel import map_ranges, parallel_map
from aftertaste.recommend.mixture import Mixture
from aftertaste.recommend.selection import top_k_each
from aftertaste.recommend.signals import SIGNALS, Features, History, Signals
from aftertaste.recommend.timeline import NOW, Timeline

_LATEST_SHARE = 0.03
_LATEST_WEIGHT = 0.3
_RANDOM_SHARE = 0.1
_MOST_USERS = 1000
"""Of each kind."""
_MOST_SCORES = 10_000_000
_DISLIKED_WEIGHT = 0.25
_SCALE_USERS = 32
_PRIOR_SCALES = {
    "factors": 1.0, "popularity": 0.2, "trend": 0.2, "ease": 1.0, "style": 0.4, "maker": 0.4,
    "walk": 1.0, "close": 0.5, "close to recent": 0.3, "close to liked": 0.3,
}  # fmt: skip
"""A signal's best item starts out with this score."""


class _Holdout(NamedTuple):
    rest: Csr
    ticks: Ints
    """Of the rest, which ends at `NOW`."""
    kinds: list[Csr]
    """Users by their held-out items."""


def fit_ranking(
    histories: Histories,
    timeline: Timeline,
    labels: dict[str, Labels],
    liked_from: float,
    seed: int,
) -> tuple[ImplicitALS, HeadEASE, ItemGraph, Mixture]:
    """The models of all ratings, and their mixture. See `Signals` for `labels`."""
    random, by_user, item_count = (
        np.random.default_rng(seed),
        histories.by_user,
        len(histories.items),
    )
    rest, ticks, kinds = holdout = _hold_out(by_user, timeline.ticks, item_count, random)
    als = ImplicitALS.tune(rest, kinds[0], item_count, liked_from, random)
    ease, ease_of_all = parallel_map(lambda each: HeadEASE.fit(each, item_count), (rest, by_user))
    signals = Signals(
        als,
        ease,
        ItemGraph.fit(rest, ticks, item_count),
        Timeline.of_ticks(timeline.days, ticks, rest.columns, item_count),
        np.bincount(rest.columns, minlength=item_count),
        labels,
    )
    mixture = _fit_mixture(signals, holdout, random)
    del signals, holdout, rest, ticks
    graph = ItemGraph.fit(by_user, timeline.ticks, item_count)
    return als.refit(by_user), ease_of_all, graph, mixture


def _hold_out(by_user: Csr, ticks: Ints, item_count: int, random: np.random.Generator) -> _Holdout:
    users, count = by_user.entry_rows(), len(by_user.offsets) - 1
    most = min(_MOST_USERS, max(_MOST_SCORES // item_count, 200))
    is_late = ticks > (1 - _LATEST_SHARE) * NOW
    if is_late.sum() > 3 * _LATEST_SHARE * len(ticks):
        is_late[:] = False  # The times are missing, or too coarse to have a latest few.
    is_drawn = ~is_late & (random.random(len(ticks)) < _RANDOM_SHARE)
    has_rest = np.bincount(users[~is_late & ~is_drawn], minlength=count) > 0

    def of_some_users(entries: Mask) -> Mask:
        (eligible,) = np.nonzero(has_rest & (np.bincount(users[entries], minlength=count) > 0))
        return entries & np.isin(users, random.permutation(eligible)[:most])

    kinds = [of_some_users(is_drawn), of_some_users(is_late)]
    kept = ~is_late & ~kinds[0]
    stretched = ticks[kept].astype(np.int64) * NOW // max(int(ticks[kept].max(initial=0)), 1)
    return _Holdout(
        by_user.keep(kept), stretched.astype(np.uint16), [by_user.keep(each) for each in kinds]
    )


def _fit_mixture(signals: Signals, holdout: _Holdout, random: np.random.Generator) -> Mixture:
    users = random.permutation(np.flatnonzero(holdout.rest.lengths()))[:_SCALE_USERS]
    scales = _scales(signals, _histories(signals, holdout, users))
    kinds = [_examples(signals, holdout, held, scales) for held in holdout.kinds]
    sizes = [sum(len(chosen) for _, _, chosen in kind) for kind in kinds]
    if not sum(sizes):
        return Mixture.plain(scales)
    # A handful of users with late ratings must not decide.
    weights = [1, min(_LATEST_WEIGHT * max(sizes[0], 10) / max(sizes[1], 1), 2)]
    features, offered, chosen = zip(
        *(
            (f, o, c * weight)
            for kind, weight in zip(kinds, weights, strict=True)
            for f, o, c in kind
        ),
        strict=True,
    )
    joined = Features(*(np.concatenate(each, axis=1) for each in zip(*features, strict=True)))
    return Mixture.fit(scales, joined, np.concatenate(offered), np.concatenate(chosen))


def _histories(signals: Signals, holdout: _Holdout, users: Ints) -> list[History]:
    offsets, items, ratings = holdout.rest
    rows = [slice(offsets[user], offsets[user + 1]) for user in users.tolist()]
    return [
        History(
            items[own].astype(np.intp),
            ratings[own],
            holdout.ticks[own],
            {name: labels.codes[items[own]] for name, labels in signals.labels.items()},
        )
        for own in rows
    ]


def _scales(signals: Signals, histories: list[History]) -> Floats:
    """Put the signals on one footing, by the best untried item of a typical user."""
    scales = np.array([_PRIOR_SCALES[name] for name in SIGNALS], np.float32)
    if not histories:
        return scales
    batch = signals.batch(histories)
    for at, alone in enumerate(np.eye(len(SIGNALS), dtype=np.float32)):
        total = signals.total(batch, alone)
        total[batch.users, batch.items] = 0
        typical = total.max(axis=1).mean()
        scales[at] /= typical if typical > 1e-9 else 1
    return scales


def _examples(
    signals: Signals, holdout: _Holdout, held: Csr, scales: Floats
) -> list[tuple[Features, Mask, Floats]]:
    """Batches of the arguments of `Mixture.fit`."""
    (users,), item_count = np.nonzero(held.lengths()), len(signals.counts)
    wanted = held.entry_rows().astype(np.int64) * item_count + held.columns
    weights = np.where(signals.als.liked(held.values), 1.0, _DISLIKED_WEIGHT)

    def examples(start: int, stop: int) -> tuple[Features, Mask, Floats]:
        batch = signals.batch(_histories(signals, holdout, users[start:stop]))
        total = signals.total(batch, scales)
        total[batch.users, batch.items] = -np.inf
        candidates = top_k_each(total, Mixture.plain(scales).shortlist(10))
        pairs = users[start:stop, None] * item_count + candidates
        found = np.minimum(wanted.searchsorted(pairs), len(wanted) - 1)
        chosen = weights[found] * ((wanted[found] == pairs) & (candidates >= 0))
        # Each user counts about once, as in the scores of lists.
        chosen /= np.maximum(chosen.sum(axis=1, keepdims=True), 1)
        (rows,) = np.nonzero(chosen.any(axis=1))
        features = Features(*(each[:, rows] for each in signals.features(batch, candidates)))
        return features, candidates[rows] >= 0, chosen[rows]

    return map_ranges(examples, len(users), signals.batch_size)
