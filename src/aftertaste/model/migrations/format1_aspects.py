"""Format 1's aspect scores, which read the whole review, and its topic model of sentences."""

import numpy as np

from aftertaste._core.serialization import Node
from aftertaste.model.migrations.format1_blend import Fields

_LINKS = 4


def clause_model(fields: Fields) -> Fields:
    """A tagger with the topics' odds that knows no order, and reads no sentiment."""
    states, vocabulary = len(fields["names"]) + 1, fields["vocabulary"].fields
    # Its terms were single words, each keyed by one more than its position.
    words = [vocabulary["words"].fields["names"][key - 1] for key in vocabulary["keys"].tolist()]
    frequencies = np.exp(fields["priors"][:states])
    tagger = {
        "weights": fields["weights"][:, :states].copy(),
        "frequencies": frequencies,
        "transitions": np.tile(frequencies, (_LINKS, states, 1)),
    }
    terms = {"words": Node("index", {"names": words}), "pair_bits": 1}
    return {
        "names": fields["names"],
        "vocabulary": Node("clause_vocabulary", terms),
        "tagger": Node("clause_tagger", tagger),
        "sentiment": np.zeros((2 * len(words) + 2, states), np.float32),
    }


def predictor(fields: Fields) -> Fields:
    """Each scorer's weights, over the terms that all of them shared, become a linear model."""
    reading = {"word_options": Node("word_options", {}), "vocabulary": fields["vocabulary"]}
    linear = {"encoder": Node("text_vectorizer", reading), "intercept": 0.0}
    scorers = {}
    for name, scorer in fields["scorers"].items():
        contrast = Node("linear_text", linear | {"weights": scorer.fields["contrast"]})
        scorers[name] = Node(scorer.tag, scorer.fields | {"contrast": contrast})
    return {"clause_model": fields["topics"], "scorers": scorers}
