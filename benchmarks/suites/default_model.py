"""The default model: training, loading and predicting, beside scikit-learn's tf-idf and ridge.

On small files, the peer to beat is a frozen encoder with a ridge.
"""

import importlib
from functools import partial

import numpy as np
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


def small_split(data, rows):
    train, test = split(data)
    return train.sample(min(rows, train.height), seed=0), test.sample(min(500, test.height), seed=0)


def our_small_file(data, rows, name):
    import aftertaste as at

    if name == "pretrained":
        importlib.import_module("transformers.modeling_utils")  # Untimed, as the peer's is.
    train, test = small_split(data, rows)
    return lambda: error(at.train(train, name).predict(test.select("text"))["prediction"], test)


def frozen_encoder(data, rows):
    """As its model card shows it, on up to 256 word pieces, in bfloat16 where that is quick."""
    import torch
    from sklearn.linear_model import RidgeCV
    from transformers import AutoModel, AutoTokenizer

    from aftertaste.learners.blend.components.encoder import DEFAULT_ENCODER
    from aftertaste.learners.neural.precision import has_fast_bfloat16

    train, test = small_split(data, rows)
    texts = np.array(["query: " + text for text in [*train["text"], *test["text"]]], object)
    dtype = torch.bfloat16 if has_fast_bfloat16(torch.device("cpu")) else torch.float32

    @torch.inference_mode()
    def work():
        encoder = AutoModel.from_pretrained(DEFAULT_ENCODER).to(dtype)
        tokenizer = partial(AutoTokenizer.from_pretrained(DEFAULT_ENCODER), return_tensors="pt")
        vectors = np.empty((len(texts), encoder.config.hidden_size))
        for batch in np.array_split(np.argsort([len(text) for text in texts]), len(texts) // 16):
            pieces = tokenizer(list(texts[batch]), padding=True, truncation=True, max_length=256)
            hidden = encoder(**pieces).last_hidden_state * pieces["attention_mask"][:, :, None]
            vectors[batch] = torch.nn.functional.normalize(hidden.float().sum(dim=1)).numpy()
        ridge = RidgeCV(np.logspace(-3, 2, 21)).fit(vectors[: train.height], train["rating"])
        return error(ridge.predict(vectors[train.height :]), test)

    return work


def small_file(data, rows):
    return Comparison(
        f"learn from {rows:,} reviews, and predict 500",
        [
            Contender("aftertaste", partial(our_small_file, data, rows, "blend"), 2),
            Contender("--model pretrained", partial(our_small_file, data, rows, "pretrained"), 1),
            Contender("frozen e5-small-v2 and ridge", partial(frozen_encoder, data, rows), 1),
        ],
    )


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
        *(small_file(data, rows) for rows in (100, 1000)),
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
