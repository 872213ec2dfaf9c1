import ast
import gzip
import io
import json
import random
import sys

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


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "sparse.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "rating")
        sheet.write("XFD100000", 4)
    with pytest.raises(InputError, match="XFD100000"):
        read(path)


def test_the_encoding_can_be_named(read_text):
    content = "rating,text\n4,хорошо\n".encode("cp1251")
    assert read_text(content, encoding="cp1251").table["text"][0] == "хорошо"
    with pytest.raises(InputError, match="--encoding"):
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
