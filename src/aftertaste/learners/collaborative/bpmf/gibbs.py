"""One Gibbs chain over vectors, terms and noise, on ratings of mean 0 and variance 1."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.csr import Csr, row_offsets
from aftertaste.features.dataset import Dataset
from aftertaste.learners.collaborative.bpmf.columns import NO_SCORES, NarrowColumns
from aftertaste.learners.collaborative.bpmf.design import DesignEncoder, Term
from aftertaste.learners.collaborative.bpmf.effects import (
    Effect,
    KeyedEffect,
    WordEffect,
    level_sums,
    subtract_levels,
)
from aftertaste.learners.collaborative.bpmf.kernels import (
    IN_ORDER,
    Block,
    NormalPool,
    add_cross,
    multiply,
)
from aftertaste.learners.collaborative.bpmf.name_words import names_of, shared_words
from aftertaste.learners.collaborative.bpmf.noise import NoisePrecision
from aftertaste.learners.collaborative.bpmf.priors import (
    SideInformation,
    activity,
    implicit_feedback_svd,
    one_hot_frequent,
)
from aftertaste.learners.collaborative.bpmf.vectors import LatentVectors
from aftertaste.learners.collaborative.ordering import stable_order

_RUN_ROWS = 100_000
_INITIAL_NOISE = 0.6
_INITIAL_CORRELATION = 0.7


class GibbsSampler:
    def __init__(
        self, encoder: DesignEncoder, features: Dataset, target: Floats, rank: int, seed: int
    ) -> None:
        random = np.random.default_rng(seed)
        self._normals = NormalPool(random)
        order = _by_user(features)
        self._residuals = target[order].astype(np.float32, copy=False)
        columns = NarrowColumns.of(encoder, features, order)
        users, user_count = _numbered(columns.codes["user"], len(encoder.labels["user"]))
        items, item_count = _numbered(columns.codes["item"], len(encoder.labels["item"]))
        item_rows = np.zeros(item_count, np.uint32)
        item_rows[items] = np.arange(len(items), dtype=np.uint32)
        self.item_styles = np.full(item_count, -1)
        if "style" in columns.codes:
            self.item_styles[:-1] = columns.codes["style"][item_rows[:-1]]
        self.words, named, words = shared_words(names_of(features, order[item_rows[:-1]]))
        del order

        self._start_vectors(users, user_count, items, item_count, rank, random)
        self.user_average, self.item_average = PosteriorMean(self.users), PosteriorMean(self.items)
        self.effects: dict[Term, KeyedEffect] = {}
        self._on_rows: list[Effect] = []
        self._on_items: list[Effect] = []
        of_items = columns.constant_within(items, item_rows) if item_count > 1 else None
        for term in encoder.terms():
            self._add_term(term, columns, of_items)
        self.word_effect = WordEffect(named, words, len(self.words))
        if len(self.words):
            self._on_items.append(self.word_effect)

        self._weights = np.full(len(target), 1 / _INITIAL_NOISE, np.float32)
        self._item_weights = np.zeros(item_count, np.float32)
        self.user_noise = NoisePrecision(users, self.users.counts, _INITIAL_NOISE)
        self.item_noise = NoisePrecision(items, self.items.counts, 1)
        self.kept = 0

    def _start_vectors(
        self,
        users: Ints,
        user_count: int,
        items: Ints,
        item_count: int,
        rank: int,
        random: np.random.Generator,
    ) -> None:
        positions, unused = stable_order(items), self._residuals
        by_user = Csr.of(row_offsets(np.bincount(users, minlength=user_count)), items, unused)
        by_item = Csr.of(
            row_offsets(np.bincount(items, minlength=item_count)), users[positions], unused
        )
        user_blocks, item_blocks = activity(by_user), activity(by_item)
        if rank:
            user_blocks += [implicit_feedback_svd(by_user, item_count, random)]
            item_blocks += [
                implicit_feedback_svd(by_item, user_count, random),
                one_hot_frequent(self.item_styles),
            ]
        of_users, of_items = SideInformation.of(*user_blocks), SideInformation.of(*item_blocks)
        del user_blocks, item_blocks
        self.users = LatentVectors(users, by_user, IN_ORDER, of_users, rank, random)
        self.items = LatentVectors(items, by_item, positions, of_items, rank, random)
        if rank:
            # Where ratings crowd one end of the scale, offsets multiply: a generous user gives 5 to
            # good and poor items alike. A chain finds that only at some random sweep, and fits that
            # have and have not found it disagree, so every chain starts there.
            self.users.prior.start_correlated(_INITIAL_CORRELATION)
            skew = np.mean(np.square(self._residuals) * self._residuals, dtype=float)
            self.items.prior.start_correlated(_INITIAL_CORRELATION * np.sign(skew))

    def _add_term(self, term: Term, of_rows: NarrowColumns, of_items: NarrowColumns | None) -> None:
        columns, drawn_with = of_rows, self._on_rows
        if (
            of_items
            and {term.first, term.second} <= of_items.codes.keys()
            and term.slope in of_items.scores
        ):
            columns, drawn_with = of_items, self._on_items
        cuts = self._cuts() if term.first == "user" and columns is of_rows else []
        self.effects[term] = KeyedEffect(
            columns.codes[term.first], columns.codes[term.second], columns.scores[term.slope], cuts
        )
        drawn_with.append(self.effects[term])

    def _cuts(self) -> list[int]:
        """Rows at which a user starts, about `_RUN_ROWS` apart."""
        users = self.users.codes
        starts = np.unique(users.searchsorted(users[_RUN_ROWS::_RUN_ROWS]))
        return list(starts[starts > 0].tolist())

    def precisions(self, effect: KeyedEffect) -> Floats:
        """What the ratings add to the precision of each of its levels."""
        return effect.precisions(self._item_weights if effect in self._on_items else self._weights)

    def sweep(self, *, keep: bool, full: bool) -> None:
        """Redraw the vectors, and if `full` all else. `keep` counts the draw in the averages."""
        if self._on_items:
            self._draw_item_facts(keep)
        self.users.draw(self.items, self._residuals, self._weights, self._normals, keep)
        self.items.draw(self.users, self._residuals, self._weights, self._normals, keep)
        if full:
            parts: list[Effect | NoisePrecision] = [
                *self._on_rows,
                self.user_noise,
                self.item_noise,
            ]
            for part in parts:
                part.draw(self._residuals, self._weights, self._normals, keep)
        if keep:
            _add_draw(self.user_average, self.item_average, self.users.mean, self.items.mean)
            self.kept += 1

    def _draw_item_facts(self, keep: bool) -> None:
        """Draw the terms that are the same for all rows of an item, with its offset summed out.

        Ratings pin down only the sum of the two. Drawn in turn, they would take very long to
        find the facts' share, and a new item has nothing else.
        """
        deviations, prior = self.items.offset_residuals()
        items = self.items.codes.view(np.int32)
        sums = level_sums(items, NO_SCORES, self._residuals, self._weights, len(deviations))
        gradients, precisions = sums[:-1].T
        before = deviations + gradients / np.maximum(precisions, 1e-9)
        after, weights = before.copy(), precisions * prior / (precisions + prior)
        self._item_weights = weights
        for effect in self._on_items:
            effect.draw(after, weights, self._normals, keep)
        noise = self._normals.take(len(after))
        change = after * weights / prior + noise / np.sqrt(precisions + prior) - deviations
        self.items.vectors.numbers[:, 0] += change
        subtract_levels(items, NO_SCORES, before - after + change, self._residuals)


class PosteriorMean:
    """The running mean of the vectors' draws, so that none has to be stored.

    Predictions stay the same when factors are rotated, or shifted into the offsets, and the chain
    wanders in those directions. Each draw is aligned with the sum so far before it is added.
    """

    def __init__(self, latent: LatentVectors) -> None:
        self._latent, self._count = latent, 0
        self._total = Block.zeros(*latent.vectors.numbers.shape)
        self._shift = np.zeros(latent.size)
        self._covariance = np.zeros((latent.size, latent.size))

    @property
    def vectors(self) -> Floats:
        total = self._total.numbers[:, : self._latent.size]
        return np.asarray((total + self._shift) / self._count, np.float32)

    @property
    def covariance(self) -> Floats:
        return self._covariance / self._count

    def cross_products(self) -> Floats:
        """The centred factors of the present draw, crossed with those of the sum so far."""
        latent = self._latent
        crossed = Block.zeros(latent.width, latent.width)
        add_cross(latent.means.numbers, self._total.lanes, crossed.lanes)
        centring = len(latent.means.numbers) * np.outer(latent.mean, self._shift)
        return np.asarray(crossed.numbers[: latent.size, : latent.size] + centring)[1:, 1:]

    def add(self, rotation: Floats, other_mean: Floats, shared: float) -> None:
        latent = self._latent
        transform = np.zeros((latent.size, latent.size))
        transform[0, 0], transform[1:, 0], transform[1:, 1:] = 1, other_mean[1:], rotation
        aligned = latent.changes  # Free between draws.
        multiply(latent.means.numbers, latent.padded(transform, latent.width).lanes, aligned.lanes)
        self._total.numbers[:] += aligned.numbers
        self._shift[0] -= shared / 2
        self._shift[1:] -= latent.mean[1:] @ rotation
        self._covariance += transform.T @ latent.covariance @ transform
        self._count += 1


def _add_draw(
    users: PosteriorMean, items: PosteriorMean, user_mean: Floats, item_mean: Floats
) -> None:
    """Add the present draws, after the orthogonal Procrustes rotation."""
    left, _, right = np.linalg.svd(users.cross_products() + items.cross_products())
    shared = float(user_mean[1:] @ item_mean[1:])
    users.add(left @ right, item_mean, shared)
    items.add(left @ right, user_mean, shared)


def _by_user(features: Dataset) -> Ints:
    """The rows in order of user. Those with none come last."""
    index, codes = features.labels("user").learned
    return stable_order(np.where(codes < 0, len(index), codes))


def _numbered(codes: Ints, known: int) -> tuple[Ints, int]:
    """Each row's user or item, and their number. The last stands for an unseen one.

    A row with no id is taken to be someone's only one, unless no row has an id.
    """
    missing = np.flatnonzero(codes < 0)
    numbered = codes.astype(np.int32, copy=len(missing) > 0).view(np.uint32)
    numbered[missing] = known + np.arange(len(missing)) if known else 0
    return numbered, known + len(missing) + 1 if known else 1
