import dataclasses
import json
import pickle
import zipfile
from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from aftertaste.data.synthetic.generator import generate
from aftertaste.errors import InputError
from aftertaste.io import (
    clean_rows,
    file_readers,
    read,
    read_batches,
    read_without_text,
    write_table,
)

TRAINING = """
    Who,Beer,Brewery,Mark,Nose,Headline,Words,Date,IBU
    17,Porter,Hill,4,3,Rich,Dark &amp; sweet,25/03/2021,40
    18,Porter,Vale,2,1,Two stars,Thin,01/04/2021,25
    """


@pytest.fixture
def like(read_text):
    options = {"user": "Who", "rating": "Mark", "text": ["Headline", "Words"], "features": ["IBU"]}
    return read_text(TRAINING, **options).schema


def test_batches_keep_every_row_and_use_trainings_names(file_of, like):
    content = "id,words,WHO,Date\n007,<b>Good</b>,17.0,01/04/2021\n008,a,b,c,too,many\n009,,,\n"
    (batch,) = read_batches(file_of(content, "new.csv"), like=like)
    assert batch.raw["id"].to_list() == ["007", "008", "009"]
    assert batch.raw["words"][0] == "<b>Good</b>"
    assert batch.clean.rows() == [("17", datetime(2021, 4, 1), "Good"), *[(None,) * 3] * 2]


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("aroma\n4\n", {"aroma": 4}),
        ("Nose,taste\n40,2\n", {"aroma": None}),
        ("user,item\nu,Porter (Hill)\n", {"user": "u", "item": "Porter (Hill)"}),
        (
            "beer_name,brewer\nPorter,Hill\n",
            {"item": "Porter (Hill)", "item_name": "Porter", "maker": "Hill"},
        ),
        ("comment,rating_a,rating_b\nfine,1,2\n", {"text": "fine"}),
    ],
)
def test_any_subset_of_columns_will_do(file_of, like, content, row):
    (batch,) = read_batches(file_of(content, "new.csv"), like=like)
    assert batch.clean.to_dicts() == [row]


def test_rows_to_predict_warn_of_bad_evidence_but_not_of_ratings(file_of, like, caplog):
    with caplog.at_level("INFO", "aftertaste"):
        list(read_batches(file_of("Mark,Nose\n80,40\nsoon,3\n", "new.csv"), like=like))
    (warning,) = caplog.messages
    assert warning.startswith("Could not use 1 value of aroma")


def test_a_file_with_no_rows_gives_one_empty_batch(file_of):
    (batch,) = read_batches(file_of("text,other\n"))
    assert (batch.raw.shape, batch.clean.shape) == ((0, 2), (0, 1))


def test_batches_share_their_columns_and_whole_column_decisions(file_of, small_blocks):
    records = [{"rating": 4, "date": "03/04/2021", "n": 1}] * 60
    records += [{"rating": 44, "date": "25/04/2021", "n": 1.5, "late": ["x"]}]
    path = file_of("".join(json.dumps(record) + "\n" for record in records))
    batches = list(read_batches(path))
    assert len(batches) > 3
    assert pl.concat(batch.raw for batch in batches).row(-1) == (44, "25/04/2021", 1.5, ["x"])
    assert_frame_equal(pl.concat(batch.clean for batch in batches), read(path).table)


def test_ratings_on_another_scale_than_the_models_are_refused(file_of, like):
    with pytest.raises(InputError, match="scale that the model learned, 1 to 5"):
        read(file_of("Mark\n7\n8\n9\n3\n", "new.csv"), like=like).for_training()


def shipped(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.fixture
def folder(tmp_path, small_blocks):
    """Overlapping files in several formats, beside a table of items."""
    table = generate(20).table
    reviews = table.drop("item_name", "maker", "style", "abv")
    for number, ending in enumerate(["csv", "jsonl", "parquet", "json", "xlsx"]):
        write_table(reviews[4 * number : 4 * number + 5], tmp_path / f"part-{number}.{ending}")
    with zipfile.ZipFile(tmp_path / "part-5.zip", "w") as archive:
        archive.write(tmp_path / "part-0.csv", "again.csv")
    write_table(table.select("item", "style").unique(), tmp_path / "beers.csv")
    return tmp_path


def test_reading_without_text_on_other_machines_gives_what_read_gives(folder):
    texts = []

    def run(tasks):
        for task in tasks:
            scan, batches = shipped(shipped(task)())
            texts.extend(batches)
            yield scan

    lean, whole = read_without_text(folder, list, run), read(folder)
    assert pl.concat(texts).equals(whole.table["text"])
    assert_frame_equal(lean.table.cast({pl.Categorical: pl.String}), whole.table.drop("text"))
    assert (lean.schema, lean.reading) == (whole.schema, whole.reading)
    assert lean.training_rows().equals(whole.training_rows())
    assert json.loads(json.dumps(dataclasses.asdict(lean.reading)))["counts"]["repeats"] == 9


def test_each_file_can_be_read_on_another_machine(folder):
    whole = read(folder)
    readers = file_readers(folder, like=whole.schema)
    assert len(readers) == 6
    batches = [batch.clean for reader in readers for batch in shipped(reader)()]
    assert_frame_equal(pl.concat(batches), whole.table)


def test_python_rows_come_out_as_the_files_rows_do(file_of, like):
    path = file_of(TRAINING)
    rows = pl.read_csv(path).to_dicts()
    assert_frame_equal(
        clean_rows(rows, like), read(path, like=like).table, check_column_order=False
    )


def test_python_values(like):
    assert clean_rows(["a <b>b</b>", None, " ", "c"], like)["text"].to_list() == [
        "a b",
        None,
        None,
        "c",
    ]
    assert (
        clean_rows([{"user": 17}, {"Who": 17.0}, {"user": "17"}], like)["user"].to_list()
        == ["17"] * 3
    )
    assert clean_rows([{}], like).height == 1


@pytest.mark.parametrize(
    "row",
    [
        {"txt": "a"},
        {"text": 4},
        {"user": [1]},
        {"aroma": "lots"},
        {"aroma": 9},
        {"aroma": True},
        {"abv": float("inf")},
        {"time": "soon"},
        {"year": 10**9},
        {"IBU": 10**400},
    ],
)
def test_a_bad_field_is_named(like, row):
    with pytest.raises(InputError, match=f"'{next(iter(row))}'"):
        clean_rows([row], like)
