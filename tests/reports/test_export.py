from xml.etree import ElementTree

import polars as pl
import pytest
from markdown_it import MarkdownIt

import aftertaste as at
from aftertaste._core.figures import Chart, Section, Series, Table
from aftertaste.reports.decimals import spelled
from aftertaste.reports.export import export, to_frame, to_latex, to_markdown

TABLE = Table(
    "Errors",
    ["model", "rows", "R²", "rows"],
    [["ridge", 1200, 0.123456789, None], ["mean", None, -0.5, 2.0]],
    "At 95%.",
)
CHART = Chart(
    "ranking", "Gaps", "model", "MSE", ["a", "b"], [Series("MSE", [1, 2], [0, 1], [2, 3])]
)
HOSTILE = "=a|b\n<i>*c*</i> [d](e) \\input{f} $1 & 50%_#^~"


def test_frames_keep_numbers_as_numbers():
    frame = to_frame(TABLE)
    assert frame.schema == {
        "model": pl.String,
        "rows": pl.Int64,
        "R²": pl.Float64,
        "rows 2": pl.Float64,
    }
    assert frame["R²"][0] == 0.123456789
    assert to_frame(CHART).row(1, named=True) == {
        "model": "b",
        "MSE": 2,
        "MSE low": 1,
        "MSE high": 3,
    }


def test_latex():
    assert to_latex(TABLE).splitlines()[2:9] == [
        r"\caption{Errors. At 95\%.}",
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"model & rows & R$^2$ & rows \\",
        r"\midrule",
        r"ridge & 1,200 & 0.123 &  \\",
        r"mean &  & $-$0.500 & 2 \\",
    ]


def test_text_stays_text(tmp_path):
    table = Table("Words", ["word", "count"], [[HOSTILE, 1]])
    page = MarkdownIt().enable("table").render(to_markdown(table))
    assert ElementTree.fromstring(f"<p>{page}</p>").find(".//td").text == " ".join(HOSTILE.split())
    assert r"{[}d{]}(e) \textbackslash{}input\{f\} \$1 \& 50\%\_\#" in to_latex(table)
    (path,) = export({"words": table}, tmp_path, "csv")
    assert pl.read_csv(path)["word"][0] == f"'{HOSTILE}"


def test_small_and_close_numbers_keep_their_digits():
    assert spelled(["x"], [[0.00531790, 0.00516662]]) == [["0.00532", "0.00517"]]
    assert spelled(["x"], [[0.99831, 0.99802]]) == [["0.9983", "0.9980"]]
    assert spelled(["x"], [[12345.678, 3, None]]) == [["12,346", "3", ""]]


def test_like_numbers_in_a_row_share_their_decimals():
    names = ["before", "after", "difference", "low", "high", "rows", "words"]
    rows = [
        [2.909, 4.181, 0.0186, 0.00604, 0.0312, 3, 250.26],
        [3.5, 12.25, 0.0119, -0.00136, 0.0251, 4, 310.5],
    ]
    assert "| 2.909 | 4.181 | 0.0186 | 0.0060 | 0.0312 | 3 | 250.3 |" in to_markdown(
        Table("Means", names, rows)
    )


def test_sections_become_files_inside_the_folder(tmp_path):
    files = export([Section("../x", "", "", [TABLE, CHART])], tmp_path / "new")
    assert sorted(files) == sorted((tmp_path / "new").iterdir())
    assert [path.suffix for path in files if "x-1" in path.name] == [".csv", ".md", ".tex"]
    assert (tmp_path / "new" / "-x-2.pdf").read_bytes().startswith(b"%PDF")
    picture = ElementTree.parse(tmp_path / "new" / "-x-2.svg").getroot()
    assert picture.tag == "{http://www.w3.org/2000/svg}svg" and "MSE" in "".join(picture.itertext())


def test_inputs_and_unknown_formats_are_refused(tmp_path):
    (reviews := tmp_path / "b.csv").write_text("kept")
    with pytest.raises(at.OutputError, match="also an input"):
        export({"a": TABLE, "b": TABLE}, tmp_path, inputs=[reviews])
    assert list(tmp_path.iterdir()) == [reviews] and reviews.read_text() == "kept"
    with pytest.raises(at.OptionError, match="tex"):
        export({"a": TABLE}, tmp_path, "latex")
