"""What the data look like, before any model."""

import calendar
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.features.dataset import Dataset, Texts
from aftertaste.features.vectorizer import prepared_corpus, word_lengths
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment
from aftertaste.studies.verdicts import (
    means_differ,
)
from aftertaste.text.characters import is_punctuation
from aftertaste.text.tags import TAG_CODES, TAG_NAMES, TAGS, Tag
from aftertaste.text.tokens import Tokens
from aftertaste.text.words import TAGGERS, WordOptions

_BINS = 12
_MOST_BARS = 51
_EXAMPLE_TOKENS = 45
_CONTENT: tuple[Tag, ...] = ("ADJ", "NOUN", "VERB", "ADV")


def ratings(context: Context) -> Findings:
    values, counts = np.unique(context.ratings, return_counts=True)
    if len(values) > _MOST_BARS:
        counts, edges = np.histogram(context.ratings, 20)
        values = (edges[:-1] + edges[1:]) / 2
    names = context.classes.names
    by_class = np.bincount(context.classes.assign(context.ratings), minlength=len(names))
    shares = 100 * by_class / by_class.sum()
    low, high = np.quantile(context.ratings, [0.25, 0.75], method="nearest")
    title = f"The middle half of the ratings runs from {low:g} to {high:g}"
    series = [Series("reviews", counts.tolist())]
    rows: list[list[Cell]] = [
        [name, int(by_class[at]), float(shares[at])] for at, name in enumerate(names)
    ]
    return Findings(
        f"The mean rating is {context.ratings.mean():.2f}, with a standard deviation of "
        f"{context.ratings.std():.2f}. The most common class, {names[by_class.argmax()]}, holds "
        f"{shares.max():.1f}% of the reviews.",
        [
            Chart("bars", title, "rating", "reviews", [f"{v:.4g}" for v in values], series),
            Table("The frequency of each class", ["class", "reviews", "percent"], rows),
        ],
    )


def length(context: Context) -> Findings:
    experiment = Experiment.of(context)
    words, rated = word_lengths(experiment.features.corpus), experiment.data.ratings
    tagged = experiment.features.derived_corpus(TAGGERS[context.tagger])
    by_tag = np.concatenate(list(tagged.shards.gather(_tag_counts)))
    counts = {name: by_tag[:, TAG_CODES[tag]] for tag, name in TAG_NAMES.items()}
    counts = {"words": words, **{name: count for name, count in counts.items() if count.any()}}
    rows: list[list[Cell]] = [
        [
            name,
            float(count.mean()),
            _correlation(count, rated),
            None if name == "words" else _correlation(count / words.clip(min=1), rated),
        ]
        for name, count in counts.items()
    ]
    columns = ["counted", "mean count", "correlation with rating", "correlation of count per word"]
    drawn = [name for name in ("words", *(TAG_NAMES[tag] for tag in _CONTENT)) if name in counts]
    strongest = max(counts, key=lambda name: abs(_correlation(counts[name], rated)))
    top = _correlation(counts[strongest], rated)
    closest = f"The count of {strongest} follows the rating most closely ({top:.2f})."
    # Three standard errors allow for the number of counts that were tried.
    if abs(top) <= 3 / np.sqrt(len(rated)):
        closest = "No count clearly follows the rating."
    elif strongest == "words":
        closest = "No part of speech's count follows the rating more closely."
    return Findings(
        f"Rating and length have a correlation of {_correlation(words, rated):.2f}. {closest}",
        [
            Table("Counts against rating (Pearson's r)", columns, rows, experiment.sampled),
            *(_trend(name, counts[name], rated) for name in drawn),
        ],
    )


def months(context: Context) -> Findings:
    dated = context.features.notnull("time")
    month = context.reviews.table["time"].drop_nulls().dt.month().to_numpy()
    present, groups = np.unique(month, return_inverse=True)
    if len(present) < 2:
        raise Unsuited("All reviews are from the same month.")
    series, counts = _means(groups, context.ratings[dated])
    means = np.array(series.values)
    high, low = (calendar.month_name[present[at]] for at in (means.argmax(), means.argmin()))
    title = f"Ratings are highest in {high} and lowest in {low}"
    if not means_differ(context.ratings[dated], groups):
        title = "Ratings do not clearly differ by month"
    names = [calendar.month_abbr[number] for number in present]
    return Findings(
        f"{title}. The widest gap is {np.ptp(means):.3f}, against a standard deviation of "
        f"{context.ratings.std():.2f} among reviews.",
        [Chart("lines", title, "month", "mean rating", names, [series], counts)],
    )


def preparation(context: Context) -> Findings:
    experiment = Experiment.of(context)
    text = experiment.table["text"][_example_row(experiment)]
    row = Dataset(1, experiment.features.schema, texts=Texts(pl.Series([text])))
    steps: dict[str, dict[str, Any]] = {
        "words": {},
        "without stop words": {"stop_words": True},
        "lemmas": {"lemmas": True},
        "stems": {"stems": "english"},
        "without stated scores": {"mask_scores": True},
        "lemmas of adjectives, nouns, verbs and adverbs": {"lemmas": True, "tags": _CONTENT},
    }
    tokens = {}
    for name, options in steps.items():
        corpus = prepared_corpus(row, WordOptions(**options, tagger=context.tagger))
        tokens[name] = [corpus.words[word] for word in corpus.joined().ids]
    kept = {name: [w for w in each if not is_punctuation(w)] for name, each in tokens.items()}
    pairs = zip(tokens["words"], tokens["words"][1:], strict=False)
    kept["bigrams"] = ["_".join(pair) for pair in pairs if not any(map(is_punctuation, pair))]
    rows: list[list[Cell]] = [["as written", None, " ".join(text.split())]]
    rows += [[name, len(terms), " ".join(terms)] for name, terms in kept.items()]
    return Findings(
        f"Of this review's {len(kept['words'])} words, {len(kept['without stop words'])} are not "
        f"stop words, and the part-of-speech filter keeps {len(kept[list(steps)[-1]])}.",
        [Table("One review under each text option", ["option", "terms", "text"], rows)],
    )


def _example_row(experiment: Experiment) -> int:
    """A short review, with a contraction if any has one."""
    distance = np.abs(experiment.features.corpus.lengths - _EXAMPLE_TOKENS)
    contracted = experiment.table["text"].str.contains("n['’]t").to_numpy()
    return int(np.argmin(distance + 10 * ~contracted))


def _tag_counts(tokens: Tokens) -> Ints:
    assert tokens.tags is not None
    rows = len(tokens.offsets) - 1
    cells = np.repeat(np.arange(rows) * len(TAGS), np.diff(tokens.offsets)) + tokens.tags
    return np.bincount(cells, minlength=rows * len(TAGS)).reshape(rows, len(TAGS))


def _correlation(counts: Floats | Ints, rated: Floats) -> float:
    return float(np.corrcoef(counts, rated)[0, 1]) if np.ptp(counts) and np.ptp(rated) else 0.0


def _trend(name: str, counts: Ints, rated: Floats) -> Chart:
    edges = np.quantile(counts, np.arange(1, _BINS) / _BINS)
    groups = np.unique(np.searchsorted(edges, counts), return_inverse=True)[1]
    series, sizes = _means(groups, rated)
    middles = (np.bincount(groups, counts) / sizes).round(1).tolist()
    r = _correlation(counts, rated)
    # Within two standard errors of zero, the sign says nothing.
    moves = "higher" if r > 0 else "lower"
    moves = moves if abs(r) > 2 / np.sqrt(len(rated)) else "no differently"
    title = f"Reviews with more {name} are rated {moves} (r = {r:.2f})"
    return Chart("lines", title, name, "mean rating", middles, [series], sizes)


def _means(groups: Ints, rated: Floats) -> tuple[Series, list[int]]:
    """Each group's mean rating with its 95% interval, and its size."""
    sizes = np.bincount(groups)
    means = np.bincount(groups, rated) / sizes
    margins = 1.96 * np.sqrt(np.bincount(groups, (rated - means[groups]) ** 2)) / sizes
    ends = (means - margins).tolist(), (means + margins).tolist()
    return Series("mean rating", means.tolist(), *ends), sizes.tolist()
