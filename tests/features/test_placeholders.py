import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.features.placeholders import find_placeholders

STOCK = "The user didn't write a review, and has left just a rating."


@pytest.fixture(scope="module")
def table():
    return at.generate(600).table.select("text", "rating")


def planted(table, text, rows):
    return table.with_columns(text=pl.when(rows).then(pl.lit(text, pl.String)).otherwise("text"))


def found_rows(table):
    features = Dataset.of(table, Schema())
    return find_placeholders(features, table["rating"].to_numpy()).rows(features)


EVERY_OTHER = pl.int_range(pl.len()) % 2 == 0
LOVED = pl.col("rating") >= pl.col("rating").quantile(0.7)


@pytest.mark.parametrize("text", [STOCK, "Kein Kommentar", "此用户没有填写评价。", "."])
def test_a_stock_text_is_found_in_any_language(table, text):
    assert (found_rows(planted(table, text, EVERY_OTHER)) == (np.arange(600) % 2 == 0)).all()


def test_a_long_stock_text_is_found_even_with_one_rating(table):
    assert found_rows(planted(table, STOCK, LOVED)).sum() == table.select(LOVED.sum()).item()


def test_what_many_people_really_write_is_text(table):
    assert not found_rows(planted(table, "Great!", LOVED)).any()


def test_a_file_that_repeats_every_text_has_no_stock_text(table):
    assert not found_rows(pl.concat([table[:10]] * 30)).any()


def test_a_stock_text_is_no_text_from_training_to_the_saved_model(table, tmp_path):
    model, blank = (at.train(planted(table, text, EVERY_OTHER), "ridge") for text in (STOCK, None))
    assert model.evaluation.comparisons == blank.evaluation.comparisons
    assert any("300 rows repeat a stock text" in note for note in model.evaluation.notes)
    model.save(tmp_path / "model")
    loaded = at.load(tmp_path / "model")
    answers = loaded.predict([STOCK, "Lovely."]).drop("text")
    assert answers.equals(blank.predict([None, "Lovely."]).drop("text"))
    assert loaded.explain(STOCK).evidence == "none"
