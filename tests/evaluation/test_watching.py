import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.analysis.model_errors import errors_by
from aftertaste.model.novelty import NoveltyTally


@pytest.fixture(scope="module")
def scored(ridge, beers):
    reviews = at.read(beers.test)
    return at.evaluate(reviews, trained=[ridge]), reviews.for_training()


def in_groups(reviews, groups):
    return replace(reviews, table=reviews.table.with_columns(shop=pl.Series(groups)))


@pytest.mark.parametrize("whole_users", [False, True])
def test_groups_drawn_at_random_are_seldom_marked(scored, whole_users):
    evaluation, reviews = scored
    users = reviews.table["user"].rank("dense").to_numpy()
    units, random = users if whole_users else np.arange(len(users)), np.random.default_rng(0)
    draws = (random.integers(12, size=units.max() + 1)[units] for _ in range(40))
    found = [errors_by(evaluation, in_groups(reviews, draw), "shop") for draw in draws]
    assert sum(each["departure"].count() > 0 for each in found) <= 4


def test_a_fault_of_the_whole_model_is_laid_on_no_group(scored):
    evaluation, reviews = scored
    answers = evaluation.predictions.with_columns(pl.col("prediction", "low", "high") - 0.4)
    shops = in_groups(reviews, np.arange(len(reviews)) % 3)
    found = errors_by(replace(evaluation, predictions=answers), shops, "shop")
    assert found["departure"].to_list() == [None, None, None, "predicts too low, low coverage"]


def test_a_group_with_shifted_predictions_is_marked_and_its_figures_are_right(scored):
    evaluation, reviews = scored
    odd = pl.col("row") % 10 == 0
    answers = evaluation.predictions.with_columns(pl.col("prediction", "low", "high") + 0.8 * odd)
    shops = in_groups(reviews, np.arange(len(reviews)) % 10)
    found = errors_by(replace(evaluation, predictions=answers), shops, "shop")
    assert found["departure"][0] == "higher error, predicts too high, low coverage"
    own = answers.filter(odd)
    errors = own["prediction"] - own["rating"]
    covered = own["rating"].is_between(own["low"], own["high"]).mean()
    expected = own.height, (errors**2).mean(), errors.mean(), covered
    assert found.select("rows", "mse", "bias", "coverage").row(0) == pytest.approx(expected)


def test_the_gate_goes_by_the_paired_difference(ridge, beers, command):
    at.write_table(beers.test.with_columns(shop=pl.int_range(pl.len()) % 3), "new.csv")
    ridge.save("good.model")
    ridge.save("same.model")
    at.train(beers.train, "ridge", alpha=300, holdout=0).save("weak.model")

    def run(live, candidate, *more):
        models = "--trained", f"{live}.model", "--trained", f"{candidate}.model"
        return command("evaluate", "new.csv", *models, *more)

    assert run("weak", "good", "--gate", "better").code == 0
    assert run("good", "same", "--gate", "better").code == 3
    assert run("good", "same", "--gate", "no-worse").code == 0
    worse = run("good", "weak", "--gate", "no-worse", "--by", "shop")
    assert worse.code == 3
    assert worse.out.startswith("From all that each row has, weak.model is clearly worse than good")
    assert "of 3 groups with 30 or more reviews, none clearly departs" in worse.out
    ungated = run("good", "weak", "--json", "--by", "shop")
    result = json.loads(ungated.out)
    assert (ungated.code, len(result["by"]["shop"])) == (0, 8)
    assert result["change"]["low"] > 0


def test_a_model_with_no_fingerprints_is_not_said_to_be_new_to_the_rows(ridge, beers):
    found = at.evaluate(beers.train[:300], trained=[ridge.without_histories()])
    assert found.method == "rows that a model may have learned from"
    assert "not seen" not in at.report(found).summary[0]


def test_new_ids_and_unfamiliar_texts_are_counted_beside_trainings(blend, beers):
    rows = beers.train[:100].select("user", "item", "text")
    row, tally = pl.int_range(pl.len()), NoveltyTally(blend)
    tally.add(
        blend.predict(
            rows.with_columns(user=pl.when(row < 40).then(pl.lit("?x")).otherwise("user"))
        )
    )
    tally.add(blend.predict(rows.with_columns(text=pl.lit("zorp blik quux vrang"))))
    shares = tally.shares()
    assert (shares["new user"].share, shares["new item"].share) == (0.2, 0)
    assert shares["unfamiliar text"].share == pytest.approx(0.5, abs=0.02)
    alone = beers.train["item"].is_unique().mean()
    assert shares["new item"].training == pytest.approx(alone, abs=0.001)
    assert "20% had a new user (" in tally.describe()


def test_saved_models_lists_are_judged_on_the_same_users(beers):
    few = beers.train[:2000]
    models = {
        name: at.train(few[:n], "factors", holdout=0) for name, n in (("a", 500), ("b", 2000))
    }
    lists = at.evaluate(beers.test, trained=models).ranking.lists
    assert len(lists) == 5 and len({each.users for each in lists}) == 1


def test_rows_without_an_id_dilute_no_share(beers, command):
    half = pl.when(pl.int_range(pl.len()) % 2 == 0).then("user")
    rows = beers.train[:300].with_columns(half, item=pl.int_range(pl.len()).cast(pl.String))
    at.train(rows, "factors", holdout=0).save("m.model")
    asked = pl.DataFrame({"who": ["stranger", None, None, None], "abv": 5.0})
    at.write_table(asked, "asked.csv")
    said = command("predict", "m.model", "asked.csv", "--user", "who", "-o", "out.csv").err
    assert "Of 4 rows, 100% of the 1 with a user had a new user (" in said
    assert "new item" not in said
    assert NoveltyTally(at.load("m.model")).shares()["new item"].training == 1
