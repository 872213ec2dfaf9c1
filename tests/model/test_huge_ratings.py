import polars as pl
import pytest

import aftertaste as at


@pytest.mark.parametrize("name", ["blend", "ridge"])
def test_ratings_that_would_overflow_are_refused(beers, name):
    table = beers.train.head(200).select("text", pl.col("rating") * 1e30)
    with pytest.raises(at.InputError, match="too large to learn"):
        at.train(table, name)
