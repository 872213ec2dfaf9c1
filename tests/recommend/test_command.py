import json

import polars as pl
import pytest
from typer.testing import CliRunner

import aftertaste as at
from aftertaste.cli import build_app


@pytest.fixture(scope="module")
def run(model, tmp_path_factory):
    path, app = tmp_path_factory.mktemp("command") / "club.model", build_app()
    model.save(path)

    def run(*arguments):
        command = ["recommend", str(path), *map(str, arguments)]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    return run


def test_it_prints_what_the_library_gives(run, model):
    listed = json.loads(run("--user", 4, "-n", 3, "--style", "stout", "--abv", 4, 9, "--json"))
    assert listed == model.recommend(4, 3, style="stout", abv=(4, 9)).to_dicts()
    assert "because you rated" in run("--user", 4)
    assert "Similarity" in run("--like", "Batch 9")
    assert "Shared" in run("--user", 4, "--neighbors")


def test_a_typed_menu_and_the_matches_of_an_export(run, tmp_path):
    (tmp_path / "menu.txt").write_text("Old Mill Batch 7, 16oz $7\nTin Lantern\n")
    listed = json.loads(run("--user", 4, "--candidates", tmp_path / "menu.txt", "--json"))
    assert [row["item"] for row in listed] == ["7", "Tin Lantern"]
    (tmp_path / "mine.csv").write_text("beer,rating\nbatch 3 (2019),4.5\nTin Lantern,2\n")
    listed = json.loads(run("--ratings", tmp_path / "mine.csv", "--matches", "--json"))
    assert [(row["item"], row["flag"]) for row in listed] == [("3", None), (None, "new item")]


def test_files_in_and_out(run, tmp_path):
    (tmp_path / "mine.csv").write_text("beer,points\nBatch 3,10\nBatch 4,2\n")
    (tmp_path / "menu.csv").write_text("item\nBatch 7\nBatch 9\n")
    columns = ["--item", "beer", "--rating", "points", "--scale", 1, 10]
    files = ["--ratings", tmp_path / "mine.csv", "--candidates", tmp_path / "menu.csv"]
    assert len(json.loads(run(*files, *columns, "--json"))) == 2
    run("--all-users", "-n", 2, "-o", tmp_path / "all.parquet")
    assert pl.read_parquet(tmp_path / "all.parquet").height == 240
    with pytest.raises(at.AftertasteError):
        run(*files, *columns, "-o", tmp_path / "mine.csv")


@pytest.mark.parametrize(
    "flags",
    [["--matches", "--user", 4], ["--neighbors"], ["--all-users", "--user", 4], ["--scale", 1, 5]],
)
def test_flags_that_would_be_ignored_are_refused(run, flags):
    with pytest.raises(at.OptionError):
        run(*flags)


def test_a_printed_menu_shows_the_rating_that_ranks_it(run, club, tmp_path):
    item, rating = club.filter(user=4).select("item", "rating").row(-1)
    (tmp_path / "menu.txt").write_text(f"Batch {item}\nTin Lantern\n")
    heading, _, rated, unknown = run("--user", 4, "--candidates", tmp_path / "menu.txt").split(
        "\n"
    )[:4]
    assert heading.split() == ["Asked", "Taken", "for", "Rating", "Reason", "Flag"]
    assert f" {rating:.2f} " in rated
    assert unknown.count("Tin Lantern") == 1
    assert "new user" not in run()
