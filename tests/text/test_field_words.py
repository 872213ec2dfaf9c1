import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.io import clean_rows
from aftertaste.text.field_words import with_field_words
from aftertaste.text.tokens import tokenize

WORDS = ["battery", "screen", "price", "sound", "weight", "case"]


@pytest.fixture(scope="module")
def sided(tmp_path_factory):
    """The same words under pros and cons, so that only the field tells the rating."""
    random = np.random.default_rng(0)
    counts = random.integers(0, 5, 600)
    pros, cons = ([" ".join(random.choice(WORDS, n)) for n in c] for c in (counts, 4 - counts))
    path = tmp_path_factory.mktemp("sided") / "reviews.csv"
    pl.DataFrame({"Pros": pros, "Cons": cons, "rating": counts + 1}).write_csv(path)
    return path


def spelled(corpus):
    return [corpus.words[word] for word in corpus.joined().ids]


def test_tokens_stay_plain_and_copies_carry_the_field():
    rows = [{"headline": "Wow!", "text": "It runs", "cons": "It hums"}, {"text": "Plain"}]
    corpus = tokenize(clean_rows(rows, Schema())["text"])
    plain = ["wow", "!", "\n", "it", "runs", "\n", "it", "hums"]
    assert spelled(corpus) == [*plain, "plain"]
    copies = ["headline:wow", "!", "\n", "cons:it", "cons:hums"]
    assert spelled(with_field_words(corpus)) == [*plain, *copies, "plain"]


@pytest.mark.parametrize("way", ["whole", "streamed", "csv", "xlsx"])
def test_a_word_means_one_thing_under_pros_and_another_under_cons(sided, tmp_path, way):
    source = sided
    if way in ("csv", "xlsx"):
        at.convert(sided, source := tmp_path / f"clean.{way}")
    model = at.train(source, "ridge", memory="1GB" if way == "streamed" else None)
    scored = model.predict(sided)
    assert np.corrcoef(scored["rating"].cast(float), scored["prediction"])[0, 1] ** 2 > 0.95
    text = "battery screen price sound"
    liked, disliked = model.predict([{"pros": text}, {"cons": text}])["prediction"]
    assert liked > 4.5 and disliked < 1.5


@pytest.mark.parametrize("options", [{}, {"lemmas": True, "stop_words": True}])
def test_an_explanation_gives_each_field_its_own_sign(sided, options):
    model = at.train(sided, "ridge", **options)
    explanation = model.explain({"Pros": "battery case", "Cons": "battery case"})
    first, second = (word for word in explanation.words if word.text == "battery")
    assert first.contribution > 0 > second.contribution
    total = explanation.base + sum(word.contribution for word in explanation.words)
    assert total == pytest.approx(explanation.prediction, abs=1e-4)


def test_the_command_line_takes_each_field(sided, command):
    command("train", sided, "--model", "ridge", "--text", "Pros", "--text", "Cons", "-o", "m")
    answer = command("predict", "m", "--text", "Pros=case", "--text", "cons=price sound weight")
    assert 1.5 < float(answer.out.split()[0]) < 2.7


def test_fields_last_through_shards_of_which_only_some_have_any(monkeypatch):
    monkeypatch.setattr("aftertaste.text.tokens.SHARD_BYTES", 100)
    rows = [{"text": "Plain words"}] * 9 + [{"text": "Fine", "pros": "Light"}]
    corpus = tokenize(clean_rows(rows, Schema())["text"])
    assert len(corpus.shards) > 2
    assert corpus.joined().fields.tolist() == [0] * 20 + [2]
    assert spelled(with_field_words(corpus))[-2:] == ["light", "pros:light"]


def test_a_model_that_learned_no_fields_reads_them_as_one_text(beers):
    model = at.train(beers.train[:500], "ridge", punctuation=True)
    rows = [{"headline": "Great, really!", "text": "Thin."}, {"text": "Great, really!\nThin."}]
    apart, joined = model.predict(rows)["prediction"]
    assert apart == joined
