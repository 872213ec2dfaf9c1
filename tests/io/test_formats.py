import ast
import gzip
import io
import json
import random
import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from aftertaste.errors import InputError
from aftertaste.io import limits, read
from aftertaste.io.formats.dict_lines import to_json


def left_out(reviews):
    return {line: group.reason for group in reviews.reading.left_out for line in group.lines}


def test_rows_that_are_no_review_are_reported_by_line(read_text):
    reviews = read_text("""
        Club results

        user,item,rating,text
        ana,a,4,"two
        lines"
        bo,b,3,a comma, unquoted
        user,item,rating,text
        a stray line
        ,,,
        cy,c,5
        di,d,2,a 5" head
        Average,,3.5,
        """)
    assert reviews.table["text"].to_list() == ["two\nlines", None, 'a 5" head']
    reasons = left_out(reviews)
    assert sorted(reasons) == [6, 7, 8, 12]
    assert "more fields" in reasons[6] and "header" in reasons[7] and "total" in reasons[12]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (
            'rating\ttext\n4\t"Great" beer\n3\t"Open quote\n2\tplain\n',
            ['"Great" beer', '"Open quote', "plain"],
        ),
        ('rating,text\n4,"say \\"hi\\", ok"\n3,b\n', ['say "hi", ok', "b"]),
        ('rating, text\n4, "a, b"\n3, c\n', ["a, b", "c"]),
        ('rating\ttext\n4\t"Opens\n3\tcloses"\n', ['"Opens', 'closes"']),
        ("Thin, watery\nGreat\nDark, rich, odd\n", ["Thin, watery", "Great", "Dark, rich, odd"]),
        ("rating,text\r4,a\r3,b\r", ["a", "b"]),
        ("sep=;\nrating;text\n4,5;a, b\n3;c\n", ["a, b", "c"]),
        ("text\nThin, watery\n\nGreat; really\n", ["Thin, watery", None, "Great; really"]),
        ("rating,text\n4,a\n3,no final newline", ["a", "no final newline"]),
        ('rating,text\n4,a\n3,"no final, newline"', ["a", "no final, newline"]),
    ],
)
def test_loosely_written_csv(read_text, content, texts):
    assert read_text(content).table["text"].to_list() == texts


@pytest.mark.parametrize("separator", ["::", "\t", ",", " "])
def test_columns_go_by_position_without_a_header(read_text, separator):
    rows = [["1", "1193", "5", "978300760"], ["2", "661", "3", "978302109"]]
    reviews = read_text("".join(separator.join(row) + "\n" for row in rows))
    assert reviews.table.columns == ["user", "item", "time", "rating"]
    assert reviews.table["rating"].to_list() == [5, 3]
    assert "by position" in " ".join(reviews.reading.notes)


def test_json_with_bad_lines_clashing_types_and_a_late_key(read_text, small_blocks):
    lines = [json.dumps({"stars": 4, "by": {"id": n}, "tags": [1]}) for n in range(40)]
    lines += ["{oops", "", '{"stars": "4,5", "tags": 2, "x": NaN, "text": "late \\ud83d"}']
    reviews = read_text("\n".join(lines) + "\n")
    assert left_out(reviews) == {41: "not a valid record"}
    assert reviews.table["rating"].to_list() == [4] * 40 + [4.5]
    assert reviews.table["text"][-1].startswith("late")


@pytest.mark.parametrize("orient", ["columns", "split", "index", "records"])
def test_pandas_json_layouts(read_text, orient):
    frame = pl.DataFrame({"rating": [4.0, 2.0, 1.0], "text": ["a", "b", "c"]})
    assert read_text(frame.to_pandas().to_json(orient=orient)).table.equals(frame)


def test_dict_lines_agree_with_literal_eval():
    rng = random.Random(0)

    def value(depth):
        if depth < 3 and rng.random() < 0.3:
            return rng.choice([list, tuple])(value(depth + 1) for _ in range(rng.randrange(3)))
        text = "".join(rng.choices("a'\"\\\n\t\0\x7f{,)é’🍺 None", k=rng.randrange(8)))
        return rng.choice([text, text, None, True, False, -3, 2.5e-9, {text: 1}])

    for _ in range(2000):
        line = rng.choice([repr, ascii])({"key": value(0), "other": value(0)})
        expected = json.loads(json.dumps(ast.literal_eval(line)))
        assert json.loads(to_json(line.encode() + b"\n")) == expected


def test_dict_lines_are_never_evaluated(read_text, tmp_path):
    mark = tmp_path / "ran"
    good = "{'rating': 4L, 'text': u'\\xe9 ' }\n{'rating': 2, 'text': 'caf\\xe9 \\x92'}\n"
    reviews = read_text(good + f"{{'rating': 1, 'text': open({str(mark)!r}, 'w')}}\n")
    assert reviews.table["text"].to_list() == ["é", "café ’"]
    assert list(left_out(reviews)) == [3] and not mark.exists()


def test_snap_text_over_several_lines_and_absent_keys(read_text):
    reviews = read_text("""
        product/productId: B01
        review/score: 5.0
        review/text: First line
        Aroma: still the text

        product/productId: B02
        review/score: nonsense
        product/productId: B03
        review/score: 1.0
        review/text:
        """)
    assert reviews.table.rows() == [
        ("B01", 5.0, "First line\nAroma: still the text"),
        ("B02", None, None),
        ("B03", 1.0, None),
    ]
    assert left_out(reviews) == {6: "not a rating"}


def test_a_workbook_with_a_cover_two_years_and_a_list_of_beers(tmp_path):
    sheets = {
        "About": [["Our club"]],
        "2023": [
            [],
            [],
            [None, "Taster", "Beer", "Score"],
            [None, "ana", "Gold", 4],
            [None, "bo", "Gold", "?!"],
            [None, "cy", "Gold", 3],
        ],
        "2024": [["Taster", "Beer", "Score"], ["bo", "Dark", 3.5]],
        "Beers": [["Beer", "Style"], ["Gold", "Lager"], ["Dark", "Stout"]],
    }
    with xlsxwriter.Workbook(path := tmp_path / "club.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    reviews = read(path)
    assert reviews.table["style"].to_list() == ["Lager"] * 3 + ["Stout"]
    assert left_out(reviews) == {5: "not a rating"}
    assert read(path, sheet="2024").table.rows() == [("bo", "Dark", 3.5)]


def test_a_stray_cell_in_a_sheets_far_corner_costs_nothing(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "sparse.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["rating", 4, "?!", 2])
        sheet.write_column("B1", ["text", "a", "b", "c"])
        sheet.write("XFD1048576", "oops")
    reviews = read(path)
    assert reviews.table["rating"].to_list() == [4, None, 2, None]
    assert left_out(reviews) == {3: "not a rating"}


def test_percent_cells_are_read_as_they_are_shown(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "shown.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["rating", "abv", "price"])
        for column, (value, shown) in enumerate([(0.9, 9), (0.115, "0.0%"), (0.5, '0.0"%"')]):
            sheet.write(1, column, value, book.add_format({"num_format": shown}))
    assert read(path).table.row(0, named=True) == {"abv": 11.5, "price": 0.5, "rating": 90}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Очень хорошее пиво"),
        ("cp1250", "Świetne piwo, gęsta piana, dużo słodu"),
        ("cp1254", "Çok güzel bir ürün, teşekkür ederim"),
        ("gb18030", "这款啤酒非常好喝"),
        ("cp1252", "Très bonne bière, crème brûlée"),
    ],
)
def test_windows_encodings_are_found_and_named(read_text, encoding, text):
    reviews = read_text(("rating\ttext\n" + f"4\t{text}\n" * 5).encode(encoding))
    assert reviews.table["text"][0] == text
    assert encoding[-4:] in " ".join(reviews.reading.summary())


@pytest.mark.parametrize("separator", ["^", "~", "#", ":", "§", "\x01"])
def test_any_consistent_separator(read_text, separator):
    rows = [["user", "rating", "text"], ["ana", "4", "Crisp, dry"], ["bo", "2", "Flat"]]
    reviews = read_text("".join(separator.join(row) + "\n" for row in rows))
    assert reviews.table.rows() == [("ana", 4, "Crisp, dry"), ("bo", 2, "Flat")]


def test_a_separator_can_be_named(read_text):
    reviews = read_text("rating<>text\n4<>a, b; c\n", separator="<>")
    assert reviews.table.rows() == [(4, "a, b; c")]


@pytest.mark.parametrize("header", ["user,rating,text", '"user,""rating"",text"'])
def test_rows_that_a_spreadsheet_wrapped_in_one_field(read_text, header):
    reviews = read_text(f'{header}\n"ana,4,""Crisp, dry"""\nbo,2,Flat\n"cy,3,""Odd"""\n')
    assert reviews.table["text"].to_list() == ["Crisp, dry", "Flat", "Odd"]


def test_a_time_zone_that_is_only_an_offset(tmp_path):
    frame = pl.DataFrame({"rating": [4]}).to_pandas().assign(time="2024-01-01 10:00+05:30")
    frame["time"] = frame["time"].astype("datetime64[us, +05:30]")
    frame.to_parquet(path := tmp_path / "zoned.parquet")
    assert str(read(path).table["time"][0]) == str(read(frame).table["time"][0])
    assert str(read(path).table["time"][0]) == "2024-01-01 04:30:00"


def test_long_ids_stay_apart_and_ruined_ones_are_named(read_text):
    ids = [2**53 + 1, 2**53, 3.0]
    reviews = read_text("".join(json.dumps({"item": n, "rating": 4}) + "\n" for n in ids))
    assert reviews.table["item"].to_list() == [str(2**53 + 1), str(2**53), "3"]
    ruined = read_text("user,rating\n7.65612E+16,4\n7.65612E+16,2\n17,3\n")
    assert ruined.table["user"].to_list() == [None, None, "17"]
    assert "spreadsheet" in left_out(ruined)[2]


def test_large_json_on_one_line_and_with_keys_that_vary_by_row(read_text):
    """Both took minutes at this size while their time was quadratic."""
    rows = [{"rating": 4, "text": "Fine", "details": {f"key{n}": n}} for n in range(40_000)]
    assert len(read_text(json.dumps({"reviews": rows})).for_training()) == len(rows)


def test_the_encoding_can_be_named(read_text):
    content = "rating,text\n4,хорошо\n".encode("cp1251")
    assert read_text(content, encoding="cp1251").table["text"][0] == "хорошо"
    with pytest.raises(InputError, match="encoding="):
        read_text(content, encoding="utf-8")


def test_standard_input(monkeypatch):
    piped = io.BytesIO(gzip.compress(b"rating,text\n4,good\n"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert read("-").table.rows() == [(4.0, "good")]


ROWS = "".join(f"u{n},i{n},4,words {n}\n" for n in range(200))
REFUSALS = {
    "empty": (b"", "is empty"),
    "cut gzip": (gzip.compress(f"user,item,rating,text\n{ROWS}".encode())[:-30], "cut short"),
    "cut row": (f"user,item,rating,text\n{ROWS}u9,i", "cut short"),
    "cut quote": (f'user,item,rating,text\n{ROWS}u9,i9,3,"Pours a', "never closes"),
    "cut line": ('{"rating": 4}\n{"rating": 3}\n{"rat', "cut short"),
    "cut array": ('[{"rating": 4}, {"rating": 3}', "cut short"),
    "cut block": ("a/user: x\na/score: 1\n\na/user: y\na/score: 2\n\na/user: z", "cut short"),
    "cut parquet": (b"PAR1" + bytes(50), "cut short"),
    "web page": ("<!DOCTYPE html><title>Sign in</title>", "not a table"),
    "database": (b"PGDMP" + bytes(range(256)), "is a database"),
    "model": (
        (Path(__file__).parents[1] / "model/released/format-1-mean.model").read_bytes(),
        "a model",
    ),
    "comments": ('# exported today\n{"rating": 4}\n', "JSON with comments"),
    "wide": (",".join(f"c{n}" for n in range(3000)) + "\n", "limit is 2,000"),
    "deep lines": ('{"a": 1}\n{"a": ' + "[" * 50_000 + "]" * 50_000 + "}\n", "nested deeper"),
    "deep array": ('[{"a": ' + "[" * 50_000 + "]" * 50_000 + "}]", "nested deeper"),
    "deep object": ('{"a": ' * 400 + "1" + "}" * 400, "nested deeper"),
    "long review": ("rating,text\n4," + "x" * (limits.REVIEW_BYTES + 9) + "\n", "longer than"),
    "bomb": (gzip.compress(b"4,a\n" * 10_000_000), "unpacks to"),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_bad_files_are_refused_with_the_cause(read_text, kind, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_FILE_BYTES", 1_000_000)
    content, cause = REFUSALS[kind]
    with pytest.raises(InputError, match=cause):
        read_text(content if isinstance(content, bytes) else content.encode())


def test_missing_files_and_other_objects_are_refused(tmp_path):
    for source, cause in [
        (tmp_path / "no*.csv", "No such file"),
        (tmp_path, "holds no"),
        (3, "int"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(source)


@pytest.mark.parametrize("lines", [["Thin and bad.", "Lovely, rich"], ["Dull, so flat", "Oh, wow"]])
def test_lines_of_prose_are_not_split_at_their_commas(read_text, lines):
    assert read_text("\n".join(lines) + "\n").table["text"].to_list() == lines
