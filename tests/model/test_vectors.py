import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.features.dataset import Dataset
from aftertaste.learners.blend.components import bag
from aftertaste.sklearn import item_vectors, text_vectors, user_vectors


def test_offsets_and_dot_products_are_the_predictions_of_factors(beers):
    rows = beers.train[:1500].select("user", "item", "rating")
    model = at.train(rows, "factors", holdout=0)
    both = rows.join(user_vectors(model), "user").join(item_vectors(model), "item")
    match = (both["vector"].to_numpy() * both["vector_right"].to_numpy()).sum(axis=1)
    factors = model.predictor.router.fitted_parts()[0]
    parts = list(factors.parts(Dataset.of(both.select(rows.columns), model.schema)).values())
    assert both.height == rows.height
    np.testing.assert_allclose([both["offset"], both["offset_right"], match], parts[:3], atol=1e-5)
    assert user_vectors(model.without_histories()).is_empty()


def test_each_networks_output_is_a_linear_function_of_the_text_vectors(beers, monkeypatch):
    monkeypatch.setattr(bag, "MIN_ROWS", 300)
    model = at.train(beers.train[:400].select("text", "rating"), holdout=0)
    texts = beers.test["text"][:400]
    inputs = np.c_[text_vectors(model, texts), np.ones(400)]
    for name in ("bag", "rnn"):
        component = model.predictor.router.components[name]
        outputs = component.outputs(Dataset.of(pl.DataFrame(texts), model.schema))
        np.testing.assert_allclose(inputs @ np.linalg.lstsq(inputs, outputs)[0], outputs, atol=1e-3)
    assert not text_vectors(model, [None, " "]).any()
    assert text_vectors(model, []).shape == (0, inputs.shape[1] - 1)


def test_a_model_without_vectors_says_so(ridge):
    with pytest.raises(at.InputError, match="no vectors of users"):
        item_vectors(ridge)
    with pytest.raises(at.InputError, match="no text networks"):
        text_vectors(ridge, ["Flat."])
