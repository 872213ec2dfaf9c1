"""One Gibbs chain over vectors, terms and noise, on ratings of mean 0 and variance 1."""

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.kernels import kernel
from aftertaste.learners.factors.effects import Effect
from aftertaste.learners.factors.sides import Side, link
from aftertaste.learners.factors.terms import Coded, Coding, level_keys
from aftertaste.learners.factors.traits import Traits, activity, commonest, company

_NOISE_GUESS_WEIGHT = 8.0
"""A user's noise is pulled to everyone's as if by this many ratings."""
_FIRST_NOISE = 0.5
_LEAST_NOISE = 1e-3


class Sampler:
    def __init__(self, coding: Coding, coded: Coded, target: Floats, rank: int, seed: int) -> None:
        self._random = random = np.random.default_rng(seed)
        at = coding.columns
        # Rows with no user share one more user, who also stands for newcomers. Likewise items.
        user_count, item_count = (len(coding.labels[name]) + 1 for name in ("user", "item"))
        order = np.argsort(coded.codes[at["user"]] % user_count, kind="stable")
        codes, scores = coded.codes.take(order, axis=1), coded.scores.take(order, axis=1)
        users = (codes[at["user"]] % user_count).astype(np.uint32)
        items = (codes[at["item"]] % item_count).astype(np.uint32)
        by_user, by_item = link(users, user_count, items), link(items, item_count, users)

        self.item_styles = np.full(item_count, -1)
        if "style" in at:
            np.maximum.at(self.item_styles, items, codes[at["style"]].astype(np.int64))
            self.item_styles[-1] = -1
        user_traits = Traits.of(*activity(by_user), company(by_user, item_count, random))
        item_traits = Traits.of(
            *activity(by_item), company(by_item, user_count, random), commonest(self.item_styles)
        )
        self.users = Side(users, by_user, user_traits, rank, random)
        self.items = Side(items, by_item, item_traits, rank, random)

        self.effects = {}
        for term in coding.terms():
            keys = level_keys(codes[at[term.first]], codes[at[term.second]])
            self.effects[term] = effect = Effect(keys, scores[at[term.slope]])
            if term.first not in ("user", "item"):
                effect.nest_in(items, item_count)

        self.residuals = target[order].astype(np.float32)
        self._weights = np.full(len(target), 1 / _FIRST_NOISE, np.float32)
        self._typical_noise = _FIRST_NOISE
        self.total_noise = np.zeros(user_count)
        self.total_covariance = np.zeros((rank + 1, rank + 1))
        self.kept = 0

    def sweep(self, keep: bool) -> None:
        self.users.draw(self.items, self.residuals, self._weights, keep)
        self.items.draw(self.users, self.residuals, self._weights, keep)
        for effect in self.effects.values():
            evidence = effect.draw(effect.design, self.residuals, self._weights, self._random)
            if effect.per_item is None:
                effect.learn_variance(*evidence)
            if keep:
                effect.keep()
        self._trade_with_items()
        self._draw_noise(keep)
        if keep:
            self.total_covariance += np.linalg.inv(self.users.prior.precision)
            self.kept += 1

    def _trade_with_items(self) -> None:
        """Move amounts between a fact and the offsets of its items, which changes no prediction.

        Ratings pin down only their sum, so draws that see ratings would take very long to find
        the fact's share, and a new item has nothing else (Yu and Meng's interweaving).
        """
        nested = [effect for effect in self.effects.values() if effect.per_item is not None]
        if not nested:
            return
        before, precision = self.items.offset_surprises()
        surprises, weights = before.copy(), np.full(len(before), precision, np.float32)
        for effect in nested:
            assert effect.per_item is not None
            effect.learn_variance(*effect.draw(effect.per_item, surprises, weights, self._random))
        self.items.vectors.numbers[:, 0] += surprises - before

    def _draw_noise(self, keep: bool) -> None:
        starts = self.users.links.starts
        freedom = np.diff(starts) + _NOISE_GUESS_WEIGHT
        squares = _sum_squares(self.residuals, starts) + _NOISE_GUESS_WEIGHT * self._typical_noise
        precisions = self._random.standard_gamma(freedom / 2) * 2 / squares
        self._typical_noise = max(1 / precisions.mean(), _LEAST_NOISE)
        self._weights = np.minimum(precisions, 1 / _LEAST_NOISE, dtype=np.float32)[self.users.codes]
        if keep:
            self.total_noise += squares / (freedom - 2)


@kernel
def _sum_squares(values: Floats, starts: Ints) -> Floats:
    sums = np.zeros(len(starts) - 1)
    for group in range(len(sums)):
        for at in range(starts[group], starts[group + 1]):
            sums[group] += values[np.uint64(at)] ** 2
    return sums
