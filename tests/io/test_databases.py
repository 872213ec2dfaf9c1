"""These run on SQLite and DuckDB, and on PostgreSQL where `.ci/postgresql` has started one."""

import json
import os
import re
import secrets
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import aftertaste as at
from aftertaste.io import read_batches

SERVER = os.environ.get("AFTERTASTE_TEST_POSTGRESQL")
SYSTEMS = ["sqlite", "duckdb", "postgresql"]
ROWS = pl.DataFrame({"stars": [5, 1, 3], "review": ["Crisp.", "=Flat'); --", None]})


class Store:
    """A new database, with the driver's own access to it."""

    def __init__(self, system, address):
        self.system, self.address = system, str(address)
        self.url = address if system == "postgresql" else f"{system}:///{address}"

    def run(self, *statements):
        driver = pytest.importorskip(f"adbc_driver_{self.system}.dbapi")
        options = {} if self.system == "duckdb" else {"autocommit": True}
        with closing(driver.connect(self.address, **options)) as link, link.cursor() as cursor:
            for sql in statements:
                cursor.execute(sql)
                rows = cursor.fetchall() if sql.startswith("SELECT") else None
            if not options:
                link.commit()
            return rows

    def table(self, name):
        return f"{self.url}?table={name}"


@pytest.fixture(params=SYSTEMS)
def store(request, tmp_path):
    pytest.importorskip(f"adbc_driver_{request.param}")
    if request.param != "postgresql":
        return Store(request.param, tmp_path / "my shop.db")
    if not SERVER:
        pytest.skip("AFTERTASTE_TEST_POSTGRESQL names no server")
    name = f"test_{secrets.token_hex(4)}"
    Store("postgresql", f"{SERVER}/postgres").run(f"CREATE DATABASE {name}")
    request.addfinalizer(
        lambda: Store("postgresql", f"{SERVER}/postgres").run(f"DROP DATABASE {name}")
    )
    return Store("postgresql", f"{SERVER}/{name}")


def only(system):
    return pytest.mark.parametrize("store", [system], indirect=True)


def raw(source, **options):
    return pl.concat(batch.raw for batch in read_batches(source, **options))


def test_a_table_a_query_and_a_frame_give_the_same_reviews_and_model(store, beers):
    rows = beers.train[:400]
    at.write_table(rows, store.table("reviews"))
    expected = at.read(rows).table
    assert_frame_equal(at.read(store.url).table, expected)
    assert_frame_equal(at.read(store.url, table="reviews").table, expected)
    liked = at.read(store.url, query="SELECT * FROM reviews WHERE rating >= 4 -- liked\n;")
    assert_frame_equal(liked.table, expected.filter(pl.col("rating") >= 4))
    ours, theirs = (at.train(each, "ridge", holdout=0) for each in (store.url, rows))
    answers = ours.predict(store.url, table="reviews")["prediction"]
    assert answers.to_list() == pytest.approx(theirs.predict(rows)["prediction"].to_list())


def test_commands_read_and_write_and_show_no_password(store, command, beers):
    at.write_table(beers.train[:400], store.table("reviews"))
    at.write_table(pl.DataFrame({"item": ["b1"], "price": [4.5]}), store.table("beers"))
    source = [store.url, "--table", "reviews"]
    write = ["predict", "m.model", *source, "-o", store.url, "--output-table", "scores"]
    results = [
        command("inspect", *source, "--items", store.table("beers"), "--json"),
        command("convert", *source, "-o", store.table("clean")),
        command("train", *source, "--model", "offsets", "-o", "m.model"),
        command("evaluate", *source, "--model", "mean"),
        command("study", *source, "--only", "seasons", "-o", "study.html"),
        command(*write),
        command(*write, "--if-exists", "append"),
        command("recommend", "m.model", "--candidates", store.table("beers")),
    ]
    assert [result.code for result in results] == [0] * 8, [result.err for result in results]
    assert "price" in json.loads(results[0].out)["roles"]
    assert store.run("SELECT count(prediction) FROM scores") == [(800,)]
    if store.system == "postgresql":
        shown = "".join(result.out + result.err for result in results).encode()
        shown += b"".join(Path(name).read_bytes() for name in ("m.model", "study.html"))
        assert re.search(r":(\w+)@", SERVER)[1].encode() not in shown


def test_an_existing_table_is_kept_unless_told_otherwise(store):
    at.write_table(ROWS, store.table("t"))
    with pytest.raises(at.OutputError, match="already has a table 't'"):
        at.write_table(ROWS[:1], store.table("t"))
    at.write_table(ROWS[:1].select("review", "stars"), store.table("t"), if_exists="append")
    assert_frame_equal(raw(store.table("t")), pl.concat([ROWS, ROWS[:1]]))
    at.write_table(ROWS[:0], store.table("t"), if_exists="replace")
    assert store.run("SELECT stars, review FROM t") == []


@pytest.mark.parametrize("if_exists", ["append", "replace"])
def test_a_failure_halfway_changes_nothing(store, if_exists):
    def frames():
        yield ROWS
        raise KeyboardInterrupt

    store.run("CREATE TABLE t (stars bigint CHECK (stars > 1), review text)")
    store.run("INSERT INTO t VALUES (4, 'Kept')")
    for name in ("t", "new"):
        with pytest.raises(KeyboardInterrupt):
            at.write_table(frames(), store.table(name), if_exists=if_exists)
    with pytest.raises(at.OutputError, match="half written"):
        at.write_table(ROWS, store.table("t"), if_exists="append")
    assert raw(store.url).rows() == [(4, "Kept")]


def test_an_input_is_never_the_output(store, command):
    at.write_table(ROWS, store.table("t"))
    for source in ([], ["--table", "t"], ["--query", "SELECT * FROM t WHERE stars > 4"]):
        result = command(
            "convert", store.url, *source, "-o", store.table("t"), "--if-exists=replace"
        )
        assert "also an input" in result.err
    assert_frame_equal(raw(store.url), ROWS)


def test_names_stay_names(store, command):
    odd = 'a"; DROP TABLE kept; --'
    rows = ROWS.with_columns(pl.lit(1, pl.Int64).alias(n) for n in (odd, "order", "é %s ? $1"))
    at.write_table(ROWS, store.table("kept"))
    at.write_table(rows, store.table(odd.replace(" ", "%20")))
    at.write_table(rows, store.table(odd.replace(" ", "%20")), if_exists="append")
    assert_frame_equal(raw(store.url, table=odd), pl.concat([rows, rows]))
    assert store.run("SELECT count(*) FROM kept") == [(3,)]


def test_reading_changes_nothing_and_names_what_is_wrong(store):
    for name in ("a", "b"):
        at.write_table(ROWS, store.table(name))
    for options, message in [
        ({}, "has the tables 'a'.*'b'"),
        ({"table": "c.csv"}, "no table 'c.csv'. It has 'a'"),
        ({"query": "SELECT nothing_such FROM a"}, "Cannot read .*nothing_such"),
        ({"query": "DELETE FROM a RETURNING *"}, "Cannot read"),
        ({"table": "a", "query": "SELECT 1"}, "not both"),
    ]:
        with pytest.raises(at.AftertasteError, match=message):
            at.read(store.url, **options)
    assert store.run("SELECT count(*) FROM a") == [(3,)]
    assert len(at.read(store.url, query="SELECT * FROM a WHERE stars > 9")) == 0


def test_many_rows_come_in_batches_and_in_order(store):
    rows = pl.select(id=pl.int_range(150_000)).with_columns(stars=pl.col("id") % 5 + 1)
    at.write_table(rows, store.table("t"))
    batches = list(read_batches(store.url, query="SELECT * FROM t ORDER BY id DESC"))
    assert len(batches) > 1
    assert_frame_equal(pl.concat(batch.raw for batch in batches), rows.reverse())


def test_every_kind_of_column_can_be_written(store):
    values = [date(2024, 3, 4), datetime(2024, 3, 4, 5), Decimal("4.5"), [1, 2], None, True, b"a"]
    rows = pl.DataFrame({f"v{number}": [value] for number, value in enumerate(values)})
    rows = rows.with_columns(
        big=pl.lit(2**64 - 1, pl.UInt64), zoned=pl.col("v1").dt.replace_time_zone("Asia/Tokyo")
    )
    at.write_table(rows, store.table("t"))
    assert raw(store.url).select("v3", "v4", "big").row(0) == ("[1,2]", None, str(2**64 - 1))
    times = [at.read(store.url, time=name).table["time"][0] for name in ("v0", "v1", "zoned")]
    assert times == [datetime(2024, 3, 4), datetime(2024, 3, 4, 5), datetime(2024, 3, 3, 20)]
    assert at.read(store.url, rating="v2").table["rating"][0] == 4.5


@only("sqlite")
def test_sqlite_columns_may_change_type_after_many_rows(store):
    store.run(
        "CREATE TABLE t (user, stars NUMERIC, review TEXT)",
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 3000) "
        "INSERT INTO t SELECT i, 4, NULL FROM n",
        "INSERT INTO t VALUES ('ana', 4.5, 'Crisp.')",
    )
    table = at.read(store.address).table.select("user", "rating", "text")
    assert (table.row(0), table.row(-1)) == (("1", 4, None), ("ana", 4.5, "Crisp."))
    with pytest.raises(at.OutputError, match="'Low' and 'low'"):
        at.write_table(pl.DataFrame({"Low": [1], "low": [2]}), store.table("u"))


@only("sqlite")
def test_a_database_file_is_neither_made_by_reading_nor_replaced(store, command):
    with pytest.raises(at.InputError, match="No such file"):
        at.read(store.url)
    assert not Path(store.address).exists()
    at.write_table(ROWS, store.table("t"))
    assert "also an input" in command("train", store.url, "-o", store.address).err


@pytest.mark.parametrize("store", ["duckdb", "postgresql"], indirect=True)
def test_types_that_polars_lacks_do_not_stop_reading(store):
    at.write_table(ROWS, store.table("t"))
    odd = "interval '1 day' AS a, 'infinity'::date AS b, '-infinity'::timestamptz AS c"
    price = "4.5::money" if store.system == "postgresql" else "4.5"
    rows = raw(store.url, query=f"SELECT stars, {odd}, {price} AS price FROM t")
    assert rows.drop("a").row(0) == (5, None, None, 4.5)


@only("duckdb")
def test_another_kind_of_file_is_not_taken_for_a_database(store, tmp_path):
    at.write_table(ROWS, tmp_path / "a.csv")
    with pytest.raises(at.OptionError, match="not a DuckDB database"):
        at.write_table(ROWS, f"duckdb:///{tmp_path}/a.csv?table=t")


@only("postgresql")
def test_postgresql_types_survive_a_round_trip(store):
    key, long = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "1" * 25
    columns = '("user" uuid, item numeric, stars numeric(2, 1), style kind, review varchar(6))'
    store.run(
        "CREATE TYPE kind AS ENUM ('Stout')",
        "CREATE SCHEMA shop",
        f"CREATE TABLE shop.t {columns}",
        f"CREATE TABLE shop.copy {columns}",
        f"INSERT INTO shop.t VALUES ('{key}', {long}, 4.5, 'Stout', 'Crisp.')",
    )
    rows = raw(store.url, table="shop.t")
    assert rows.rows() == [(key, long, 4.5, "Stout", "Crisp.")]
    at.write_table(rows, store.table("shop.copy"), if_exists="append")
    with pytest.raises(at.OutputError, match="too long"):
        longer = rows.with_columns(review=pl.lit("Far too long"))
        at.write_table(longer, store.table("shop.copy"), if_exists="append")
    assert store.run("SELECT count(*) FROM shop.t NATURAL JOIN shop.copy") == [(1,)]


@only("postgresql")
@pytest.mark.parametrize(
    "form",
    [
        "u:hunter2@{}",
        "u:hunter2@hunter2@{}",
        "u:hunter2/x@{}",
        "u:hunter2%zz@{}",
        "{}?password=hunter2",
        "{}?password=x&hunter2=y",
        "{}?password=x@hunter2",
    ],
)
def test_a_refused_password_is_not_shown(store, command, form):
    url = "postgresql://" + form.format(store.url.rpartition("@")[2])
    for arguments in (["inspect", url], ["predict", url, "x.csv"], ["train", url, "-o", url]):
        result = command(*arguments)
        assert result.code == 1
        assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize(
    "name", ["mysql://u:hunter2@db/x", "jdbc:x://db/x?password=hunter2", "host=db password=hunter2"]
)
def test_other_connection_strings_are_refused_without_their_password(name, command):
    at.write_table(ROWS, "a.csv")
    for arguments in (["inspect", name], ["convert", "a.csv", "-o", name]):
        result = command(*arguments)
        assert result.code == 1
        assert "hunter2" not in result.err


@only("sqlite")
def test_a_text_that_looks_like_a_url_is_never_opened(store, ridge, tmp_path):
    url = f"sqlite:///{tmp_path}/x.db"
    assert ridge.predict([url])["text"].to_list() == [url]
    with pytest.raises(at.OptionError, match="table= or query="):
        ridge.predict(url)
