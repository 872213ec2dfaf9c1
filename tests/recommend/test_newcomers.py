import polars as pl
import pytest

import aftertaste as at


def export(styles, ratings):
    """Beers of another site, under ids that collide with the club's."""
    ids = range(len(ratings))
    names = [f"Elsewhere {each}" for each in ids]
    return pl.DataFrame(
        {"item": ids, "item_name": names, "maker": "Far Away", "style": styles, "rating": ratings}
    )


def test_a_few_ratings_are_enough(model):
    listed = model.recommend(ratings={3: 5, 6: 4.5, "9": 5, 4: 2, 5: 2}, n=5)
    assert set(listed["style"]) == {"Stout - Imperial"}
    assert not {"3", "6", "9"} & set(listed["item"])
    assert listed["reason"].str.starts_with("because you rated Batch").all()


@pytest.mark.parametrize("rank_by", ["pick", "rating"])
def test_unmatched_items_are_counted_and_inform_through_style(model, caplog, rank_by):
    ratings = export(["American IPA"] * 4 + ["Imperial Stout"] * 4, [5.0, 4.5] * 2 + [2.0, 2.5] * 2)
    with caplog.at_level("INFO", "aftertaste"):
        listed = model.recommend(ratings=ratings, n=5, rank_by=rank_by)
    assert "knows 0 of your 8 items" in caplog.text
    assert set(listed["style"]) == {"IPA - American"}
    assert model.recommend(ratings=ratings, n=100).height == 61


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"item": "7"}, "7"),
        ({"item": "7", "item_name": "BATCH 7"}, "7"),
        ({"item": "7", "item_name": "Something Else"}, None),
        ({"item": "7", "maker": "Far Away"}, None),
        ({"item": "7", "item_name": "Porter", "maker": "Brauerei Sud"}, "1"),
        ({"item": "1", "item_name": "Porter", "maker": "Harbor Works"}, "0"),
        ({"item": "1", "item_name": "Porter", "maker": "Far Away"}, None),
        ({"item_name": "Harbor Works Porter"}, "0"),
        ({"item_name": "Porter"}, None),
        ({"item": "Batch 12"}, "12"),
    ],
)
def test_matching(model, row, expected):
    catalog = model.recommender.catalog
    (index,) = catalog.matcher.match(pl.DataFrame([row]))
    assert (catalog.facts.index.names[index] if index >= 0 else None) == expected


def test_another_scale_is_converted(model, tmp_path):
    ours = model.recommend(ratings={3: 5, 6: 4, 4: 1})
    pl.DataFrame({"item": [3, 6, 4], "rating": [100, 75, 0]}).write_csv(tmp_path / "mine.csv")
    assert model.recommend(ratings=tmp_path / "mine.csv").equals(ours)
    assert model.recommend(ratings={3: 20, 6: 15, 4: 0}, scale=(0, 20)).equals(ours)


def test_a_guessed_scale_gives_way_to_the_likelier_reading(club):
    model = at.train(club.with_columns(pl.col("rating") * 4), "offsets", holdout=0, scale=(1, 20))
    stars = pl.DataFrame({"item": [3, 4], "rating": [5, 1]})
    assert model.recommend(ratings=stars).equals(model.recommend(ratings={3: 20, 4: 1}))
    points = stars.with_columns(rating=pl.Series([19, 12]))
    assert model.recommend(ratings=points).equals(model.recommend(ratings={3: 19, 4: 12}))


def test_the_latest_rating_stands_and_unrated_items_stay_off_the_list(model):
    rows = [
        {"item": 3, "rating": 5, "time": "2022-01-01"},
        {"item": 3, "rating": 1, "time": "2021-01-01"},
        {"item": 3, "rating": None, "time": "2023-01-01"},
    ]
    assert model.recommend(ratings=rows).equals(model.recommend(ratings={3: 5}))
    assert "6" not in model.recommend(ratings={3: 5, 6: None}, n=100)["item"]


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        ({}, "at least one"),
        ({3: 11}, "from 1 to 5"),
        ([{"rating": 3}], "names the items"),
        (pl.DataFrame({"user": ["a", "b"], "item": [1, 2], "rating": [3, 4]}), "2 people"),
    ],
)
def test_unusable_ratings_are_refused(model, ratings, message):
    with pytest.raises(at.InputError, match=message):
        model.recommend(ratings=ratings)


def test_a_menu_is_ranked_in_its_own_words(club, model):
    tried = club.filter(user=4, style="Lager - Pale")["item_name"].max()
    menu = pl.DataFrame(
        {
            "item_name": ["Night Shift", "Sunny Day", "Batch 59"],
            "style": ["Imperial Stout", "Pale Lager", None],
        }
    )
    ranked = model.recommend(4, candidates=menu)
    assert ranked["prediction"].is_sorted(descending=True)
    assert ranked.row(0, named=True)["item_name"] == "Sunny Day"
    assert ranked.row(0, named=True)["style"] == "Pale Lager"
    assert ranked.filter(item_name="Batch 59")["item"].item() == "59"
    assert ranked["flag"].to_list().count("new item") == 2
    assert model.recommend(4, candidates=menu, style="stout").height == 1
    known = club.filter(item_name=tried)["item"][0]
    assert model.recommend(4, candidates=[known], rank_by="pick")["flag"].item() == "already rated"
    assert not model.recommend(4, candidates=[]).height


def test_one_persons_export_needs_no_user(tmp_path, caplog):
    pl.DataFrame(
        {
            "beer_name": [f"Beer {each}" for each in range(40)],
            "brewery_name": ["Hill Farm", "Old Mill", "Far Away", "Harbor Works"] * 10,
            "beer_type": ["Stout", "Lager"] * 20,
            "rating_score": [4.5, 2.5, 4.25, 2.75, 4.0, 3.0, 4.75, 2.25] * 5,
            "created_at": ["2021-03-04 13:05:15"] * 40,
            "bid": range(100, 140),
        }
    ).write_csv(tmp_path / "untappd.csv")
    model = at.train(tmp_path / "untappd.csv", holdout=0)
    with caplog.at_level("INFO", "aftertaste"):
        assert not model.recommend().height
    assert "candidates=" in caplog.text
    menu = [{"item_name": "Light", "style": "Lager"}, {"item_name": "Dark", "style": "Stout"}]
    best = model.recommend(candidates=menu).row(0, named=True)
    assert best["item_name"] == "Dark"
    assert best["prediction"] > 4
    assert best["reason"] == "because you rated Beer 6 by Far Away at 4.75"
    with pytest.raises(at.InputError, match="one person's"):
        model.without_histories()
