"""Each hand-written update, against finite differences of its objective or plain NumPy."""

import numpy as np
import polars as pl
import pytest

from aftertaste.data.schema import Schema
from aftertaste.features.csr import Csr, row_offsets
from aftertaste.features.dataset import Dataset
from aftertaste.learners.collaborative import implicit_als
from aftertaste.learners.collaborative.bpmf import BPMF, effects, fold_in
from aftertaste.learners.collaborative.bpmf.columns import SCORE_STEP
from aftertaste.learners.collaborative.bpmf.design import DesignEncoder
from aftertaste.learners.collaborative.bpmf.gibbs import GibbsSampler
from aftertaste.learners.collaborative.bpmf.kernels import BATCH, NormalPool
from aftertaste.learners.collaborative.bpmf.noise import NOISE_PRIOR_WEIGHT, NoisePrecision
from aftertaste.learners.collaborative.bpmf.priors import SideInformation, VectorPrior


class ConstantNoise(NormalPool):
    """With 0, a draw is its conditional's mean."""

    def __init__(self, value):
        self.value = value

    def take(self, count):
        return np.full(count, self.value, np.float32)


def gradient(loss, point, step=1e-3):
    point = np.array(point, float)
    steps = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(loss(point + each) - loss(point - each)) / (2 * step) for each in steps]
    return np.reshape(slopes, point.shape)


def hessian(loss, point):
    return np.array(
        [gradient(lambda x, i=i: gradient(loss, x)[i], point) for i in range(len(point))]
    )


def assert_minimum(loss, point):
    """The gradient is negligible beside that at zero."""
    at_zero = np.abs(gradient(loss, np.zeros_like(point))).max()
    assert np.abs(gradient(loss, point)).max() < 1e-3 * at_zero


@pytest.fixture(scope="module")
def table():
    """Item 0 has more rows than a kernel's chunk, and the users fill more than one batch."""
    random, rows = np.random.default_rng(0), 500
    user, item = random.integers(BATCH + 9, size=rows), random.integers(-5, 20, size=rows).clip(0)
    rating = (user % 3 - 1) * (item % 2) + item % 4 / 3 + random.normal(-0.5, 0.4, rows)
    columns = {"user": user, "item": item, "maker": item % 4}
    return pl.DataFrame(columns).cast(pl.String).with_columns(abv=4.0 + item % 5, rating=rating)


@pytest.fixture
def sampler(table):
    rows = Dataset.of(table, Schema())
    sampler = GibbsSampler(DesignEncoder.of(rows), rows, table["rating"].to_numpy(), 3, seed=0)
    for _ in range(3):
        sampler.sweep(keep=False, full=True)
    return sampler


@pytest.mark.parametrize("which", ["users", "items"])
def test_vectors_are_drawn_from_their_conditional(sampler, which):
    own = getattr(sampler, which)
    other = sampler.items if which == "users" else sampler.users
    residuals, weights, size = sampler._residuals, sampler._weights, own.size
    design = other.design.numbers[other.codes, :size].astype(float)
    target = residuals + (design * own.vectors.numbers[own.codes, :size]).sum(axis=1)
    precision = own.prior.precision
    prior_means = own.prior.side_information.matrix @ own.prior.coefficients

    def errors(vectors):
        return target - (design * vectors[own.codes]).sum(axis=1)

    def loss(vectors):
        gaps = vectors - prior_means
        return (weights @ errors(vectors) ** 2 + np.sum(gaps @ precision * gaps)) / 2

    own.draw(other, residuals, weights, ConstantNoise(1), keep=False)
    means, drawn = (block.numbers[:, :size].astype(float) for block in (own.means, own.vectors))
    assert_minimum(loss, means)
    np.testing.assert_allclose(residuals, errors(drawn), atol=1e-4)
    for row in (0, len(means) - 2):
        curvature = hessian(
            lambda x, at=row: loss(np.vstack([means[:at], x, means[at + 1 :]])), means[row]
        )
        noise = np.linalg.cholesky(curvature).T @ (drawn - means)[row]
        np.testing.assert_allclose(noise, 1, atol=5e-3)


def keyed_effect(random):
    codes, slopes = random.integers(-1, 6, 200, np.int8), random.integers(-2e4, 2e4, 200, np.int16)
    design = (codes[:, None] == np.arange(6)) * slopes[:, None] * SCORE_STEP
    return effects.KeyedEffect(codes, np.zeros(200, np.int8), slopes), design


def word_effect(random):
    design = random.random((200, 6)) < 0.3
    return effects.WordEffect(*design.nonzero(), 6), design.astype(float)


@pytest.mark.parametrize("make", [keyed_effect, word_effect])
def test_effects_are_drawn_from_their_conditional(make):
    random = np.random.default_rng(0)
    effect, design = make(random)
    target, weights = random.normal(1, 1, 200), random.uniform(0.5, 2, 200).astype(np.float32)
    residuals = target.astype(np.float32)

    def loss(levels):
        return (weights @ (target - design @ levels) ** 2 + levels @ levels / 0.1) / 2

    # Words share rows, so their levels reach the joint mode only in turns.
    for noise in [0] * 30 + [1]:
        effect.variance, mode = 0.1, effect.values.copy()
        effect.draw(residuals, weights, ConstantNoise(noise), keep=noise == 1)
    assert_minimum(loss, mode)
    np.testing.assert_allclose(residuals, target - design @ effect.values, atol=1e-4)
    precisions = np.diag(hessian(loss, mode))
    np.testing.assert_allclose(effect.values - effect.mean_levels, precisions**-0.5, rtol=1e-3)
    freedom, prior = np.sum(1 - 10 / precisions), effects._PRIOR_WEIGHT
    squares = effect.mean_levels @ effect.mean_levels + prior * effects._PRIOR_VARIANCE
    assert effect.variance == pytest.approx(squares / (freedom + prior), rel=1e-3)


def test_noise_precisions_follow_their_gamma_conditional():
    from scipy.stats import gamma, norm

    random = np.random.default_rng(0)
    codes, residuals = random.integers(5, size=200), random.normal(size=200).astype(np.float32)
    others = random.uniform(0.5, 2, 200).astype(np.float32)
    counts, weights, prior = (
        np.bincount(codes),
        others / np.float32(0.6),
        NOISE_PRIOR_WEIGHT,
    )
    NoisePrecision(codes, counts, 0.6).draw(residuals, weights, ConstantNoise(1), False)
    rates = (np.bincount(codes, others * residuals**2) + prior * 0.6) / 2
    expected = gamma.ppf(norm.cdf(1), (counts + prior) / 2, scale=1 / rates)
    np.testing.assert_allclose(weights / others, expected[codes], rtol=1e-3)


def test_the_prior_recovers_a_planted_regression():
    random, covariance = np.random.default_rng(0), np.array([[0.5, 0.2], [0.2, 0.3]])
    side = SideInformation.of(np.ones((20_000, 1)), random.normal(size=(20_000, 3)))
    coefficients = random.normal(size=(4, 2))
    vectors = side.matrix @ coefficients + random.multivariate_normal([0, 0], covariance, 20_000)
    prior = VectorPrior(side, 2)
    prior.draw(side.matrix.T @ vectors, vectors.T @ vectors, random)
    np.testing.assert_allclose(prior.coefficients, coefficients, atol=0.03)
    np.testing.assert_allclose(prior.covariance, covariance, atol=0.03)
    total = prior.covariance + prior.covariance_of_means()
    np.testing.assert_allclose(total, np.cov(vectors.T), atol=0.1)


def test_item_facts_and_offsets_reach_their_joint_mode(sampler):
    items, weights = sampler.items, sampler._weights
    maker = next(effect for term, effect in sampler.effects.items() if term.first == "maker")
    sampler._on_items, sampler._normals = [maker], ConstantNoise(0)
    deviations, precision = items.offset_residuals()
    prior_means, variance = items.vectors.numbers[:, 0] - deviations, maker.variance

    def state():
        return np.concatenate([maker.values, items.vectors.numbers[:, 0]], dtype=float)

    def explained(point):
        return (point[:4][maker._runs[0].levels] + point[4:])[items.codes]

    def loss(point):
        priors = point[:4] @ point[:4] / variance + precision * np.sum(
            (point[4:] - prior_means) ** 2
        )
        return (weights @ (target - explained(point)) ** 2 + priors) / 2

    target = sampler._residuals + explained(state())
    sampler._draw_item_facts(keep=False)
    assert_minimum(loss, state())
    np.testing.assert_allclose(sampler._residuals, target - explained(state()), atol=1e-4)


def test_folding_in_converges_to_the_posterior_mode(table, monkeypatch):
    monkeypatch.setattr(fold_in, "_PASSES", 300)
    model = BPMF(rank=3, sweeps=20).fit(Dataset.of(table, Schema()), table["rating"].to_numpy())
    rows = table.filter(user="0")
    items = fold_in.ItemEmbeddings.of(model, Dataset.of(rows.drop("user"), Schema()))
    ratings = rows["rating"].to_numpy()
    expected, noise = model.cold_start.for_count(len(ratings))
    learned, covariance = fold_in._prior_variances(model, noise)
    variances = np.maximum([learned["abv"], *[learned["maker"]] * 4], fold_in._MIN_FACT_VARIANCE)

    def loss(point):
        vector, facts = point[:4], point[4:]
        liking = facts[0] * items.scores["abv"] + facts[1:][items.codes["maker"]]
        errors = ratings - items.predictions - items.design @ vector - liking
        gap = vector + model.users[-1] - expected
        return errors @ errors + gap @ np.linalg.solve(covariance, gap) + facts**2 @ (1 / variances)

    user = fold_in.UserEmbedding.fold_in(model, items, ratings)
    assert_minimum(loss, np.array([*user.vector, user.slopes["abv"], *user.levels["maker"][:4]]))


def test_als_minimises_its_objective_over_all_pairs():
    random, rank, penalty = np.random.default_rng(0), implicit_als._RANK, 2.0
    rated, ratings = random.random((BATCH + 3, 40)) < 0.3, random.integers(1, 6, (BATCH + 3, 40))
    extra = rated * np.where(ratings >= 3, implicit_als._LIKED, implicit_als._TRIED)
    users = np.zeros((len(rated), rank), np.float32)
    items = random.normal(0, 0.3, (40, rank)).astype(np.float32)

    def loss(vectors):
        errors = rated - vectors @ items.T
        return np.sum((1 + extra) * errors**2) + penalty * np.sum(vectors**2)

    confidences = Csr.of(row_offsets(rated.sum(axis=1)), rated.nonzero()[1], extra[rated])
    for _ in range(5):
        implicit_als._solve_vectors(users, confidences, items, penalty)
    assert_minimum(loss, users)
    model = implicit_als.ImplicitALS(items, penalty, liked_from=3)
    assert_minimum(loss, model.fold_in_each(*rated.nonzero(), ratings[rated], len(rated)))
