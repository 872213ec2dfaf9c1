"""The default model: training, loading and predicting, beside scikit-learn's tf-idf and ridge."""

from functools import partial

import polars as pl

from benchmarks.harness import Command, Comparison, Contender, aftertaste
from benchmarks.suites.text import error, script, split, their_pipeline

REVIEW = "Pours a hazy gold with a thick head. Not much aroma, but crisp and not bad at all."


def their_fit(data):
    table = pl.read_parquet(data, columns=["text", "rating"]).drop_nulls()
    texts, model = table["text"].to_list(), their_pipeline()

    def work():
        model.fit(texts, table["rating"].to_numpy())

    return work


def our_batch(data):
    import aftertaste as at

    train, test = split(data, None)
    model = at.train(train, holdout=0)
    return lambda: error(model.predict(test.select("text"))["prediction"], test)


def their_batch(data):
    train, test = split(data)
    model = their_pipeline().fit(train["text"].to_list(), train["rating"].to_numpy())
    texts = test["text"].to_list()
    return lambda: error(model.predict(texts), test)


def thousand_times(data, method, columns):
    import aftertaste as at

    call = getattr(at.load(data.with_name("default.model")), method)
    row = pl.read_parquet(data, n_rows=1).row(0, named=True) | {"text": REVIEW}
    asked = {name: row[name] for name in columns if name in row}

    def work():
        for _ in range(1000):
            call(asked)

    return work


def load(data):
    import aftertaste as at

    def work():
        at.load(data.with_name("default.model")).predict(REVIEW)

    return work


def cases(data):
    model, small = data.with_name("default.model"), data.with_name("small.parquet")
    table = pl.read_parquet(data)
    table.sample(min(table.height, 1000), seed=0).write_parquet(small)
    calls = [
        ("predict from text", "predict", ["text"]),
        ("predict from text, user and item", "predict", ["text", "user", "item"]),
        ("explain", "explain", ["text"]),
    ]
    return [
        Comparison(
            "default train with its evaluation",
            [
                Command("aftertaste, whole process", aftertaste("train", data, "-o", model), 2),
                Contender("one scikit-learn fit", partial(their_fit, data), repeats=1),
                script(data),
            ],
        ),
        Comparison(
            "batch prediction from raw text",
            [
                Contender("aftertaste", partial(our_batch, data), repeats=5),
                Contender("scikit-learn", partial(their_batch, data)),
            ],
        ),
        Comparison(
            "1,000 single calls (so seconds read as milliseconds a call)",
            [Contender(name, partial(thousand_times, data, *call), 2) for name, *call in calls],
        ),
        Comparison(
            "load, and the first prediction", [Contender("aftertaste", partial(load, data))]
        ),
        Comparison(
            "start-up",
            [
                Command("--help", aftertaste("--help")),
                Command("predict --text", aftertaste("predict", model, "--text", REVIEW)),
                Command("train on 1,000 rows", aftertaste("train", small, "-o", f"{small}.model")),
            ],
        ),
    ]
