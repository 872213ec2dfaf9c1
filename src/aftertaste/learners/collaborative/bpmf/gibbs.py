"""One Gibbs chain over vectors, terms and noise, on ratings of mean 0 and variance 1."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste.features.dataset import Dataset
from aftertaste.learners.collaborative.bpmf.averages import Average, add_draw
from aftertaste.learners.collaborative.bpmf.design import DesignEncoder, Term
from aftertaste.learners.collaborative.bpmf.effects import Effect, KeyedEffect, WordEffect
from aftertaste.learners.collaborative.bpmf.kernels import NormalPool
from aftertaste.learners.collaborative.bpmf.name_words import names_of, shared_words
from aftertaste.learners.collaborative.bpmf.noise import Noise
from aftertaste.learners.collaborative.bpmf.side_information import (
    SideInformation,
    activity,
    implicit_feedback_svd,
    one_hot_frequent,
)
from aftertaste.learners.collaborative.bpmf.vectors import LatentVectors, link

_FIRST_NOISE = 0.6


class GibbsSampler:
    def __init__(
        self, coding: DesignEncoder, features: Dataset, target: Floats, rank: int, seed: int
    ) -> None:
        random = np.random.default_rng(seed)
        self._normals = NormalPool(random)
        at, (codes, scores) = coding.columns, coding.encode(features)
        users, user_count = _numbered(codes[at["user"]], len(coding.labels["user"]))
        items, item_count = _numbered(codes[at["item"]], len(coding.labels["item"]))
        order = np.argsort(users, kind="stable")
        users, items = users[order], items[order]
        codes, scores = codes.take(order, axis=1), scores.take(order, axis=1)
        by_user, by_item = link(users, user_count, items), link(items, item_count, users)
        a_row = np.zeros(item_count, np.intp)
        a_row[items] = np.arange(len(items))

        self.item_styles = np.full(item_count, -1)
        if "style" in at:
            self.item_styles[:-1] = codes[at["style"], a_row[:-1]]
        user_traits, item_traits = activity(by_user), activity(by_item)
        if rank:
            user_traits += [implicit_feedback_svd(by_user, item_count, random)]
            item_traits += [
                implicit_feedback_svd(by_item, user_count, random),
                one_hot_frequent(self.item_styles),
            ]
        self.users = LatentVectors(users, by_user, SideInformation.of(*user_traits), rank, random)
        self.items = LatentVectors(items, by_item, SideInformation.of(*item_traits), rank, random)
        self.user_average, self.item_average = Average(self.users), Average(self.items)

        self.effects: dict[Term, KeyedEffect] = {}
        self._on_rows: list[Effect] = []
        self._on_items: list[Effect] = []
        for term in coding.terms():
            self._add_term(
                term, codes[at[term.first]], codes[at[term.second]], scores[at[term.slope]], a_row
            )
        self.words, named, words = shared_words(names_of(features, order[a_row[:-1]]))
        self.word_effect = WordEffect(named, words, len(self.words))
        if len(self.words):
            self._on_items.append(self.word_effect)

        self._residuals = target[order].astype(np.float32)
        self._weights = np.full(len(target), 1 / _FIRST_NOISE, np.float32)
        self.user_noise = Noise(users, np.diff(by_user.starts), _FIRST_NOISE)
        self.item_noise = Noise(items, np.diff(by_item.starts), 1)
        self.kept = 0

    def _add_term(
        self, term: Term, firsts: Ints, seconds: Ints, slopes: Floats, a_row: Ints
    ) -> None:
        """`a_row` has one row of each item."""
        columns, same = (firsts, seconds, slopes), a_row[self.items.codes]
        if len(a_row) > 1 and all(np.array_equal(each[same], each) for each in columns):
            self.effects[term] = KeyedEffect(firsts[a_row], seconds[a_row], slopes[a_row])
            self._on_items.append(self.effects[term])
        else:
            self.effects[term] = KeyedEffect(*columns)
            self._on_rows.append(self.effects[term])

    def sweep(self, *, keep: bool, whole: bool) -> None:
        """Redraw the vectors, and if `whole` all else. `keep` counts the draw in the averages."""
        if self._on_items:
            self._draw_item_facts(keep)
        self.users.draw(self.items, self._residuals, self._weights, self._normals, keep)
        self.items.draw(self.users, self._residuals, self._weights, self._normals, keep)
        if whole:
            parts: list[Effect | Noise] = [*self._on_rows, self.user_noise, self.item_noise]
            for part in parts:
                part.draw(self._residuals, self._weights, self._normals, keep)
        if keep:
            add_draw(self.user_average, self.item_average, self.users.centre, self.items.centre)
            self.kept += 1

    def _draw_item_facts(self, keep: bool) -> None:
        """Draw the terms that are the same for all rows of an item, with its offset summed out.

        Ratings pin down only the sum of the two. Drawn in turn, they would take very long to
        find the facts' share, and a new item has nothing else.
        """
        surprises, prior = self.items.offset_surprises()
        pulls, measured = np.zeros((2, len(surprises)), np.float32)
        _add_by_group(self.items.codes, self._residuals, self._weights, pulls, measured)
        before = surprises + pulls / np.maximum(measured, 1e-9)
        after, weights = before.copy(), measured * prior / (measured + prior)
        for effect in self._on_items:
            effect.draw(after, weights, self._normals, keep)
        noise = self._normals.take(len(after))
        change = after * weights / prior + noise / np.sqrt(measured + prior) - surprises
        self.items.vectors.numbers[:, 0] += change
        self._residuals -= (before - after + change).take(self.items.codes)


def _numbered(codes: Ints, known: int) -> tuple[Ints, int]:
    """Each row's user or item, and their number. The last stands for newcomers.

    A row with no id is taken to be someone's only one, unless no row has an id.
    """
    numbered, missing = codes.astype(np.uint32), np.flatnonzero(codes < 0)
    numbered[missing] = known + np.arange(len(missing)) if known else 0
    return numbered, known + len(missing) + 1 if known else 1


@kernel
def _add_by_group(
    groups: Ints, values: Floats, weights: Floats, sums: Floats, total_weights: Floats
) -> None:
    for row in range(len(groups)):
        sums[groups[row]] += weights[row] * values[row]
        total_weights[groups[row]] += weights[row]
