from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from aftertaste import InputError
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.validation.groups import related_rows
from aftertaste.validation.splits import assign_folds, evaluation_splits, hold_out

LONG = "one two three four five six seven eight nine ten "


def features(**columns):
    return Dataset.of(pl.DataFrame(columns), Schema())


def test_groups_join_copies_and_repeated_pairs_in_a_chain():
    rows = features(
        user=["a", "b", "b", "c", "d", None, None],
        item=["x", "y", "y", "z", "z", "x", "x"],
        text=[LONG, LONG.upper() + "!", "other", "Great!", "Great!", None, None],
    )
    assert related_rows(rows).tolist() == [0, 0, 0, 3, 4, 5, 6]


@pytest.mark.parametrize("split", ["random", "user", "item", "time"])
def test_nothing_that_belongs_together_straddles_a_split(beers, split):
    copies = beers.train.head(60).with_columns(pl.col("user") + "'", pl.col("time").reverse())
    table = pl.concat(
        [beers.train, copies, beers.train.tail(60).with_columns(text=pl.lit("again"))]
    )
    held = hold_out(Dataset.of(table, Schema()), 0.2, 0, split)
    assert 0.15 < held.mean() < 0.25
    table = table.with_columns(held=held)
    long = table.filter(pl.col("text").str.count_matches(" ") > 12)
    keys = [(long, ["text"]), (table, ["user", "item"])]
    for rows, key in keys + ([(table, [split])] if split in ("user", "item") else []):
        assert rows.group_by(key).agg(pl.col("held").n_unique())["held"].max() == 1
    if split == "time":
        assert table.filter(~held)["time"].max() < table.filter(held)["time"].quantile(0.2)


def test_half_the_rows_sharing_six_texts_still_give_five_folds():
    texts = [LONG + str(n % 6 if n < 600 else n) for n in range(1200)]
    sizes = np.bincount(assign_folds(features(text=texts), 5, 0))
    assert len(sizes) == 5
    assert sizes.min() > 120


def test_rows_that_cannot_be_split_say_why():
    day = datetime(2020, 1, 1)
    with pytest.raises(InputError, match="same time"):
        hold_out(features(time=[day - timedelta(1)] * 5 + [day] * 995), 0.1, 0, "time")
    with pytest.raises(InputError, match="one user"):
        assign_folds(features(user=["me"] * 50), 5, 0, "user")
    with pytest.raises(InputError, match="time="):
        hold_out(features(user=["me"] * 50), 0.1, 0, "time")


def test_small_files_are_cross_validated_repeatedly():
    rounds, method = evaluation_splits(features(text=["a"] * 80), "random", 0.1, None, 0)
    assert np.sum(rounds, axis=0).tolist() == [3] * 80
    assert "repeated" in method


def test_a_refusal_blames_a_stock_text_that_ties_users_together():
    rows = features(user=[f"u{n // 2}" for n in range(40)], text=[LONG, "Fine"] * 20)
    with pytest.raises(InputError, match="copies of a text"):
        hold_out(rows, 0.2, 0, "user")
    with pytest.raises(InputError, match="one user"):
        hold_out(features(user=["a"] * 40, text=[LONG, "Fine"] * 20), 0.2, 0, "user")
