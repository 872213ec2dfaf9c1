import itertools

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.learners.aspects import clause_sentiment
from aftertaste.learners.aspects.clause_sentiment import Attended
from aftertaste.learners.aspects.clause_terms import ClauseVocabulary, padded
from aftertaste.learners.aspects.forward_backward import forward_backward
from aftertaste.learners.aspects.seed_words import name_words
from aftertaste.text.clauses import NEW_ROW
from aftertaste.text.tokens import tokenize

HOTEL = {
    "rooms": ["room", "bed"],
    "service": ["service", "staff"],
    "location": ["location", "area"],
}
OPINIONS = ["awful", "poor", "okay", "good", "superb"]
INVENTED = {"x1": ["blim", "blam"], "x2": ["trok", "truk"], "x3": ["wesh", "wush"]}
INVENTED_OPINIONS = ["zagu", "pelo", "mimi", "dorv", "kasha"]


def planted(rows, subjects=HOTEL, opinions=OPINIONS):
    """Reviews with a sentence for each aspect, in any order. The aspects mostly agree."""
    random = np.random.default_rng(0)
    noise = random.normal(size=(rows, 1)) + 0.8 * random.normal(size=(rows, len(subjects)))
    scores = (3 + noise).round().clip(1, 5).astype(int)
    texts = []
    for row in scores:
        pairs = zip(subjects.values(), row, strict=True)
        sentences = [f"{random.choice(words)} {opinions[score - 1]}." for words, score in pairs]
        texts.append(" ".join(random.permutation(sentences)))
    aspects = dict(zip(subjects, scores.T, strict=True))
    return pl.DataFrame({"text": texts, "rating": scores.mean(axis=1).round(), **aspects})


def aspects_of(table, text):
    model = at.train(table, holdout=0, aspects=table.columns[2:])
    return {aspect.name: aspect for aspect in model.explain(text).aspects}


def test_each_aspect_follows_its_own_clause():
    found = aspects_of(planted(600), "Superb room and good location, but awful service.")
    assert [found[name].sentences for name in HOTEL] == [
        ["Superb room"],
        ["but awful service."],
        ["good location"],
    ]
    assert found["service"].prediction < 2 < 3.5 < found["location"].prediction
    assert found["rooms"].prediction > 4.3


def test_the_ratings_alone_find_the_aspects_in_an_unknown_language():
    found = aspects_of(planted(1000, INVENTED, INVENTED_OPINIONS), "truk zagu. blim kasha.")
    assert [aspect.sentences for aspect in found.values()] == [["blim kasha."], ["truk zagu."], []]
    assert found["x1"].prediction > found["x2"].prediction + 2


def test_nothing_is_filed_where_the_text_says_nothing_of_the_aspects():
    table = planted(600, INVENTED, INVENTED_OPINIONS)
    table = table.with_columns(pl.col("text").shuffle(0))
    assert not any(aspect.sentences for aspect in aspects_of(table, table["text"][0]).values())


def test_gaps_in_the_ratings_and_a_word_typed_over_and_over_do_no_harm():
    row = pl.int_range(pl.len())
    table = planted(600).with_columns(
        text=pl.when(row < 3).then(pl.lit("room" + " sooo" * 300)).otherwise("text"),
        service=pl.when(row % 2 == 0).then("service"),
    )
    found = aspects_of(table, "Room sooo superb. Service awful.")
    assert found["rooms"].prediction > 4 > 2 > found["service"].prediction


def test_a_review_scores_the_same_beside_any_others(blend, beers):
    texts = ["...", "- Lovely aroma", *beers.test["text"][:5], "not"]
    together = blend.predict(texts, aspect_scores=True)["predicted_aroma"].to_numpy()
    alone = [blend.predict([text], aspect_scores=True)["predicted_aroma"] for text in texts]
    np.testing.assert_allclose(together, pl.concat(alone).to_numpy(), atol=1e-4)


def test_names_lose_the_words_that_do_not_tell_them_apart():
    names = ["hotel/SleepQuality", "hotel_value_for_money", "Hotel rating (1-5)"]
    assert name_words(names) == [["sleep", "quality"], ["value", "money"], []]


def test_the_posterior_is_that_of_summing_over_every_path():
    random, links = np.random.default_rng(0), np.array([NEW_ROW, 0, 2, NEW_ROW, 1], np.uint8)
    emissions, transitions = random.random((5, 3)), random.dirichlet(np.ones(3), (4, 3))
    transitions[NEW_ROW] = transitions[NEW_ROW, 0]
    shares, counts, clauses = np.zeros((5, 3)), np.zeros((4, 3, 3)), np.arange(5)
    for path in map(np.array, itertools.product(range(3), repeat=5)):
        steps = links, np.roll(path, 1), path
        chance = np.prod(emissions[clauses, path] * transitions[steps])
        shares[clauses, path] += chance
        np.add.at(counts, steps, chance)
    found, total = forward_backward(padded(emissions), links, transitions), shares[0].sum()
    np.testing.assert_allclose(found.shares[:, :3], shares / total, rtol=1e-4)
    assert found.likelihoods.prod() == pytest.approx(total, rel=1e-4)
    taken = found.transition_counts(links, transitions)
    np.testing.assert_allclose(taken[:NEW_ROW], counts[:NEW_ROW] / total, rtol=1e-4)


def test_a_step_follows_the_gradient_of_the_own_and_the_shared_weights():
    corpus, random = (
        tokenize(pl.Series(["Not good. Good head, but thin"])),
        np.random.default_rng(0),
    )
    vocabulary = ClauseVocabulary.fit(corpus, [])
    (review,) = vocabulary.read(corpus)
    attended = Attended.of(review, padded(random.dirichlet(np.ones(3), len(review.clauses))))
    weights = padded(random.normal(size=(vocabulary.term_count, 3)))
    targets = padded(np.array([[1, -2, 0.5], [1, 1, 0]]))

    def loss(change):
        errors = attended.read(weights + change)[0].astype(float) - targets[0]
        return errors**2 @ targets[1] / 2

    gradient = np.zeros(weights.shape)
    for at_ in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[at_] = 0.1
        gradient[at_] = (loss(nudge) - loss(-nudge)) / 0.2
    moved = weights.copy()
    attended.descend(moved, np.array([0]), targets, np.ones(len(weights), np.float32), 1.0)
    shared = clause_sentiment._SHARED_RATE * gradient.sum(axis=1, keepdims=True)
    assert np.abs(gradient).max() > 0.1
    np.testing.assert_allclose(weights - moved, gradient + shared, atol=1e-3)
