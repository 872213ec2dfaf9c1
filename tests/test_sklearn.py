import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import estimator_checks

import aftertaste as at
from aftertaste.sklearn import RatingRegressor, ReviewVectorizer


def test_the_vectorizer_in_a_searched_pipeline_matches_the_regressor(beers):
    texts, ratings = beers.train["text"][:800].to_list(), beers.train["rating"][:800].to_numpy()
    grid = {"reviewvectorizer__ngrams": [(1, 2), (3, 3)]}
    search = GridSearchCV(make_pipeline(ReviewVectorizer(), Ridge(1)), grid, cv=2).fit(
        texts, ratings
    )
    assert search.best_params_ == {"reviewvectorizer__ngrams": (1, 2)}
    ours = RatingRegressor("ridge", alpha=1, options={"tolerance": 1e-5}).fit(texts, ratings)
    asked = beers.test["text"][:50].to_list()
    np.testing.assert_allclose(ours.predict(asked), search.predict(asked).clip(max=5), atol=0.01)


def test_the_regressor_takes_frames_and_can_be_cloned_searched_and_pickled(beers):
    rows, ratings = (
        beers.train[:600].select("user", "item", "text").to_pandas(),
        beers.train["rating"][:600].to_numpy(),
    )
    search = GridSearchCV(RatingRegressor("ridge"), {"alpha": [1, 1e4]}, cv=2).fit(rows, ratings)
    assert search.best_params_ == {"alpha": 1}
    assert cross_val_score(clone(RatingRegressor()), rows, ratings, cv=2).min() > 0.3
    fitted = RatingRegressor().fit(rows, ratings)
    expected = fitted.predict(rows).tolist()
    assert pickle.loads(pickle.dumps(fitted)).predict(rows).tolist() == expected


def test_the_vectorizer_names_its_columns_and_accepts_missing_text():
    frame = pd.DataFrame({"note": ["Not <b>bad</b>", None, "not bad"]})
    columns = make_column_transformer((ReviewVectorizer(), "note"))
    assert columns.fit_transform(frame).shape == (3, 3)
    assert {name.split("__")[1] for name in columns.get_feature_names_out()} == {
        "not",
        "bad",
        "not bad",
    }


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        ReviewVectorizer().transform(["ale"])
    with pytest.raises(at.InputError, match="list of texts"):
        ReviewVectorizer().fit("one string")
    with pytest.raises(at.InputError, match="finite rating"):
        RatingRegressor().fit(["ale"], [np.nan])
    with pytest.raises(ValueError, match="sparse"):
        ReviewVectorizer().fit(sparse.eye(3))


ESTIMATORS = [ReviewVectorizer(), RatingRegressor("ridge", options={"min_reviews": 1})]
CHECKS = [
    "check_parameters_default_constructible",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_mixin_order",
    "check_get_params_invariance",
    "check_set_params",
    "check_estimators_unfitted",
]
"""The checks that need no numbers as X. The next test does the others' work on texts."""


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("check", CHECKS)
def test_scikit_learns_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, clone(estimator))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_fitting_is_repeatable_and_rows_are_answered_one_by_one(estimator, beers):
    def answers(fitted, X):
        return fitted.predict(X) if is_regressor(fitted) else fitted.transform(X).toarray()

    texts, ratings = beers.train["text"][:60].to_list(), beers.train["rating"][:60].to_list()
    fitted = clone(estimator)
    assert fitted.fit(pd.DataFrame({"text": texts}), ratings) is fitted
    assert fitted.feature_names_in_.tolist() == ["text"]
    expected = answers(fitted, texts)
    assert fitted.get_params() == estimator.get_params()
    assert all(name.endswith("_") for name in vars(fitted).keys() - vars(estimator).keys())
    array = np.array(texts)
    for X in (texts, array, array[:, None], pd.Series(texts), pa.array(texts)):
        np.testing.assert_allclose(answers(fitted.fit(X, ratings), X), expected, rtol=1e-6)
        assert fitted.n_features_in_ == 1 and not hasattr(fitted, "feature_names_in_")
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_allclose(answers(copy, texts[::-3]), expected[::-3], rtol=1e-6)
    for X in ([], np.ones((60, 3)), list(range(60))):
        with pytest.raises(ValueError):
            fitted.fit(X, ratings)


def test_columns_go_by_name(beers):
    rows = beers.train[:100].select("user", "text", note=pl.lit(1)).to_pandas()
    fitted = RatingRegressor("ridge").fit(rows, beers.train["rating"][:100])
    assert fitted.n_features_in_ == 3
    assert fitted.predict(rows[["text", "user"]]).tolist() == fitted.predict(rows).tolist()
    with pytest.raises(ValueError, match="lacks 'text'"):
        fitted.predict(rows[["user"]])


def test_a_search_sets_nested_options_and_leaves_the_given_dict_alone(beers):
    texts, ratings = beers.train["text"][:300].to_list(), beers.train["rating"][:300]
    options = {"min_reviews": 1}
    pipeline = Pipeline([("model", RatingRegressor("ridge", alpha=1, options=options))])
    search = GridSearchCV(pipeline, {"model__options__max_terms": [2, 5000]}, cv=2)
    best = search.fit(texts, ratings).best_estimator_["model"]
    assert best.model_.settings == {"min_reviews": 1, "max_terms": 5000, "alpha": 1}
    assert options == {"min_reviews": 1}


def test_weighted_ridge_is_scikit_learns(beers):
    rows = beers.train[:300].select("user", "item", "text")
    ratings = beers.train["rating"][:300].to_numpy()
    weights = np.random.default_rng(0).exponential(size=300) * (6 - ratings)
    ours = RatingRegressor("ridge", alpha=2).fit(rows, ratings, weights)
    theirs = make_pipeline(ReviewVectorizer(), Ridge(2, tol=1e-8))
    theirs.fit(rows, ratings, ridge__sample_weight=weights)
    expected = theirs.predict(rows).clip(ratings.min(), ratings.max())
    np.testing.assert_allclose(ours.predict(rows), expected, atol=1e-3)
    unwritten = rows[:1].with_columns(text=pl.lit(None, pl.String))
    assert ours.predict(unwritten).item() == pytest.approx(np.average(ratings, weights=weights))
    assert ours.model_.explain("Thin.").words


def test_any_model_drops_rows_of_no_weight_and_refuses_what_it_cannot_weigh(beers):
    rows, ratings = beers.train[:200].select("user", "item"), beers.train["rating"][:200]
    weighted = RatingRegressor("offsets").fit(rows, ratings, np.repeat([2, 0], 100))
    half = RatingRegressor("offsets").fit(rows[:100], ratings[:100])
    assert weighted.predict(rows).tolist() == half.predict(rows).tolist()
    for weights, message in [(range(200), "cannot weigh"), (0, "zero"), ([1], "each of 200")]:
        with pytest.raises(ValueError, match=message):
            RatingRegressor().fit(rows, ratings, weights)


def test_the_vectorizer_learns_no_contact_details():
    texts = ["Write to maria.lopez@example.com or call 555-867-5309"] * 2
    terms = ReviewVectorizer(ngrams=(1, 1)).fit(texts).get_feature_names_out()
    assert set(terms) == {"write", "to", "or", "call"}
