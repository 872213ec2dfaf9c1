import itertools

import polars as pl
import pytest

import aftertaste as at
from aftertaste.recommend.names.typed import within_edits

ITEMS = [
    ("Night Shift", "Harbor Works Brewing Co.", "Stout - Imperial"),
    ("Night Shift - Bourbon Barrel-Aged", "Harbor Works Brewing Co.", "Stout - Imperial"),
    ("Porter", "Harbor Works Brewing Co.", "Porter - English"),
    ("Porter", "Brauerei Süd", "Porter - Baltic"),
    ("Kölsch Nº 3", "Brauerei Süd", "Kölsch"),
    ("Abt 12", "Brouwerij St. Odile NV", "Quadrupel"),
    ("Prior 8", "Brouwerij St. Odile NV", "Dubbel"),
    ("Lantern Keeper India Pale Ale", "Six Gulls Brewery", "IPA - American"),
    ("Marlowe Draught", "Marlowe Ltd.", "Stout - Irish Dry"),
    ("Marlowe Original", "Marlowe Ltd.", "Stout - Irish Dry"),
    ("Redgate Ale", "Marlowe Ltd.", "Red Ale - Irish"),
    ("Napa Valley Cabernet Sauvignon", "Heron's Reach Winery", "Red"),
    ("Pauillac (Grand Cru Classé)", "Château Belle-Rive", "Red"),
    ("Goudvink", "Brouwerij Vink", "Oud Bruin"),
    ("Vanilla Foghorn", "Quay Street Brewing", "Stout - Oatmeal"),
    ("Tidewater Light", "Quay Street Brewing", "Lager - Light"),
    ("Capstan - Kumquats", "Quay Street Brewing", "Wild Ale"),
    ("Windlass Ginger", "Quay Street Brewing", "Strong Ale"),
    ("Bollard Coffee Stout", "Quay Street Brewing", "Stout - American"),
    ("Malbec Rosé", "Bodega Almendro", "Rosé"),
]


@pytest.fixture(scope="module")
def cellar():
    rows = [
        (f"u{user}", str(item), *facts, 1.0 + (user * item + item) % 5)
        for user in range(12)
        for item, facts in enumerate(ITEMS)
        if (user + item) % 3
    ]
    table = pl.DataFrame(
        rows, ["user", "item", "item_name", "maker", "style", "rating"], orient="row"
    )
    return at.train(table, "factors", holdout=0, scale=(1, 5))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Harbor Works Night Shift", "0"),
        ("night shift (harbor works) 9.5% - pint $7", "0"),
        ("3. Night Shfit Imp. Stout ...... 6,50 €", "0"),
        ("Night Shift BBA '19", "1"),
        ("Harbor Works Porter - roasty and dry with notes of plum", "2"),
        ("Porter, Sud", "3"),
        ("St.Odile Abt 12 (33cl)", "5"),
        ("Sixgulls Lantern Keeper IPA", "7"),
        ("MARLOWE DRAFT", "8"),
        ("Herons Reach Cab Sauv 2019, California", "11"),
        ("Ch. Belle Rive 1996", "12"),
        ("Goudvink (2015)", "13"),
        ("Quay Street Vanilla Foghorn", "14"),
        ("Quay Street Bollard", "18"),
        ("Marlowe", "ambiguous"),
        ("Porter", "ambiguous"),
        ("Harrow Lane Porter", "new item"),
        ("Night Shift Coconut", "new item"),
        ("Saint Odile Abt 10", "new item"),
        ("Heron's Reach Chenin Blanc", "new item"),
        ("Six Gulls Tin Kettle IPA", "new item"),
    ],
)
def test_a_line_gives_its_item_or_is_set_apart(cellar, line, expected):
    (row,) = cellar.recommend("u0", candidates=[line]).to_dicts()
    assert row["asked"] == line
    assert (row["item"] if row["confidence"] else row["flag"]) == expected


@pytest.mark.parametrize("name", ["Foghorn", "Tidewater", "Capstan", "Windlass", "Malbec"])
def test_a_variant_is_suggested_but_not_taken_for_an_absent_original(cellar, name):
    variant, maker, _ = next(item for item in ITEMS if name in item[0])
    (row,) = cellar.recommend("u0", candidates=[f"{maker} {name}"]).to_dicts()
    assert (row["flag"], row["confidence"]) == ("new item", None)
    assert variant in row["reason"]


@pytest.mark.parametrize("heading", ["", "Beer\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plain_menu_comes_back_whole_with_unknown_lines_last(cellar, tmp_path, heading, encoding):
    lines = [
        "Tin Kettle, $7",
        "Marlowe",
        "Süd Kölsch No 3",
        *(f"Goudvink {n}oz" for n in range(4, 14)),
    ]
    (tmp_path / "menu.txt").write_text(heading + "\r\n\r\n".join(lines), encoding, newline="")
    listed = cellar.recommend("u0", candidates=tmp_path / "menu.txt")
    assert sorted(listed["asked"]) == sorted(lines)
    assert listed["flag"][-2:].to_list() == ["new item", "ambiguous"]
    assert listed["prediction"].is_null().to_list() == [False] * 11 + [True] * 2
    assert "Marlowe Draught" in listed["reason"][-1]


def test_what_was_had_is_not_suggested_and_shows_its_rating(cellar):
    ratings = {
        "St.Odile Abt 12": 5,
        "Goudvink (2015)": 2,
        "Stone Creek Tannat 2018": 1,
        "Porter": 3,
    }
    assert not {"5", "13", "2", "3"} & set(cellar.recommend(ratings=ratings, n=50)["item"])
    menu = cellar.recommend(ratings=ratings, candidates=["stone creek tannat", "Abt 12"])
    assert menu["your_rating"].to_list() == [5, 1]
    assert menu["prediction"][1] == 1
    assert menu["flag"].to_list() == ["already rated"] * 2
    assert cellar.match_ratings(ratings)["item"].to_list() == ["5", "13", None, None]


def test_a_list_from_no_match_is_said_not_to_be_personal(cellar, caplog):
    with caplog.at_level("INFO", "aftertaste"):
        listed = cellar.recommend(ratings={"Tin Kettle": 5})
    assert "not personal" in caplog.text
    assert set(listed["flag"]) == {"new user"}


def test_one_item_is_found_by_name_or_suggested(cellar):
    assert cellar.similar("lantern keepr").equals(cellar.similar(7))
    assert cellar.explain(user="u1", item="st odile prior 8") == cellar.explain(user="u1", item=6)
    assert cellar.find_items("goudvnik")["item"].to_list() == ["13"]
    assert cellar.find_items("porter")["label"].n_unique() == 2
    with pytest.raises(at.InputError, match=r"Did you mean Marlowe (Draught|Original)"):
        cellar.similar("Marlowe")


def test_edits_agree_with_listing_every_edit():
    def neighbours(word):
        cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
        changed = {a + c + b[drop:] for a, b in cuts for c in ("", *"abc") for drop in (0, 1)}
        return changed | {a + b[1::-1] + b[2:] for a, b in cuts}

    words = ["".join(w) for size in range(5) for w in itertools.product("abc", repeat=size)]
    for word in words:
        assert {w for w in words if within_edits(word, w, 1)} == neighbours(word) & set(words)
