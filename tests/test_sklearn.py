import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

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
