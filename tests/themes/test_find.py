import codecs

import numpy as np
import polars as pl
import pytest

from aftertaste.themes import find, find_themes

SUBJECTS = {
    "battery": ["the battery is {}", "the batteries are {}", "battery charging is {}"],
    "screen": ["the screen is {}", "the display is {}", "screen brightness is {}"],
    "price": ["the price is {}", "the pricing is {}", "the price was {}"],
    "speaker": ["the speakers are {}", "the speaker is {}", "speaker audio is {}"],
}
VERDICTS = {1: ["great", "excellent", "zorpy"], -1: ["awful", "terrible", "blicky"]}


def planted(count=300):
    """Reviews of two sentences on a Nimbus, and the truth about each sentence."""
    rng = np.random.default_rng(0)
    reviews, truth = [], []
    for row in range(count):
        text, rating = "I got this phone. Nimbus again. ", 3.0
        for subject in rng.choice(list(SUBJECTS), 2, replace=False):
            sign = int(rng.choice([1, -1]))
            verdict = str(rng.choice(VERDICTS[sign]))
            truth.append((row, len(text), str(subject), sign, verdict))
            text += rng.choice(SUBJECTS[subject]).format(verdict).capitalize() + ". "
            rating += sign
        reviews.append((text, rating, "Nimbus 3"))
    return (
        pl.DataFrame(reviews, ["text", "rating", "item"], orient="row"),
        pl.DataFrame(truth, ["row", "start", "subject", "sign", "verdict"], orient="row"),
    )


TABLE, TRUTH = planted()


def beside_truth(themes):
    return TRUTH.join(themes.mentions.cast({"start": pl.Int64}), on=["row", "start"])


def purity(found):
    return found.group_by("theme", "subject").len().group_by("theme").max()["len"].sum() / len(
        found
    )


def passages(themes, texts):
    rows = themes.mentions.select("row", "start", "end", "theme", "polarity").rows()
    return [(texts[row][start:end], theme, sign) for row, start, end, theme, sign in rows]


def test_planted_subjects_are_found_and_nothing_else():
    themes = find_themes(TABLE)
    found = beside_truth(themes)
    assert set(SUBJECTS) <= set(themes.words)
    assert not {"phone", "nimbus", "great", "awful", "terrible"} & set(themes.words)
    assert len(found.unique(["row", "start"])) == len(TRUTH)
    assert purity(found) > 0.95
    assert {"battery", "batteries"} <= set(themes.words["battery"])


def test_ratings_teach_the_words_that_the_lexicon_lacks():
    rated = beside_truth(find_themes(TABLE))
    assert (rated["polarity"] == rated["sign"]).mean() > 0.95
    unrated = beside_truth(find_themes(TABLE.drop("rating")))
    invented = pl.col("verdict").is_in(["zorpy", "blicky"])
    assert unrated.filter(~invented).select(pl.col("polarity") == pl.col("sign")).to_series().all()
    assert (unrated.filter(invented)["polarity"] == 0).mean() > 0.7


def test_a_rating_never_shapes_its_own_polarity():
    table = pl.concat([TABLE, TABLE.head(1)])
    is_copy = pl.col("text") == TABLE["text"][0]
    changed = table.with_columns(rating=pl.when(is_copy).then(50.0).otherwise("rating"))
    before, after = (find_themes(each).mentions for each in (table, changed))
    assert before.filter(row=0).equals(after.filter(row=0))
    assert not before["strength"].equals(after["strength"])


def test_named_themes_keep_their_names_and_seeds_always_count():
    texts = ["Lovely aroma, but thin.", "Café — the smell is awful", "The qwop rattles"]
    named = {"Aroma": [], "Body & co": ["thin"], "rattle": ["Qwop"], "zzqx": []}
    themes = find_themes(pl.DataFrame({"text": texts}), named=named)
    assert list(themes.words) == list(named)
    assert passages(themes, texts)[:3] == [
        ("Lovely aroma", "Aroma", 1),
        ("but thin", "Body & co", -1),
        ("Café — the smell is awful", "Aroma", -1),
    ]
    assert themes.mentions.filter(row=2)["theme"].to_list() == ["rattle"]


def test_a_lone_named_theme_does_not_spread():
    found = beside_truth(find_themes(TABLE, named={"cost": []}))
    assert found["subject"].unique().to_list() == ["price"]
    assert len(found) == len(TRUTH.filter(subject="price"))


def test_another_language_is_learned_from_the_file():
    rng = np.random.default_rng(0)
    topics = [
        ["kitchens", "buttermilk", "garlicky", "dumplings"],
        ["windowsill", "curtains", "carpeting", "pillowcase"],
    ]
    chosen = rng.integers(2, size=200)
    texts = [f"a {rng.choice(topics[i])}, a {rng.choice(topics[i])}." for i in chosen]
    themes = find_themes(pl.DataFrame({"text": [codecs.encode(text, "rot13") for text in texts]}))
    found = [{codecs.decode(word, "rot13") for word in own} for own in themes.words.values()]
    assert all(own <= set(topics[0]) or own <= set(topics[1]) for own in found)
    assert all(any(len(own & set(topic)) >= 3 for own in found) for topic in topics)


def test_a_sample_serves_every_shard_and_the_seed_fixes_it(monkeypatch):
    monkeypatch.setattr(find, "SAMPLE_BYTES", 12_000)
    whole = find_themes(TABLE, seed=3)
    monkeypatch.setattr("aftertaste.text.tokens.SHARD_BYTES", 4096)
    sharded = find_themes(TABLE, seed=3)
    assert sharded.mentions.equals(whole.mentions)
    assert sharded.mentions["row"].n_unique() == len(TABLE)


@pytest.mark.parametrize("named", [None, {"price": []}, {"": ["the"]}])
@pytest.mark.parametrize("texts", [[], [None], ["", "?!"], ["ok"], ["12 34"], ["好"], ["a b"] * 50])
def test_too_little_text_gives_no_mentions(texts, named):
    table = pl.DataFrame({"text": texts, "rating": [3.0] * len(texts)}).cast({"text": pl.String})
    themes = find_themes(table, named=named)
    assert themes.mentions.is_empty()
    assert list(themes.words) == list(named or ())


def test_ratings_that_ignore_the_text_teach_nothing():
    shuffled = TABLE.with_columns(pl.col("rating").shuffle(seed=1))
    assert find_themes(shuffled).mentions.equals(find_themes(TABLE.drop("rating")).mentions)


def test_a_tasting_note_describes_more_than_it_judges():
    notes = [
        ("The aroma is awful, with lemon and peach on the palate.", 80),
        ("The palate is delicious and easy to drink. The finish is simple.", 82),
        ("The aroma is superb, with plum and cedar on the palate.", 95),
        ("The finish is wonderful. The palate has cassis and graphite.", 93),
    ]
    rows = [(f"{text} Lot {n}.", rating) for n in range(40) for text, rating in notes]
    table = pl.DataFrame(rows, ["text", "rating"], orient="row")
    themes = find_themes(table, named={"aroma": [], "palate": [], "finish": []})
    complaints = {text for text, _, sign in passages(themes, table["text"]) if sign < 0}
    assert "The aroma is awful" in complaints
    assert not any("lemon" in text or "delicious" in text for text in complaints)
