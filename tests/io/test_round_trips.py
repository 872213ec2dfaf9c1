"""Any table, written in any supported form by other code than ours, reads back the same."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import re
import zipfile
from datetime import datetime, timedelta

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from aftertaste.data.synthetic.generator import generate
from aftertaste.errors import InputError
from aftertaste.io import clean_text, convert, read, read_batches, write_table

PIECES = [*"ab ,;|\"'\\{}[]:=@", "é", "’", "日本", "🍺", "\t", "\n", " good", "None", "<3", '""']


def random_rows(seed, count=12, pieces=PIECES):
    rng = random.Random(seed)
    return [
        {
            "user": rng.choice(["ana", "007", "Zoë", "o'neil", "-dash"]),
            "item": rng.choice(["0011", "Porter, dark", 'The "One"', "=sum"]),
            "time": datetime(2020, 1, 1) + timedelta(seconds=rng.randrange(10**8)),
            "rating": rng.choice([None, 1.0, 2.5, 4.0, 5.0]) if number else 4.5,
            "text": "".join(rng.choices(pieces, k=rng.randrange(12))).strip() or None,
            "aroma": float(rng.randint(1, 5)),
        }
        for number in range(count)
    ]


def plain(rows):
    return [row | {"time": str(row["time"])} for row in rows]


def delimited(rows, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), **dialect)
    writer.writeheader()
    for row in rows:
        # An apostrophe before a formula is the escape, so a real one is written twice.
        writer.writerow(row | {"text": re.sub(r"^(?='+(\t|\s*[=@]))", "'", row["text"] or "")})
    return out.getvalue()


def snap(rows):
    def line(key, value):
        return f"review/{key}: {'' if value is None else value}\n"

    return "\n".join("".join(line(*pair) for pair in row.items()) for row in rows)


def python2_dicts(rows):
    def literal(value):
        return repr(value.encode())[1:] if isinstance(value, str) else repr(value)

    lines = (", ".join(f"'{k}': {literal(v)}" for k, v in row.items()) for row in rows)
    return "".join(f"{{{line}}}\n" for line in lines)


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner/reviews.dat", content)
    return out.getvalue()


FORMS = {
    "csv": delimited,
    "tsv": lambda rows: delimited(rows, delimiter="\t", lineterminator="\n"),
    "quoted": lambda rows: delimited(rows, delimiter=";", quoting=csv.QUOTE_ALL),
    "pipes": lambda rows: "\ufeffOur tastings\n\n" + delimited(rows, delimiter="|"),
    "jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
    "array": lambda rows: json.dumps(rows, indent=1, ensure_ascii=False),
    "wrapped": lambda rows: json.dumps({"page": 1, "result": {"reviews": rows}}),
    "dicts": lambda rows: "".join(f"{row!r}\n" for row in rows),
    "ascii dicts": lambda rows: "".join(f"{row!a}\n" for row in rows),
    "python 2 dicts": python2_dicts,
    "snap": snap,
}
PACKINGS = [
    bytes,
    gzip.compress,
    bz2.compress,
    lambda content: lzma.compress(content, preset=0),
    lambda content: pa.compress(content, "zstd", asbytes=True),
    zipped,
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(len(PACKINGS)))
def test_every_form_gives_the_same_table(form, seed, file_of, small_blocks):
    rows = random_rows(seed, pieces=[p for p in PIECES if p != "\n" or form != "snap"])
    content = FORMS[form](plain(rows)).encode("utf-16" if seed == 1 else "utf-8")
    path = file_of(PACKINGS[seed](content), "reviews")
    reviews = read(path)
    assert_frame_equal(reviews.table, pl.DataFrame(rows))
    assert not reviews.reading.left_out
    assert_frame_equal(pl.concat(batch.clean for batch in read_batches(path)), reviews.table)


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_our_own_output_reads_back(ending, tmp_path):
    rows = random_rows(7, 40, [*PIECES, "'=", "+", "-", "&amp;lt;", "<b>", "UPDATED: "])
    for reviews in (read(pl.DataFrame(rows)), generate(50)):
        convert(reviews, path := tmp_path / f"clean.{ending}")
        again = read(path)
        assert_frame_equal(again.table, reviews.table)
        assert again.schema.synthetic == reviews.schema.synthetic


def test_windows_1252_and_pandas(file_of):
    rows = random_rows(3, pieces=["crème ", "It’s ", "– ", "süß"])
    expected = pl.DataFrame(rows)
    assert_frame_equal(read(file_of(delimited(plain(rows)).encode("cp1252"))).table, expected)
    assert_frame_equal(read(expected.to_pandas().set_index("user")).table, expected)


def test_cleaning_clean_text_changes_nothing():
    rng = random.Random(0)
    pieces = ["<", ">", "b", "br", "&", "amp;", "lt;", "gt;", "#13;", " ", "UPDATED:", "<i>", "x"]
    once = clean_text(pl.Series(["".join(rng.choices(pieces, k=8)) for _ in range(5000)]))
    assert clean_text(once).to_list() == once.to_list()


@pytest.mark.parametrize("form", [*FORMS, "parquet", "xlsx", "gz", "zip"])
def test_a_mangled_file_is_read_or_refused_but_never_crashes(form, file_of, tmp_path, small_blocks):
    rng, rows = random.Random(form), plain(random_rows(0, 6))
    if form in ("parquet", "xlsx"):
        write_table(pl.DataFrame(rows), path := tmp_path / f"whole.{form}")
        whole = path.read_bytes()
    elif form in ("gz", "zip"):
        whole = (gzip.compress if form == "gz" else zipped)(delimited(rows).encode())
    else:
        whole = FORMS[form](rows).encode()
    for _ in range(8):
        content = bytearray(whole[: rng.randrange(len(whole))] if rng.random() < 0.3 else whole)
        for _ in range(rng.randrange(1, 5)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.randrange(3)] = bytes(rng.choices(b"\"'\\\n\r,:{}[]x0 \xe9", k=2))
        try:
            reviews = read(file_of(bytes(content), "mangled"))
        except InputError as error:
            assert "mangled" in str(error)
        else:
            assert len(reviews) == reviews.reading.counts["rows"]
