import csv
import io
import json
import sys
import zipfile

import polars as pl
import pytest
from typer.testing import CliRunner

from aftertaste.cli import build_app
from aftertaste.errors import OptionError, OutputError
from aftertaste.io import convert, read, write_table

FORMULAS = ["=1+1", "+cmd", "-ish", "@home", "'=quoted", "{=A1}", "plain"]


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    frame = pl.DataFrame({"text": FORMULAS, "=n": -1.5, "typed": "-2"})
    write_table(frame, path := tmp_path / "out.csv")
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["text", "'=n", "typed"]
    assert rows == [[f"'{t}" if t in FORMULAS[:5] else t, "-1.5", "-2"] for t in FORMULAS]
    write_table(frame, book := tmp_path / "out.xlsx")
    assert b"<f" not in zipfile.ZipFile(book).read("xl/worksheets/sheet1.xml")
    assert read(path).table["text"].to_list() == read(book).table["text"].to_list() == FORMULAS


@pytest.mark.parametrize("ending", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_batches_make_one_table_and_a_failure_leaves_the_old_one(tmp_path, ending):
    frame = pl.DataFrame({"rating": [4.0, 2.0], "tags": [["a"], None]})
    write_table([frame.clear(), frame, frame], path := tmp_path / f"out.{ending}")

    def failing():
        yield frame
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(failing(), path)
    assert read(path).table["rating"].to_list() == [4, 2, 4, 2]
    assert list(tmp_path.iterdir()) == [path]


def test_outputs_that_cannot_be_are_refused(file_of, tmp_path):
    path = file_of("rating,text\n4," + "x" * 40_000 + "\n")
    with pytest.raises(OutputError, match="also an input"):
        convert(tmp_path, path)
    with pytest.raises(OptionError, match=r"\.parquet"):
        convert(path, tmp_path / "out.doc")
    with pytest.raises(OutputError, match="32,767 characters"):
        convert(path, tmp_path / "out.xlsx")


def test_the_commands(file_of):
    path = str(file_of("Stars,Comment,Shoe size\n4,[red]Good,9\n5,Fine,8\nlots,Odd,7\n"))

    def run(*arguments):
        return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout

    shown = run("inspect", path)
    assert all(part in shown for part in ("[red]Good", "Not used: Shoe size", "'lots'", "line 4"))
    assert json.loads(run("inspect", path, "--json"))["roles"]["rating"] == ["Stars"]
    assert run("convert", path) == "rating,text\n4.0,[red]Good\n5.0,Fine\n,Odd\n"


@pytest.mark.parametrize(
    "table",
    [{"text": ["🍺" * 16_384]}, {"n" * 32_768: [1]}, {f"c{n}": [1] for n in range(16_385)}],
    ids=["emoji", "header", "columns"],
)
def test_what_a_sheet_would_cut_is_refused(tmp_path, table):
    with pytest.raises(OutputError, match="spreadsheet holds"):
        write_table(pl.DataFrame(table), tmp_path / "out.xlsx")


def test_long_ids_and_markup_reach_a_sheet_whole(tmp_path):
    ids, texts = [76561198000000001, 76561198000000002, 7], ["<r>a & b</r>", "🍺" * 16_383, "c"]
    write_table(pl.DataFrame({"id": ids, "text": texts}), tmp_path / "out.xlsx")
    sheet = pl.read_excel(tmp_path / "out.xlsx")
    assert sheet.to_dict(as_series=False) == {"id": list(map(str, ids)), "text": texts}


def test_convert_does_not_replace_the_file_that_feeds_its_pipe(tmp_path, monkeypatch):
    original, path = b"Stars,Review,Mine\n4,Crisp.,keep\n", tmp_path / "in.csv"
    path.write_bytes(original)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(original)))
    with pytest.raises(OutputError, match="holds what was piped in"):
        convert("-", path)
    assert path.read_bytes() == original
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Stars,Review\n2,Flat.\n")))
    convert("-", path)
    assert path.read_text() == "rating,text\n2.0,Flat.\n"
