import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.recommend import attribution as drivers
from aftertaste.recommend.catalog import Filters
from aftertaste.recommend.person import Person
from aftertaste.recommend.queries import RecommendQuery
from aftertaste.recommend.reasons import Reasons
from aftertaste.recommend.recommender import Recommender

BECAUSE = re.compile(r"because you rated (.+) by (.+) at ([\d.]+)(?: \((.+)\))?")
STANDING = re.compile(r"rated ([\d.]+) (?:on average )?by (\d+|one) (?:people|person)")


@pytest.fixture(scope="module")
def table():
    return at.generate(3000, seed=2, words=30).table.unique(["user", "item"], maintain_order=True)


@pytest.fixture(scope="module")
def learned(table):
    return at.train(table, "factors", holdout=0)


@pytest.fixture(scope="module")
def facts(table):
    return {row["item"]: row for row in table.to_dicts()}


def random_lists(learned, table, rank_by):
    """Each list, with the ratings behind it: of users, and of newcomers who rate at random."""
    random, items = np.random.default_rng(0), table["item"].unique().sort()
    service = replace(learned._lists(), flavours=learned.flavours)
    for user in random.choice(table["user"].unique().sort(), 40):
        theirs = dict(table.filter(user=user)["item", "rating"].rows())
        chosen = random.choice(items, random.integers(1, 15), replace=False).tolist()
        drawn = {item: random.integers(2, random.choice([6, 11])) / 2 for item in chosen}
        for own, who in ((theirs, (str(user), None)), (drawn, (None, drawn))):
            person = Person.of(learned.recommender, *who, {})
            query = RecommendQuery(5, Filters(), None, rank_by)
            for item, reason in service.for_person(person, None, query)["item", "reason"].rows():
                yield own, item, reason


def source_of(said, own, facts):
    (source,) = (i for i in own if (facts[i]["item_name"], facts[i]["maker"]) == said.group(1, 2))
    return source


@pytest.mark.parametrize("rank_by", ["pick", "rating"])
def test_every_reason_is_true_of_the_data(learned, table, facts, rank_by):
    links, standings = [], 0
    for own, item, reason in random_lists(learned, table, rank_by):
        if said := STANDING.fullmatch(reason):
            ratings, standings = table.filter(item=item)["rating"], standings + 1
            assert int(said[2].replace("one", "1")) == len(ratings)
            assert float(said[1]) == pytest.approx(ratings.mean(), abs=0.0051)
            continue
        said = BECAUSE.fullmatch(reason)
        source, (same, _, flavours) = source_of(said, own, facts), (said[4] or "").partition("both")
        assert own[source] == float(said[3]) > 3
        assert own[source] >= max(table["rating"].median(), np.mean([*own.values()]))
        for fact in ("style", "maker"):
            assert fact not in same or facts[source][fact] == facts[item][fact]
        for word in re.split(", | and ", flavours.removeprefix(" known for ")) if flavours else ():
            for each in (source, item):
                assert table.filter(item=each)["text"].str.contains(f"(?i){word[:4]}").any()
        links.append(said[4] or "")
    assert standings > 20
    assert all(sum(word in link for link in links) > 2 for word in ("same style", "known for"))


@pytest.mark.parametrize("rank_by", ["pick", "rating"])
def test_leaving_out_the_named_rating_costs_more_than_another_as_high(
    learned, table, facts, rank_by
):
    recommender, catalog = learned.recommender, learned.recommender.catalog

    def score(item, own, without):
        rest = {other: rating for other, rating in own.items() if other != without}
        tried, (index,) = catalog.facts.index.find([*rest]), catalog.facts.index.find([item])
        profile = recommender.new_user(catalog.take(tried), tried, np.array([*rest.values()]))
        if rank_by == "pick":
            return recommender.ranker.chances(profile)[index]
        predictions = profile.embedding.predict(recommender.embeddings)
        return predictions[index] - predictions.mean()

    falls = []
    for own, item, reason in random_lists(learned, table, rank_by):
        if len(own) > 1 and (said := BECAUSE.fullmatch(reason)):
            source = source_of(said, own, facts)
            other = next((i for i in own if i != source and own[i] >= own[source]), None)
            falls.append(score(item, own, source) < score(item, own, other))
    assert len(falls) > 30
    assert np.mean(falls) > 0.85


def test_a_style_that_a_third_of_the_items_have_is_no_link(model):
    reasons = pl.concat(model.recommend_all(5))["reason"]
    assert reasons.str.starts_with("because").any()
    assert not reasons.str.contains("same style").any()


@pytest.mark.parametrize("rank_by", ["pick", "rating"])
def test_batches_and_repeated_lines_change_no_reason(learned, table, monkeypatch, rank_by):
    user = table["user"].mode().sort()[0]
    everyone = pl.concat(learned.recommend_all(4, rank_by=rank_by))
    own = everyone.filter(user=user)
    menu = learned.recommend(user, candidates=[*own["item"]] * 2 + ["?!x"], rank_by=rank_by)
    assert {*menu[:-1]["item", "reason"].rows()} == {*own["item", "reason"].rows()}
    monkeypatch.setattr(drivers, "_MAX_TERMS", 20)
    assert pl.concat(learned.recommend_all(4, rank_by=rank_by)).equals(everyone)


def test_a_shared_model_claims_no_mean_that_it_lacks(learned, table):
    item, reason = learned.without_histories().recommend(n=1)["item", "reason"].row(0)
    assert reason == f"rated {table.filter(item=item).height} times"


def test_with_no_ratings_a_reason_names_something_chosen(club):
    bought = Dataset.of(club.select(pl.col("user", "item").cast(pl.String)), Schema())
    recommender = Recommender.fit(None, bought, np.full(len(bought), np.nan), 0)
    person = Person.of(recommender, 4, None, {})
    best = recommender.ranker.best(person.profile, 3, np.ones(61, bool), "pick")
    embeddings = recommender.embeddings.take(best)
    reasons = Reasons(recommender, None).for_person(person, best, embeddings, "pick")
    assert {*reasons} <= {f"because you chose {item}" for item in club.filter(user=4)["item"]}
