import numpy as np
import polars as pl

import aftertaste as at
from aftertaste.learners.collaborative.experience_levels import ExperienceLevels
from aftertaste.learners.collaborative.hft import HFT
from aftertaste.model.training_data import rated_rows

WORDS = np.array([["coffee", "roast", "black", "cocoa"], ["lemon", "pine", "hazy", "mango"]])


def test_one_review_places_an_item_that_one_rating_cannot():
    """Each user likes one kind of item. An item has one training and one test rating."""
    random = np.random.default_rng(0)
    item, user = np.arange(2400) % 1200, random.integers(40, size=2400)
    words = WORDS[item[:, None] % 2, random.integers(4, size=(2400, 12))]
    rating = 2.0 + 2 * (user % 2 == item % 2) + random.normal(0, 0.3, 2400)
    table = {"user": user, "item": item, "rating": rating, "text": list(map(" ".join, words))}
    data = rated_rows(
        at.read(pl.DataFrame(table).with_row_index().unique(["user", "item"]).sort("index"))
    )
    held = np.arange(len(data.ratings)) >= 1200
    training, test = data.take(~held), data.take(held)
    tied, plain = (
        learner.fit(training.features, training.ratings)
        for learner in (HFT(topics=2, penalty=10), ExperienceLevels(levels=1))
    )
    assert np.mean((tied.predict(test.features) - test.ratings) ** 2) < 0.2
    assert np.mean((plain.predict(test.features) - test.ratings) ** 2) > 0.8
    assert sorted(map(sorted, tied.topics.top_words(4))) == sorted(map(sorted, WORDS.tolist()))
