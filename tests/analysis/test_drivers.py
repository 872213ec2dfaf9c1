import numpy as np
import polars as pl
import pytest

import aftertaste as at


def wines(seed):
    """Dearer wines are better. Strength and the shelf belong to a wine, but mean nothing."""
    random = np.random.default_rng(seed)
    price, item = random.lognormal(3, 0.6, 80).round(), random.integers(80, size=2000)
    quality = 80 + 3 * np.log(price) + random.normal(0, 1.5, 80)
    facts = {"price": price, "abv": random.normal(13, 1, 80).round(1)}
    facts["shelf"] = random.choice(list("abcd"), 80)
    frame = pl.DataFrame({name: values[item] for name, values in facts.items()})
    return frame.with_columns(item=item, rating=random.normal(quality[item], 1).round())


def test_price_is_named_with_figures_that_the_file_bears_out():
    frame = wines(0)
    found = at.insights(frame, features=["shelf"], scale=(70, 100))
    assert [driver.name for driver in found.drivers if driver.clear] == ["price"]
    price = found.drivers[0]
    line = np.corrcoef(frame["price"].log(), frame["rating"])[0, 1] ** 2
    assert price.explained == pytest.approx(line, abs=0.08)
    band = price.table["group"][0]
    cheapest = frame.filter(pl.col("price") <= float(band.split()[-1]))["rating"].mean()
    assert f"average {cheapest:.1f} where it is {band}" in at.report(found).summary[0]


def test_many_reviews_of_few_items_do_not_make_a_chance_link_clear():
    found = [at.insights(wines(n), "shelf", features=["shelf"], scale=(70, 100)) for n in range(20)]
    assert sum(d.clear for each in found for d in each.drivers if d.name != "price") <= 3
