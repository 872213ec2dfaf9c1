import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.themes import find_themes
from aftertaste.themes.emerging import with_new_complaints

ROWS = 1500
LATE = ["Mine came two weeks late.", "The parcel went to the neighbours.", "Delivery was delayed."]


def planted(wordings, drop):
    random, table = np.random.default_rng(0), at.generate(ROWS, words=25).table
    second = np.arange(ROWS) % 2 == 1
    chosen = second & (random.random(ROWS) < 0.15)
    added = pl.Series(np.where(chosen, random.choice(wordings, ROWS), ""))
    rating = (table["rating"] - drop * chosen).clip(1)
    changed = table.select(
        text=pl.col("text") + " " + added, rating=rating, version=pl.Series(second + 1).cast(str)
    )
    return changed, chosen, (rating - table["rating"]).filter(second).mean()


def test_a_complaint_without_words_of_blame_is_gathered_and_costed():
    table, chosen, cost = planted(LATE, drop=1)
    found = at.insights(table)
    first = found.comparisons[0].themes.row(0, named=True)
    assert first["clear"] and first["effect"] == pytest.approx(cost, rel=0.2)
    passages = found.passages(first["theme"], polarity=-1)
    assert chosen[passages["row"].to_numpy()].mean() > 0.9
    assert (passages["text"] + "." == LATE[0]).sum() == table["text"].str.ends_with(LATE[0]).sum()


@pytest.mark.parametrize(
    ("wordings", "drop"),
    [(LATE, 0), ([""], 1), (["It now comes with a lovely gift voucher."], 1)],
    ids=["rated no lower", "nothing new", "new but kind"],
)
def test_no_complaint_is_made_up(wordings, drop):
    table = planted(wordings, drop)[0]
    themes, second = find_themes(table), (table["version"] == "2").to_numpy()
    assert with_new_complaints(themes, table, ~second, second) is themes


def test_two_new_complaints_stay_apart():
    parking = ["There was nowhere to park.", "Parking is a nightmare there."]
    billing = ["They charged my card twice.", "I was overcharged on the invoice."]
    table = planted(parking + billing, drop=1)[0]
    found = at.insights(table)
    clear = found.comparisons[0].themes.filter("clear")["theme"]
    said = [set(found.passages(theme, polarity=-1)["text"] + ".") for theme in clear]
    assert sorted(sorted(each & {*parking, *billing}) for each in said) == sorted(
        map(sorted, [parking, billing])
    )
