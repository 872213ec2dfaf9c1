"""Whether `insights --compare` finds a complaint planted in real reviews, and nothing in noise.

python -m benchmarks.changes FILE... [--rows N] [--splits N]

A sample of each file is split at random into two versions. For each complaint in turn, 15% of the
second version's reviews get one of its wordings and lose about a quarter of the rating scale.
"""

import argparse

import numpy as np
import polars as pl

import aftertaste as at
from aftertaste.analysis.changes import compare_groups
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.mentions import Mentions
from aftertaste.analysis.scope import Excerpt, Scope
from aftertaste.themes import find_themes
from aftertaste.themes.emerging import with_new_complaints

SHARE, TOLERANCE = 0.15, 0.3
COMPLAINTS = {
    "delivery": [
        "The delivery took three weeks.",
        "Shipping was terribly slow.",
        "My order arrived late again.",
        "The courier lost the parcel, so delivery was a nightmare.",
        "Slow shipping and no tracking.",
    ],
    "packaging": [
        "The packaging was damaged.",
        "It came in a crushed box.",
        "The package was torn open and dirty.",
        "Flimsy packaging that fell apart.",
    ],
    "support": [
        "Customer service never answered my emails.",
        "Support was rude and useless.",
        "I asked for a refund and customer support ignored me.",
        "The staff on the helpline were unhelpful.",
    ],
    "lateness": [
        "Mine came two weeks late.",
        "Still waiting for the courier.",
        "It took a month to arrive.",
        "The parcel went to the neighbours.",
        "Delivery was delayed twice.",
        "They shipped it to my old address.",
    ],
    "billing": [
        "They charged my card twice.",
        "I was billed again after I cancelled.",
        "The invoice had a fee that nobody mentioned.",
        "Hidden charges doubled the bill.",
        "My payment was taken two times.",
        "I was overcharged at the checkout.",
        "There is an extra fee on my bank statement.",
    ],
    "website": [
        "The website crashed while I was paying.",
        "Their app logs me out every few minutes.",
        "I could not log in to my account.",
        "The site froze on the last page.",
        "The password reset link never works.",
        "Their app keeps crashing.",
    ],
    "parking": [
        "There was nowhere to park.",
        "We circled for an hour looking for a parking space.",
        "The car park was full.",
        "My car got towed from their lot.",
        "Parking is a nightmare there.",
    ],
}


def planted(reviews: at.Reviews, wordings: list[str], rng: np.random.Generator):
    """The reviews in two versions, the rows that got a complaint, and what those cost the mean."""
    table, scale = reviews.table, reviews.schema.scale
    second = rng.random(table.height) < 0.5
    chosen = second & (rng.random(table.height) < SHARE)
    step = scale.step or 1
    drop = max(round((scale.high - scale.low) / 4 / step), 1) * step
    before = table["rating"].to_numpy()
    after = np.maximum(before - drop * chosen, scale.low)
    sentence = pl.Series(wordings).gather(rng.integers(len(wordings), size=table.height))
    changed = table.with_columns(
        rating=after,
        version=pl.Series(second + 1).cast(pl.String),
        text=pl.when(pl.Series(chosen)).then(pl.col("text") + "\n" + sentence).otherwise("text"),
    )
    return at.Reviews(changed, reviews.schema), chosen, (after - before)[second].mean()


def find_planted(reviews: at.Reviews, name: str, rng: np.random.Generator) -> bool:
    changed, chosen, truth = planted(reviews, COMPLAINTS[name], rng)
    found = at.insights(changed, by="version", compare=("1", "2"))
    first = found.comparisons[0].themes.row(0, named=True)
    related = found.comparisons[0].themes.filter(counted_under=first["theme"])["theme"]
    passages = found.passages().filter(
        pl.col("theme").is_in([first["theme"], *related]),
        pl.col("row").is_in(np.flatnonzero(chosen)),
    )
    # A planted sentence follows the review's own text.
    own_length = reviews.table["text"].str.len_chars().gather(passages["row"])
    recall = passages.filter(pl.col("end") > own_length)["row"].n_unique() / chosen.sum()
    holds = first["clear"] and recall > 0.5 and abs(first["effect"] / truth - 1) <= TOLERANCE
    print(
        f"  {'ok  ' if holds else 'MISS'} {name:10} first: {first['theme']!r}, in {recall:.0%} of "
        f"the planted; effect {first['effect']:.3f} against a true {truth:.3f}"
    )
    return holds


def false_alarms(reviews: at.Reviews, splits: int, rng: np.random.Generator) -> int:
    """Only new complaints are found with the versions, so one set of themes serves every split."""
    scope = Scope.of(Excerpt.of(reviews, {}))
    themes, alarms = find_themes(scope.table), 0
    for _ in range(splits):
        second = rng.random(len(scope)) < rng.choice([0.5, 0.2, 0.05])
        own = with_new_complaints(themes, scope.table, *([~second, second] & scope.originals))
        mentions = Mentions.of(own.mentions, own.words, len(scope))
        versions = Grouping.of("version", pl.Series(second + 1).cast(pl.String))
        found = compare_groups(scope, mentions, versions, {"1": ~second, "2": second})
        flags = found.themes["clear"], found.themes["moved"], found.parts["clear"]
        alarms += found.clear or any(flag.any() for flag in flags)
    return alarms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, holds, alarms = np.random.default_rng(arguments.seed), [], 0
    for file in arguments.files:
        whole = at.read(file).for_training()
        table = whole.table.drop_nulls("text").drop("version", strict=False)
        sample = table.sample(min(arguments.rows, table.height), seed=arguments.seed)
        reviews = at.Reviews(sample, whole.schema)
        print(f"{file}: {len(reviews):,} reviews")
        holds += [find_planted(reviews, name, rng) for name in COMPLAINTS]
        own = false_alarms(reviews, arguments.splits, rng)
        print(f"  {own} of {arguments.splits} random splits call anything clear", flush=True)
        alarms += own
    splits = arguments.splits * len(arguments.files)
    print(f"Found {sum(holds)} of {len(holds)}. False alarms: {alarms} of {splits}.")


if __name__ == "__main__":
    main()
