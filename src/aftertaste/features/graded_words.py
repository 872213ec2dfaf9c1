"""How high a rating an English word suggests, which is more than whether it is praise or blame.

In a review "nice" is faint beside "superb", and "decent" is a complaint. The grades are
model-labelled, and name no kind of product.
"""

import functools

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.text.sentiment import word_valences
from aftertaste.text.word_vectors import word_frequencies, word_vectors

_WORDS_OF_GRADE = {
    2.0: """amazing astonishing awesome beautifully best brilliant delicious excellent exceptional
        exquisite extraordinary fabulous fantastic favorite favourite flawless gorgeous heavenly
        incredible love loved loves magnificent marvelous masterpiece outstanding perfect perfection
        perfectly phenomenal spectacular stellar stunning sublime superb terrific wonderful
        wonderfully wow""",
    1.2: """beautiful comfortable delightful friendly great helpful highly impressive lovely
        recommend recommended reliable sturdy tasty yummy""",
    0.4: "enjoyable good nice pleasant pretty solid",
    -0.6: """acceptable adequate alright average basic decent generic ok okay ordinary passable
        plain simple standard typical unremarkable""",
    -1.3: """bland broke broken disappointed flimsy forgettable lacking mediocre meh overpriced
        overrated refund returned rude sadly underwhelming unfortunately watery""",
    -2.2: """atrocious avoid awful crap disgusting dreadful garbage gross horrible junk terrible
        trash useless waste worst yuck""",
}
_GRADES = {word: grade for grade, words in _WORDS_OF_GRADE.items() for word in words.split()}
_PENALTY = 0.2
_FUNCTION_WORDS = 6
"""The Zipf frequency from which a word takes nothing from its neighbours."""


def graded_valences(words: list[str]) -> Floats:
    """Each word's grade, or else its valence, corrected as those of the graded words near it were.

    The corrections spread by kernel ridge regression.

    Parameters
    ----------
    words
        In lower case.
    """
    graded, coefficients = _corrections()
    valences, frequencies = word_valences(words), word_frequencies(words)
    content = np.flatnonzero((frequencies > 0) & (frequencies < _FUNCTION_WORDS))
    vectors = word_vectors([words[at] for at in content.tolist()])
    # In float32, the rounding of a word's valence would depend on which other words are here.
    valences[content] += _similarity(vectors.astype(float), graded) @ coefficients
    return np.fromiter(map(_GRADES.get, words, valences.tolist()), np.float32, len(words))


@functools.cache
def _corrections() -> tuple[Floats, Floats]:
    vectors = word_vectors(words := list(_GRADES))
    gram = _similarity(vectors, vectors) + _PENALTY * np.eye(len(words))
    errors = np.array(list(_GRADES.values())) - word_valences(words)
    return vectors, np.linalg.solve(gram, errors).astype(np.float32)


def _similarity(vectors: Floats, others: Floats) -> Floats:
    """The cube of the cosine, so that only near neighbours count."""
    cosines = (vectors @ others.T).clip(min=0)
    return np.asarray(cosines * cosines * cosines)
