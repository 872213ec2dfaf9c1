import uuid

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import aftertaste as at


class Foreign:
    """Offers the stream protocol and nothing else."""

    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


KINDS = {
    "table": pl.DataFrame.to_arrow,
    "batch": lambda frame: frame.rechunk().to_arrow().to_batches()[0],
    "reader": lambda frame: frame.to_arrow().to_reader(7),
    "foreign": lambda frame: Foreign(frame.to_arrow()),
    "dicts": pl.DataFrame.to_dicts,
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_streams_and_dicts_give_what_a_frame_gives(kind, beers, ridge):
    rows = beers.test[:200]
    assert_frame_equal(at.read(kind(rows)).table, at.read(rows).table)
    assert ridge.predict(kind(rows))["prediction"].equals(ridge.predict(rows)["prediction"])
    assert at.train(kind(rows), "mean", holdout=0).rows == at.train(rows, "mean", holdout=0).rows


def test_a_reader_can_be_read_again(beers):
    reader = beers.test[:50].to_arrow().to_reader()
    assert len(at.read(reader)) == len(at.read(reader)) == 50


def test_dicts_may_differ_in_keys_and_types(ridge):
    key = uuid.uuid4()
    rows = [
        {"stars": 4, "author": {"id": 7}, "item": key},
        {"stars": "2/5", "review": "Flat."},
        {"stars": float("nan")},
    ]
    assert at.read(rows).table.select("user", "item", "rating", "text").rows() == [
        ("7", str(key), 4, None),
        (None, None, 2, "Flat."),
        (None, None, None, None),
    ]
    assert ridge.predict([{"blurb": "Flat."}], text="blurb")["evidence"][0].startswith("text")
    assert ridge.predict(pa.array(["Flat.", None])).height == 2


def test_what_is_no_table_is_named():
    def batches():
        yield pa.record_batch({"stars": [1]})
        raise OSError("the line dropped")

    for source, message in [
        (pa.chunked_array([[1]]), "as a table"),
        (pa.table([[1], [2]], ["id", "id"]), "two columns named 'id'"),
        (pa.RecordBatchReader.from_batches(pa.schema({"stars": pa.int64()}), batches()), "dropped"),
        ([{"stars": 1}, "Flat."], "nothing else"),
    ]:
        with pytest.raises(at.InputError, match=message):
            at.read(source)
