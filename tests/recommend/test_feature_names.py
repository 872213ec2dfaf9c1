import polars as pl
import pytest

import aftertaste as at


@pytest.mark.parametrize("name", ["match", "@day", "@age"])
@pytest.mark.parametrize("kind", ["label", "number"])
def test_a_feature_may_be_named_like_a_quantity_of_the_models(club, name, kind):
    row = pl.int_range(pl.len())
    level = row * 7 % 3
    table = club.with_columns(
        time=pl.datetime(2020, 1, 1) + pl.duration(days=row * 13 % 700),
        other=pl.format("kind {}", level) if kind == "label" else level + row % 10 / 10,
        rating=(pl.col("rating") + level / 2 - 0.5).clip(1, 5),
    )
    answers = []
    for column in ("other", name):
        rows = table.rename({"other": column})
        model = at.train(rows, "factors", features=[column], holdout=0, scale=(1, 5))
        assert model.schema.features == {column: kind}
        explanation = model.explain(rows.drop("rating").row(0, named=True))
        own = explanation.parts["match (column)" if column == "match" else column]
        assert own < -0.2
        lists = model.recommend(3), model.recommend(ratings={3: 5, 4: 1})
        answers.append(
            (
                model.predict(rows[:50])["prediction"].to_list(),
                sorted(explanation.parts.values()),
                [each.rows() for each in lists],
            )
        )
    assert answers[0] == answers[1]
