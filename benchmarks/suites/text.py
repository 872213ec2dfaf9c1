"""Tf-idf and ridge beside scikit-learn and Vowpal Wabbit."""

import re
import sys
from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import Command, Comparison, Contender, aftertaste

PENALTIES = 2.0 ** np.arange(-3, 5)
SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
table = pd.read_parquet(sys.argv[1], columns=["text", "rating"]).dropna()
model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True), Ridge(1))
pickle.dump(model.fit(table["text"], table["rating"]), open(sys.argv[2], "wb"))
"""


def split(data, columns=("text", "rating")):
    """Nine tenths to learn from and one to test on."""
    table = pl.read_parquet(data, columns=columns).drop_nulls(["text", "rating"])
    held = np.random.default_rng(0).random(table.height) < 0.1
    return table.filter(~held), table.filter(held)


def error(predicted, test):
    return float(np.mean((np.asarray(predicted) - test["rating"].to_numpy()) ** 2))


def their_vectorizer():
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)


def our_vectorizer():
    from aftertaste.sklearn import ReviewVectorizer

    return ReviewVectorizer()


def tfidf(vectorizer, data):
    texts, fresh = split(data)[0]["text"], vectorizer()
    given = texts if vectorizer is our_vectorizer else texts.to_list()

    def work():
        fresh.fit_transform(given)

    return work


def our_ridge(data):
    import aftertaste as at

    train, test = split(data)

    def work():
        model = at.train(train, "ridge", alpha=1, holdout=0)
        return error(model.predict(test.select("text"))["prediction"], test)

    return work


def their_pipeline():
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    return make_pipeline(their_vectorizer(), Ridge(1))


def their_ridge(data):
    (train, test), model = split(data), their_pipeline()
    texts, asked = train["text"].to_list(), test["text"].to_list()
    return lambda: error(model.fit(texts, train["rating"].to_numpy()).predict(asked), test)


def vowpal_wabbit(data):
    from vowpalwabbit import Workspace

    train, test = split(data)
    examples, cache = data.with_name("examples.vw"), data.with_name("examples.cache")

    def words(text):
        return " ".join(re.findall(r"\w+", text.lower()))

    def work():
        examples.write_text("".join(f"{rating} | {words(text)}\n" for text, rating in train.rows()))
        options = f"-d {examples} --cache_file {cache} -k --passes 3 --holdout_off --ngram 2 -b 22"
        # The best of five settings tried on beer reviews. Its defaults give a far larger error.
        model = Workspace(f"{options} --constant {train['rating'].mean()} -l 0.05", quiet=True)
        return error([model.predict(f"| {words(text)}") for text in test["text"]], test)

    return work


def our_search(data):
    from aftertaste.features.csr import Matrix
    from aftertaste.learners.text.ridge import choose_penalty, solve_ridge

    (train, test), vectorizer = split(data), our_vectorizer()
    matrix, ratings = Matrix.of(vectorizer.fit_transform(train["text"])), train["rating"].to_numpy()
    asked, folds = vectorizer.transform(test["text"]), np.arange(train.height) % 5

    def work():
        penalty, _ = choose_penalty(matrix, ratings, folds, PENALTIES)
        weights, intercept = solve_ridge(matrix, ratings, penalty)
        return error(asked @ weights + intercept, test)

    return work


def their_search(data):
    from joblib.externals.loky import get_reusable_executor
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV, PredefinedSplit

    (train, test), vectorizer = split(data), our_vectorizer()
    matrix, asked = vectorizer.fit_transform(train["text"]), vectorizer.transform(test["text"])
    folds = PredefinedSplit(np.arange(train.height) % 5)
    search = GridSearchCV(Ridge(), {"alpha": PENALTIES}, cv=folds, n_jobs=-1)

    def work():
        search.fit(matrix, train["rating"].to_numpy())
        # Idle workers would otherwise hold this process open for five minutes.
        get_reusable_executor().shutdown(kill_workers=True)
        return error(search.predict(asked), test)

    return work


def script(data):
    argv = [sys.executable, "-c", SCRIPT, str(data), str(data.with_name("theirs.pickle"))]
    return Command("scikit-learn tf-idf and ridge script", argv, repeats=1)


def cases(data):
    output = data.with_name("ridge.model")
    command = aftertaste(
        "train", data, "-o", output, "--model=ridge", "--set=alpha=1", "--holdout=0"
    )
    return [
        Comparison(
            "tf-idf of words and pairs",
            [
                Contender("ReviewVectorizer", partial(tfidf, our_vectorizer, data)),
                Contender("TfidfVectorizer", partial(tfidf, their_vectorizer, data), repeats=1),
            ],
        ),
        Comparison(
            "tf-idf, ridge at a fixed penalty, and predicting",
            [
                Contender("aftertaste", partial(our_ridge, data)),
                Contender("scikit-learn", partial(their_ridge, data), repeats=1),
                Contender("Vowpal Wabbit, 3 passes", partial(vowpal_wabbit, data), repeats=1),
            ],
        ),
        Comparison(
            "file to saved ridge, whole process", [Command("aftertaste", command), script(data)]
        ),
        Comparison(
            "5-fold search over 8 penalties, and the refit",
            [
                Contender("aftertaste", partial(our_search, data)),
                Contender("GridSearchCV on every core", partial(their_search, data), repeats=1),
            ],
        ),
    ]
