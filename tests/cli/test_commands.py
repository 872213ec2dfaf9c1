import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import aftertaste as at


@pytest.fixture
def files(command, beers, ridge):
    beers.train[:2000].write_parquet("reviews.parquet")
    beers.test[:50].write_csv("new.csv")
    ridge.save("ridge.model")


def test_train_then_predict_keeps_the_rows_and_their_columns(command, files):
    trained = command("train", "reviews.parquet", "-o", "m.model", "--model", "ridge", "--json")
    result = json.loads(trained.out)
    assert result["settings"]["alpha"] > 0
    assert result["evaluation"]["comparisons"][0]["entries"][0]["scores"]["r2"]["value"] > 0.3
    assert command("predict", "m.model", "new.csv", "-o", "scored.csv").code == 0
    given, scored = (pl.read_csv(name, infer_schema=False) for name in ("new.csv", "scored.csv"))
    assert scored.columns == [*given.columns, "prediction", "low", "high", "evidence"]
    assert scored.select(given.columns).equals(given)


def test_scoring_a_scored_file_loses_nothing(command, files):
    command("predict", "ridge.model", "new.csv", "-o", "once.parquet")
    command("predict", "ridge.model", "once.parquet", "-o", "twice.parquet")
    twice = pl.read_parquet("twice.parquet")
    assert twice["input_prediction"].to_list() == twice["prediction"].to_list()


def test_one_row_from_flags(command, files, ridge):
    answer = json.loads(command("predict", "ridge.model", "--text", "Not bad.", "--json").out)
    assert answer["prediction"] == ridge.predict("Not bad.")["prediction"][0]
    shown = command("explain", "ridge.model", "--text", "[red]Not bad\x1b[2J.").out
    assert "[red]Not bad" in shown
    assert "\x1b" not in shown


def test_evaluate_prints_baselines_and_a_confusion_matrix(command, files):
    shown = command("evaluate", "new.csv", "--trained", "ridge.model", "--details").out
    assert "(mean)" in shown
    assert "true class" in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train missing.csv -o m.model", "No such file"),
        ("train empty.csv -o m.model", "empty"),
        ("train cut.parquet -o m.model", "cut.parquet"),
        ("train few.csv -o m.model", "Too few"),
        ("train new.csv -o m.model --ignore rating", "--rating"),
        ("train new.csv -o m.model --model rigde", "Did you mean 'ridge'"),
        ("train new.csv -o m.model --model ridge --set alhpa=1", "no option 'alhpa'"),
        ("train new.csv -o m.model --model ridge --set alpha=big", "must be a number"),
        ("train new.csv -o m.model --set alpha", "KEY=VALUE"),
        ("train new.csv -o m.model --holdout 1.5", "between 0 and 1"),
        ("train new.csv -o m.model --memory lots", "4GB"),
        ("train new.csv -o new.csv", "also an input"),
        ("train new.csv -o nowhere/m.model", "does not exist"),
        ("predict ridge.model new.csv -o ridge.model", "also an input"),
        ("predict ridge.model new.csv -o out.doc", ".csv"),
        ("predict new.csv new.csv", "not an Aftertaste model"),
        ("predict missing.model --text ale", "aftertaste train"),
        ("predict ridge.model", "--text"),
        ("predict ridge.model --text ale --level 90", "between 0 and 1"),
    ],
)
def test_bad_input_gets_one_clear_message_and_changes_nothing(command, files, arguments, words):
    Path("empty.csv").touch()
    Path("few.csv").write_text("rating,text\n4,Good\n2,Bad\n")
    Path("cut.parquet").write_bytes(Path("reviews.parquet").read_bytes()[:5000])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command(*arguments.split())
    assert (result.code, result.out, result.err.count("Error:")) == (1, "", 1)
    assert words in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_closed_pipe_is_no_error(command, files):
    argv = [sys.executable, "-m", "aftertaste", "predict", "ridge.model", "reviews.parquet"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"user,")
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from aftertaste.cli import build_app; build_app()\n"
        "print(*{'numpy', 'polars', 'numba', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("output", ["-o out.xlsx", "> out.csv"])
def test_a_full_disk_is_one_line(files, output):
    line = f'ulimit -f 4; "$0" -u -m aftertaste convert new.csv {output}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error:")
    assert done.stderr.count("\n") == 1


def test_redirected_output_is_utf8_whatever_the_locale(files, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    line = [sys.executable, "-m", "aftertaste", "explain", "ridge.model", "--text", "thin 美味"]
    assert "美味" in subprocess.run(line, capture_output=True, check=True).stdout.decode()


def test_train_opens_with_a_true_sentence_and_gives_each_baseline_once(command, beers):
    rows = beers.train[:700].drop("text")
    at.write_table(rows, "few.parquet")
    shown = command("train", "few.parquet", "-o", "m.model", "--folds", "2").out
    found = at.train(rows, folds=2).evaluation
    misses = [f"{each.entry('history').scores.mae.value:.2f}" for each in (found, found.latest)]
    opening = " ".join(shown.split("\n\n")[0].split())
    assert opening.startswith(f"From history, the model misses the rating by {misses[0]} on")
    assert f"still to come, it is {misses[1]} against" in opening
    assert [shown.count(each) for each in ("(mean)", "(offsets)", "Error on")] == [1, 1, 1]


def test_a_baseline_recurs_with_its_count_where_rows_differ(command, beers):
    half = pl.when(pl.int_range(pl.len()) % 2 == 0).then("text")
    at.write_table(beers.train[:400].with_columns(half), "half.parquet")
    models = "--model", "ridge", "--model", "offsets"
    shown = command("evaluate", "half.parquet", *models, "--folds", "2", "--split", "user").out
    assert re.findall(r"\(mean\) +(\d+)", shown) == ["200", "400"]
