import numpy as np

from aftertaste.text.word_vectors import word_frequencies, word_vectors


def test_each_word_is_nearest_to_its_synonym():
    left = word_vectors(["waiter", "price", "aroma", "battery", "legroom"])
    right = word_vectors(["waitress", "cost", "smell", "charger", "cramped"])
    assert (left @ right.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    np.testing.assert_allclose(np.linalg.norm(left, axis=1), 1, rtol=1e-5)


def test_an_unlisted_form_gets_its_stem_and_an_unknown_word_zeros():
    stem, form, unknown = word_vectors(["waiter", "waiter's", "zzqx"])
    assert (stem == form).all()
    assert not unknown.any()
    assert word_vectors([]).shape == (0, 128)


def test_frequencies_fall_from_common_to_unknown():
    the, food, legroom, unknown = word_frequencies(["the", "food", "legroom", "zzqx"])
    assert the > food > legroom > unknown == 0
