from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.keys import Derived
from aftertaste.learners.blend import Blend
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components.base import Component, ComponentFit, FittedComponent

SHOUTING = Derived("shouting")


@dataclass(frozen=True)
class FittedShouting(FittedComponent, tag="test_shouting"):
    evidence = Evidence.TEXT

    def columns(self, name, inputs):
        shouts = np.array([text.isupper() for text in inputs.features.text_list()], float)
        return Columns({ColumnKey(name, SHOUTING, "capitals"): shouts})

    def prior_weight(self, key, lead, inputs):
        return np.nan


class Shouting(Component):
    needs_raw_text = True
    name, evidence = "shouting", Evidence.TEXT

    def fit(self, data, previous):
        return ComponentFit(FittedShouting())


def test_a_new_component_is_stacked_refitted_saved_and_explained(beers, monkeypatch, tmp_path):
    usual = Blend.components
    monkeypatch.setattr(Blend, "components", lambda self: [*usual(self), Shouting()])
    shouts = pl.int_range(pl.len()) % 3 == 0
    table = beers.train[:2400].select(
        text=pl.when(shouts).then(pl.col("text").str.to_uppercase()).otherwise("text"),
        rating=pl.col("rating") + 4 * ~shouts,
    )
    at.train(table).save(tmp_path / "shouting.model")
    model = at.load(tmp_path / "shouting.model")
    calm, loud = (model.explain(text).parts["shouting"] for text in ("Good beer", "GOOD BEER"))
    assert calm - loud == pytest.approx(4, abs=0.4)


def test_a_column_that_no_component_gives_is_an_error(blend):
    router = blend.predictor.router
    components = {
        f"{name} 2" if name == "rnn" else name: c for name, c in router.components.items()
    }
    row = Dataset.of(pl.DataFrame({"text": ["Lovely."]}), blend.schema)
    with pytest.raises(at.ModelFileError, match=r"needs the column .*rnn"):
        replace(router, components=components).predict(row)


@pytest.mark.parametrize("name", ["match", "length", "scale", "text: ridge 0", "(covariate)0"])
@pytest.mark.parametrize("kind", [pl.String, pl.Float64])
def test_a_feature_may_have_any_name(beers, name, kind):
    table = beers.train[:250].select(
        "user", "item", "text", "rating", x=pl.col("abv").round().cast(kind)
    )
    table = table.with_columns(x="of " + pl.col("x")) if kind == pl.String else table
    plain = at.train(table, features=["x"], holdout=0)
    named = at.train(table.rename({"x": name}), features=[name], holdout=0)
    row = table.drop("rating").row(0, named=True)
    expected, why = plain.explain(row), named.explain({name: row.pop("x")} | row)
    assert why.prediction == expected.prediction
    assert list(why.parts.values()) == list(expected.parts.values())
    assert named.recommend(row["user"])["item"].equals(plain.recommend(row["user"])["item"])
