"""Add models of the current format, trained on generated reviews, with what they predict.

Run this once after raising `FORMAT` or adding a learner. It never replaces a file.
"""

import json
from pathlib import Path
from unittest import mock

import polars as pl

import aftertaste as at
from aftertaste.learners.blend.components import bag
from aftertaste.learners.registry import LEARNERS
from aftertaste.model.storage import FORMAT

TEXT = "Lovely aroma of crème brûlée 👍, but thin and not very fresh. 3.5/5"
ROWS = [
    {},
    {"text": TEXT},
    {"user": "u1", "item": "b2"},
    {"user": "stranger", "style": "Oatmeal Stout", "abv": 6, "time": "2030-01-01"},
    {"aroma": 4, "taste": 2.5},
    {"text": TEXT, "user": "u1", "item": "b2", "time": "2018-05-01", "aroma": 4},
]


def keep(label, name, rows, **options):
    path = Path(__file__).with_name(f"format-{FORMAT}-{label}.model")
    if path.exists():
        return
    table = at.generate(rows, users=30, items=25 if rows < 500 else 100, words=12).labelled()
    if "features" in options:
        table = table.with_columns(served=pl.when(pl.col("abv") > 6).then(pl.lit("bottle")))
    stating = pl.when(pl.int_range(pl.len()) % 10 == 0).then(pl.format("{} {}/5", "text", "rating"))
    model = at.train(table.with_columns(text=stating.otherwise("text")), name, holdout=0, **options)
    model.save(path)
    answers = model.predict(ROWS).select("prediction", "low", "high").rows()
    expected = {"rows": ROWS, "answers": answers}
    if model.can_recommend:
        expected["recommended"] = model.recommend("u1", 5)["item"].to_list()
    path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    for name in LEARNERS.keys() - {"encoder", "pretrained"}:
        keep(name, name, 100)
    keep("text-options", "ridge", 100, lemmas=True, stop_words=True, length=True, experience=True)
    keep("blend-features", "blend", 200, features=["served"])
    keep("svm-rbf", "svm", 100, kernel="rbf")
    keep("svr-rbf", "svr", 100, kernel="rbf")
    with mock.patch.object(bag, "MIN_ROWS", 0):
        keep("blend-networks", "blend", 1600)
