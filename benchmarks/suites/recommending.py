"""Lists, flavours and typed names, from a default model of the file in a warm process.

The file needs users, named items and text.
"""

import subprocess
from functools import partial
from itertools import cycle, islice

import polars as pl

from benchmarks.harness import Comparison, Contender, aftertaste

CALLS, LINES = 100, 1000


def loaded(model_file):
    import aftertaste as at

    return at.load(model_file)


def sampled(data, column):
    values = pl.read_parquet(data, columns=[column])[column].drop_nulls().unique().sort()
    return values.sample(CALLS, with_replacement=len(values) < CALLS, seed=0).to_list()


def calling(function, values):
    def work():
        for value in values:
            function(value)

    return work


def top_tens(model_file, data):
    return calling(loaded(model_file).recommend, sampled(data, "user"))


def searches(model_file, _data):
    model = loaded(model_file)
    flavours = cycle(model.flavours.commonest(30))
    queries = [", ".join(islice(flavours, 3)) for _ in range(CALLS)]
    return calling(lambda query: model.recommend(find=query), queries)


def descriptions(model_file, data):
    return calling(loaded(model_file).describe, sampled(data, "item"))


def menu(model_file, _data):
    catalog = loaded(model_file).recommender.catalog
    items = islice(cycle(catalog.by_popularity.tolist()), LINES)
    # Equal lines are matched only once, so each has a price of its own.
    lines = [f"{catalog.full_title(item)} 16oz ${price}" for price, item in enumerate(items)]
    return calling(catalog.matcher.matches, [pl.DataFrame({"item": lines})])


def cases(data):
    model_file = data.with_name("recommending.model")
    subprocess.run(aftertaste("train", data, "-o", model_file, "--holdout", 0), check=True)
    works = {
        f"List a top ten with reasons for {CALLS} users, one at a time": top_tens,
        f"Find a top ten by three flavours, {CALLS} times": searches,
        f"Describe {CALLS} items, one at a time": descriptions,
        f"Match {LINES:,} typed names": menu,
    }
    return [
        Comparison(work, [Contender("aftertaste", partial(prepare, model_file, data))])
        for work, prepare in works.items()
    ]
