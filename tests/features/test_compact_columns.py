import numpy as np
import polars as pl

from aftertaste.data.scale import Scale
from aftertaste.data.schema import Schema
from aftertaste.features import dataset
from aftertaste.features.ids import Labels


def test_aspects_take_less_room_only_where_no_value_changes(monkeypatch):
    monkeypatch.setattr(dataset, "_MANY_ROWS", 0)
    table = pl.DataFrame({"aroma": [4.25, None], "taste": [4.1, 3.0], "look": [1e9, 1.0]})
    rows = dataset.Dataset.of(table, Schema(aspects=dict.fromkeys(table.columns, Scale(1, 5))))
    assert [column.itemsize for column in rows.number_columns.values()] == [2, 8, 8]
    assert rows.numbers("aroma").dtype == np.float64
    np.testing.assert_array_equal(rows.matrix(table.columns), table.to_numpy())


def test_categories_get_the_codes_that_strings_do():
    pl.Series(["seen first", "b"], dtype=pl.Categorical)
    for values in (["c", None, "b", "c", "a"] * 500, [None] * 2500):
        found, wanted = Labels.of_column(pl.Series(values, dtype=pl.Categorical)), Labels.of(values)
        assert found.names == wanted.names and found.codes.dtype == np.int32
        np.testing.assert_array_equal(found.codes, wanted.codes)
