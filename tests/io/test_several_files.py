import shutil

import polars as pl
import pytest

from aftertaste.data.synthetic.generator import generate
from aftertaste.errors import InputError
from aftertaste.io import input_files, read, write_table


def test_a_movielens_zip_finds_its_table_of_films(file_of, tmp_path):
    file_of(
        "userId,movieId,rating,timestamp\n1,1,4.0,964982703\n1,9,0.5,964981247\n", "ml/ratings.csv"
    )
    file_of(
        "movieId,title,genres\n1,Harbor (1995),Comedy|Drama\n2,Vale (1996),Drama\n", "ml/movies.csv"
    )
    file_of("userId,movieId,tag,timestamp\n2,1,funny,1445714994\n", "ml/tags.csv")
    file_of("movieId,imdbId\n1,0114709\n", "ml/links.csv")
    file_of("About this set, at length\n", "ml/README.txt")
    reviews = read(shutil.make_archive(tmp_path / "ml-small", "zip", tmp_path, "ml"))
    assert reviews.table.select("item", "item_name").rows() == [("1", "Harbor (1995)"), ("9", None)]
    notes = " ".join(reviews.reading.notes)
    assert "tags.csv" in notes and "lacks the item of 1 of 2" in notes


def test_the_older_movielens_layout_has_no_headers(file_of, tmp_path):
    file_of("1::2::5::978300760\n2::1::3::978302109\n", "ratings.dat")
    file_of(
        "1::Harbor, The (1995)::Comedy\n2::Léon Vale (1996)::Drama\n".encode("cp1252"), "movies.dat"
    )
    file_of("1::F::1::10::48067\n2::F::56::16::70072\n", "users.dat")
    assert read(tmp_path).table["item_name"].to_list() == ["Léon Vale (1996)", "Harbor, The (1995)"]


def test_items_option_brings_facts_and_features(file_of):
    ratings = file_of(
        "RatingID,UserID,WineID,Vintage,Rating,Date\n1,7,100,N.V.,4.0,2019-10-14 11:20:52\n"
    )
    wines = file_of(
        "WineID,WineName,Type,ABV,Country,WineryID,WineryName\n100,Moscatel,Sparkling,7.5,Brazil,3,Casa\n",
        "wines.csv",
    )
    row = read(ratings, items=wines, features=["Country"]).table.row(0, named=True)
    assert [row[name] for name in ("maker", "style", "abv", "year", "Country")] == [
        "Casa",
        "Sparkling",
        7.5,
        None,
        "Brazil",
    ]
    with pytest.raises(InputError, match=r"different columns.*items="):
        read([ratings, wines])


def test_yelps_business_stars_are_not_ratings(file_of, tmp_path):
    file_of('{"user_id": "a", "business_id": "b", "stars": 2, "text": "Cold"}\n', "review.json")
    file_of(
        '{"business_id": "b", "name": "Diner", "stars": 4.5, "review_count": 9}\n', "business.json"
    )
    assert read(tmp_path).table.rows() == [("a", "b", "Diner", 2.0, "Cold")]


def test_file_names_are_items_unless_they_only_number_the_parts(file_of, tmp_path):
    for name in (
        "beers/Gold 2.csv",
        "beers/Dark.csv",
        "parts/part-0.csv",
        "parts/part-1.csv",
        "beers/.hidden.csv",
    ):
        file_of("user,rating\nana,4\n", name)
    assert read(tmp_path / "beers").table["item"].to_list() == ["Dark", "Gold 2"]
    assert "item" not in read(tmp_path / "parts").table
    assert len(input_files([tmp_path / "beers", tmp_path / "parts/*.csv", "-"])) == 4


def test_overlapping_exports_count_once_in_training(tmp_path):
    table = generate(100).table
    write_table(table[:60], tmp_path / "a.csv")
    write_table(table[50:], tmp_path / "b.parquet")
    reviews = read(tmp_path)
    assert len(reviews) == 110
    assert reviews.for_training().table.equals(table)
    assert reviews.reading.left_out[0].lines == list(range(1, 11))


def test_strangers_who_say_the_same_are_not_repeats(read_text):
    assert len(read_text("item,rating,text\na,5,Good\na,5,Good\n").for_training()) == 2


def test_a_whole_letterboxd_export_has_each_film_once(file_of, tmp_path):
    film = "Date,Name,Year,Letterboxd URI"
    harbor, vale = "2021-03-04,Harbor,1984,x", "2021-03-05,Vale,1990,y"
    file_of(f"{film},Rating\n{harbor},3.5\n{vale},2\n", "ratings.csv")
    file_of(f"{film},Rating,Review,Watched Date\n{harbor},3.5,Slow,2021-03-01\n", "reviews.csv")
    file_of(f"{film},Rating,Watched Date\n{harbor},3.5,2021-03-01\n", "diary.csv")
    file_of(f"{film},Rating,Review\n{vale},5,Withdrawn\n", "deleted/reviews.csv")
    file_of(f"{film}\n{harbor}\n{vale}\n", "watched.csv")
    table = read(tmp_path).for_training().table.select("item", "rating", "text")
    assert table.rows() == [("Harbor 1984", 3.5, "Slow"), ("Vale 1990", 2.0, None)]


def test_small_files_with_one_header_agree_about_roles(file_of, tmp_path):
    # Alone, the second file's repeated title would be taken for the item's name.
    rows = "".join(f"4,Headline {n},Some words\n" for n in range(9))
    file_of("rating,title,review\n" + rows, "Harbor.csv")
    file_of("rating,title,review\n2,Dull,Slow\n1,Dull,Long\n", "Vale.csv")
    assert read(tmp_path).table.row(-1) == ("Vale", 1.0, "\u2061Dull\n\u2063Long")


def test_small_files_read_together_as_each_would_alone(file_of, tmp_path, monkeypatch):
    rows = [
        "ana,4,25/12/2020,Crisp",
        "bo,3/5,12/25/2020,<b>Thin</b>",
        "cy,soon,2020-01-02,Flat",
        "di,5,2020-01-03,",
        "ed,45,13/01/2020,Sour",
    ]
    for number, row in enumerate(rows):
        file_of(f"user,rating,date,text\nal,2,,Dull\n\n{row}\n", f"beers/Ale {number}.csv")
    together = read(tmp_path / "beers")
    monkeypatch.setattr("aftertaste.io.scan._POOL_FILES", 1)
    alone = read(tmp_path / "beers")
    assert together.table.equals(alone.table)
    assert (together.schema, together.reading) == (alone.schema, alone.reading)
    assert together.table["rating"].to_list()[1::2] == [4, 3, None, 5, None]


def test_movielens_dat_files_join_and_their_columns_are_not_confused_later(file_of, tmp_path):
    ratings = file_of("1::1::5::978300760\n1::2::3::978302109\n2::3::4::978301968\n", "ml/r.dat")
    file_of("".join(f"{n}::Harbor {n}, The (1995)::Drama|War\n" for n in (1, 2, 3)), "ml/m.dat")
    reviews = read(tmp_path / "ml")
    assert reviews.table.select("item_name", "style").row(0) == (
        "Harbor 1, The (1995)",
        "Drama|War",
    )
    assert read(ratings, like=reviews.schema).table.columns == ["user", "item", "time", "rating"]


def test_a_partition_column_is_taken_from_the_folders_names(tmp_path):
    table = pl.DataFrame({"item": ["Gold/Red", "Dark"], "rating": [4.0, 2.0]})
    table.to_pandas().to_parquet(tmp_path / "lake", partition_cols=["item"])
    assert read(tmp_path / "lake").table.equals(table.sort("item"))


def test_a_table_of_products_with_descriptions_gives_their_names(file_of, tmp_path):
    file_of('{"overall": 4, "reviewerID": "A1", "asin": "B1", "reviewText": "Mild"}\n', "a.json")
    file_of('{"asin": "B1", "title": "Soap", "description": ["For the skin."]}\n', "meta_a.json")
    assert read(tmp_path).table["item_name"].to_list() == ["Soap"]
