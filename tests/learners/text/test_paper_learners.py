"""The text paper's learners against scikit-learn, on the same matrix."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn import linear_model, naive_bayes, svm
from sklearn.feature_selection import chi2
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsOneClassifier

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.features.csr import Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.learners.base import CrossValidation
from aftertaste.learners.registry import make_learner
from aftertaste.learners.solvers.kernel_machines import KernelFeatureMap
from aftertaste.learners.text.lasso import ElasticNet, Lasso, LeastSquares
from aftertaste.learners.text.naive_bayes import ClassSums, NaiveBayes
from aftertaste.learners.text.nb_weighting import class_emphasis, emphasised
from aftertaste.learners.text.svm import Svm, Svr

REVIEWS = at.generate(700, words=25, seed=3)
EVERY = Dataset.of(REVIEWS.table, REVIEWS.schema)
HELD = np.arange(700) >= 500
TRAINING, UNSEEN = EVERY.take(~HELD), EVERY.take(HELD)
RATINGS, TRUTH = np.split(REVIEWS.table["rating"].to_numpy(), [500])
CLASSES = np.digitize(RATINGS, np.quantile(RATINGS, [0.2, 0.5, 0.8])).astype(float)
NAMES = ["bayes", "least-squares", "lasso", "elastic-net", "svm", "svr"]


def matrices(fit):
    return [fit.encoder.transform(rows).to_scipy().astype(float) for rows in (TRAINING, UNSEEN)]


def centred(scores):
    return scores - scores.mean(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ({}, naive_bayes.MultinomialNB()),
        ({"ngrams": (2, 2)}, naive_bayes.MultinomialNB()),
        ({"weighting": "tfidf", "alpha": 0.1}, naive_bayes.MultinomialNB(alpha=0.1)),
        ({"complement": True}, naive_bayes.ComplementNB()),
    ],
)
@pytest.mark.parametrize("target", [CLASSES, np.arange(500.0) % 20], ids=["4", "20"])
def test_naive_bayes(options, reference, target):
    fit = NaiveBayes(**options).fit(TRAINING, target)
    known, new = matrices(fit)
    expected = reference.fit(known, target).predict_joint_log_proba(new)
    assert centred(fit.class_scores(UNSEEN)) == pytest.approx(centred(expected), abs=1e-3)


def test_chi_squared_selection():
    fit = NaiveBayes(select="chi2", terms=30).fit(TRAINING, CLASSES)
    known, new = matrices(fit)
    best = np.argsort(-chi2(known, CLASSES)[0])[:30]
    reference = naive_bayes.MultinomialNB().fit(known[:, best], CLASSES)
    assert (fit.predict(UNSEEN) == reference.predict(new[:, best])).all()


def test_the_reduced_vocabulary_tests_frequencies_against_their_own_deviation():
    # Frequencies of 0.1, 0.2, 0.3; of 0.1, 0.1, 0.4; of 0.8, 0.7, 0.3.
    sums = ClassSums(np.array([[1.0, 4, 3], [1, 2, 4], [8, 14, 3]]), np.ones(3))
    expected = [1.5**0.5, 2**0.5, 0.3 / np.std([0.8, 0.7, 0.3])]
    assert sums.deviations() == pytest.approx(expected)
    everything = NaiveBayes().fit(TRAINING, CLASSES).terms_used
    reduced = NaiveBayes(select="deviation", threshold=1.5).fit(TRAINING, CLASSES)
    assert 0 < reduced.terms_used < everything


def test_tuning_drops_words_that_are_only_noise():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=400)
    texts = [
        " ".join([["bad", "good"][label], *(f"w{n}" for n in random.integers(1500, size=80))])
        for label in labels
    ]
    features = Dataset.of(pl.DataFrame({"text": texts}), Schema())
    assert NaiveBayes(select="chi2").fit(features, labels * 1.0).settings()["terms"] < 400


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (Lasso(alpha=5e-4, tolerance=1e-10), linear_model.Lasso(5e-4, tol=1e-8, max_iter=10**5)),
        (
            ElasticNet(alpha=1e-3, l1_ratio=0.3, tolerance=1e-10),
            linear_model.ElasticNet(1e-3, l1_ratio=0.3, tol=1e-8),
        ),
        (
            LeastSquares(ngrams=(1, 1), max_words=40, tolerance=1e-6),
            linear_model.LinearRegression(),
        ),
    ],
)
def test_penalised_regressions(ours, reference):
    fit = ours.fit(TRAINING, RATINGS)
    known, new = matrices(fit)
    expected = reference.fit(known.toarray(), RATINGS).predict(new.toarray())
    assert fit.predict(UNSEEN) == pytest.approx(expected, abs=3e-3)


def test_lasso_folds_equal_separate_fits():
    folds = np.arange(500) % 5
    result = Lasso(alpha=1e-3, tolerance=1e-10).cross_fit(TRAINING, RATINGS, CrossValidation(folds))
    fit, held_out = result.fitted, result.out_of_fold[Lasso.evidence].prediction
    reference = linear_model.Lasso(1e-3, tol=1e-8, max_iter=10**5)
    expected = cross_val_predict(reference, matrices(fit)[0], RATINGS, cv=PredefinedSplit(folds))
    assert held_out == pytest.approx(expected, abs=3e-3)


def test_the_tuned_lasso_is_sparse_and_does_not_collapse():
    fit = Lasso().fit(TRAINING, RATINGS)
    assert 0 < np.count_nonzero(fit.weights) < len(fit.weights) / 2
    assert np.mean((fit.predict(UNSEEN) - TRUTH) ** 2) < 0.8 * TRUTH.var()


def test_linear_svr():
    fit = Svr(c=0.5, epsilon=0.1, tolerance=1e-9).fit(TRAINING, RATINGS)
    known, new = matrices(fit)
    reference = svm.LinearSVR(C=0.5, epsilon=0.1, tol=1e-6, max_iter=10**5)
    expected = reference.fit(known, RATINGS - RATINGS.mean()).predict(new) + RATINGS.mean()
    assert fit.predict(UNSEEN) == pytest.approx(expected, abs=2e-3)


def test_linear_svm_is_one_against_one():
    target = np.arange(500.0) % 7  # 21 pairs fill more than one block of lanes.
    fit = Svm(c=2, emphasis=False, tolerance=1e-9).fit(TRAINING, target)
    known, new = matrices(fit)
    machine = svm.LinearSVC(C=2, loss="hinge", tol=1e-6, max_iter=10**5)
    expected = OneVsOneClassifier(machine).fit(known, target).predict(new)
    assert np.mean(fit.predict(UNSEEN) == expected) >= 0.99


def test_emphasis_favours_telling_terms_and_keeps_each_rows_length():
    counts = np.array([[9.0, 0, 5], [0, 9, 5], [0, 0, 0], [0, 0, 0]])
    matrix = Matrix.of(csr_matrix(counts))
    emphasis = class_emphasis(matrix, np.array([0, 1, 0, 1]), 2)
    assert emphasis == pytest.approx([np.log(9.3 / 0.3) / 2 + 0.2] * 2 + [0.2])
    scaled = emphasised(matrix, emphasis).to_scipy().toarray()
    assert np.linalg.norm(scaled, axis=1) == pytest.approx(np.linalg.norm(counts, axis=1))
    assert scaled[0, 0] / scaled[0, 2] == pytest.approx(9 / 5 * emphasis[0] / emphasis[2])


def test_rbf_machines_are_near_libsvm():
    # Only near: LIBSVM has an intercept of its own, outside the penalty.
    fit = Svr(kernel="rbf", c=1, gamma=0.5, epsilon=0.1, tolerance=1e-7).fit(TRAINING, RATINGS)
    known, new = matrices(fit)
    expected = svm.SVR(C=1, gamma=0.5, epsilon=0.1).fit(known, RATINGS).predict(new)
    assert np.abs(fit.predict(UNSEEN) - expected).mean() < 0.01
    classifier = Svm(kernel="rbf", c=3, gamma=0.5, emphasis=False, tolerance=1e-7).fit(
        TRAINING, CLASSES
    )
    expected = svm.SVC(C=3, gamma=0.5).fit(known, CLASSES).predict(new)
    assert np.mean(classifier.predict(UNSEEN) == expected) > 0.95


@pytest.mark.parametrize(("landmarks", "error"), [(500, 1e-4), (100, 0.01)])
def test_rbf_features_give_the_kernel(landmarks, error):
    _, matrix = TextVectorizer.fit(TRAINING, TextOptions())
    design, rows = (
        KernelFeatureMap.rbf(matrix, 0.5, landmarks, 0).design,
        matrix.to_scipy().toarray(),
    )
    features = np.hstack([rows * design.scales[:, None], design.dense])
    assert np.abs(features @ features.T - rbf_kernel(rows, gamma=0.5)).mean() < error


@pytest.mark.parametrize("name", ["ridge", "bayes", "svm"])
def test_experience_leaves_no_user_in_a_model_without_histories(name, tmp_path):
    table = REVIEWS.table[:200].with_columns(user=pl.format("secret-{}", "user"))
    model = at.train(table, name, holdout=0, experience=True)
    model.without_histories().save(tmp_path / "model")
    assert b"secret-" not in (tmp_path / "model").read_bytes()
    shared, row = at.load(tmp_path / "model"), {"text": table["text"][0]}
    known = shared.predict(row | {"user": table["user"][0]})
    assert known["prediction"][0] == model.predict(row)["prediction"][0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("svm", {"kernel": "rbf"}),
        ("svr", {"kernel": "rbf"}),
        ("bayes", {"select": "deviation"}),
        ("ridge", {"lemmas": True, "without_tags": "DET,X", "length": True, "experience": True}),
    ],
)
def test_a_saved_model_predicts_the_same_one_row_at_a_time(name, options, tmp_path):
    model = at.train(REVIEWS.table[:200], name, holdout=0, **options)
    model.save(tmp_path / "model")
    texts, loaded = [*REVIEWS.table["text"][600:604], "zzz"], at.load(tmp_path / "model")
    singly = [loaded.predict([text])["prediction"][0] for text in texts]
    assert singly == pytest.approx(model.predict(texts)["prediction"].to_list(), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in NAMES]
    + [("svm", {"kernel": "rbf"}), ("svr", {"kernel": "rbf"})]
    + [("bayes", {"select": "chi2"}), ("bayes", {"select": "deviation", "complement": True})],
)
def test_no_terms_or_one_class_still_give_answers(name, options):
    unique = Dataset.of(pl.DataFrame({"text": [f"w{n}" for n in range(30)]}), Schema())
    learner = make_learner(name, options)
    assert np.isfinite(learner.fit(unique, np.arange(30.0) % 3).predict(UNSEEN)).all()
    assert learner.fit(TRAINING, np.full(500, 4.0)).predict(UNSEEN) == pytest.approx(4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bayes", {"alpha": 0}),
        ("bayes", {"threshold": 2}),
        ("lasso", {"alpha": 0}),
        ("elastic-net", {"l1_ratio": 0}),
        ("svm", {"gamma": 1}),
        ("svr", {"epsilon": -1}),
        ("svr", {"tags": "ADJECTIVE"}),
    ],
)
def test_bad_options_are_named(name, options):
    with pytest.raises(at.OptionError, match=next(iter(options))):
        make_learner(name, options)
