from pathlib import Path

import numpy as np
import pytest

import aftertaste as at


@pytest.mark.parametrize("name", ["blend", "ridge"])
@pytest.mark.parametrize(
    "columns", [["text"], ["user", "item"], ["text", "user", "item", "time", "aroma"], []]
)
def test_contributions_add_up_to_the_prediction(name, columns, beers, request):
    model = request.getfixturevalue(name)
    for whole in beers.test[:8].iter_rows(named=True):
        row = {column: whole[column] for column in columns}
        why = model.explain(row)
        total = why.base + sum(word.contribution for word in why.words) + sum(why.parts.values())
        assert why.prediction == model.predict(row)["prediction"][0]
        assert total == pytest.approx(why.prediction, abs=1e-4)
        assert "user" in row or not {"user", "item", "match"} & set(why.parts)


def test_deleting_the_strongest_words_moves_the_prediction_most(blend, beers):
    random, moves = np.random.default_rng(0), []
    for text in beers.test["text"][:40]:
        why = blend.explain(text)
        ranked = sorted(why.words, key=lambda word: -abs(word.contribution))
        others = [ranked[n] for n in random.permutation(np.arange(2, len(ranked)))[:2]]
        shortened = []
        for words in ranked[:1], others:
            characters = list(text)
            for word in words:
                characters[word.start : word.end] = " " * len(word.text)
            shortened.append("".join(characters))
        moves.append(np.abs(blend.predict(shortened)["prediction"].to_numpy() - why.prediction))
    strongest, other = np.mean(moves, axis=0)
    assert strongest > 2 * other


def test_spans_are_character_offsets_into_the_cleaned_text(blend):
    why = blend.explain("<b>Crème</b> 👍 brûlée, not bad")
    assert [word.text for word in why.words] == ["Crème", "👍", "brûlée", ",", "not", "bad"]
    assert all(why.text[span.start : span.end] == span.text for span in why.words + why.phrases)


def test_sentences_go_to_their_aspects(blend, beers):
    found = right = 0
    for text in beers.test["text"][:60]:
        for aspect in blend.explain(text).aspects:
            for sentence in aspect.sentences:
                if "pours" in sentence.lower():
                    found, right = found + 1, right + (aspect.name == "appearance")
    assert found > 5
    assert right > 0.9 * found


@pytest.mark.parametrize("name", ["blend", "ridge"])
def test_a_negator_and_its_words_are_one_phrase(name, request):
    why = request.getfixturevalue(name).explain("Lovely aroma, but thin and not very fresh.")
    (denial,) = [phrase for phrase in why.phrases if {"not", "fresh"} & set(phrase.text.split())]
    assert denial.text == "not very fresh"
    shares = [word.contribution for word in why.words[-4:-1]]
    assert shares == pytest.approx([denial.contribution / 3] * 3)


def test_a_phrase_stays_within_its_clause(blend):
    phrases = blend.explain("Awful thin but bland watery. Not thin, bland or watery").phrases
    assert "Not thin" in [phrase.text for phrase in phrases]
    for phrase in phrases:
        assert not {"but", "or"} & set(phrase.text.split())
        assert not {",", "."} & set(phrase.text)


def test_a_model_of_format_1_still_files_clauses():
    model = at.load(Path(__file__).with_name("released") / "format-1-blend-networks.model")
    found = {a.name: a.sentences for a in model.explain("Lovely aroma. Thin body.").aspects}
    assert found["aroma"] == ["Lovely aroma."]


def test_a_model_that_cannot_explain_says_so(beers):
    with pytest.raises(at.OptionError, match="cannot explain"):
        at.train(beers.train[:100], "bayes", holdout=0).explain("Fine.")


def test_the_base_of_ridge_is_its_prediction_for_a_text_that_says_nothing(ridge, beers):
    silent = ridge.predictor.router.fits["text"].intercept
    assert [ridge.explain(text).base for text in beers.test["text"][:5]] == [silent] * 5


def test_the_base_of_the_blend_does_not_follow_the_text(blend, beers):
    """`base` takes up what the words do not, so wrong contributions would show as a moving base."""
    whys = [blend.explain(text) for text in beers.test["text"][:60]]
    bases, predictions = np.array([(why.base, why.prediction) for why in whys]).T
    assert bases.std() < 0.2 * predictions.std()
    assert bases.mean() == pytest.approx(beers.train["rating"].mean(), abs=0.15)
    said = [sum(word.contribution for word in why.words) for why in whys]
    assert np.corrcoef(said, predictions)[0, 1] > 0.97
