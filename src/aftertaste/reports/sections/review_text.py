"""What the text says: the strongest phrases, sample reviews and contradictions."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from aftertaste._core.figures import Chart, Section, Series, Skipped, Table
from aftertaste._core.wording import counted, percent, series
from aftertaste.analysis.findings import Quote
from aftertaste.analysis.phrase_model import content_words
from aftertaste.analysis.phrases import distinct
from aftertaste.analysis.results import Insights
from aftertaste.errors import OptionError
from aftertaste.model.model import Model
from aftertaste.reports.sections.report_section import ReportSection

_SHOWN = 12


def strongest(words: pl.DataFrame, most: int = _SHOWN) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of the clear phrases, those that lift most and that sink most, with no word said twice."""

    def first(ranked: pl.DataFrame) -> pl.DataFrame:
        chosen = distinct(map(content_words, ranked["phrase"]), most, set())
        return ranked.filter(pl.Series(list(chosen), dtype=pl.Boolean))

    effect, clear = pl.col("effect"), words.filter("clear")
    return first(clear.filter(effect > 0)), first(clear.filter(effect < 0).reverse())


def describe_words(words: pl.DataFrame) -> str:
    sides = zip(("lift", "sink"), strongest(words, 3), strict=True)
    return " ".join(
        f"The words that {verb} a rating most are {series(f'“{p}”' for p in side['phrase'])}."
        for verb, side in sides
        if side.height
    )


def words_section(words: pl.DataFrame, r2: float) -> Section | Skipped:
    sides = zip(("adds", "costs"), strongest(words), strict=True)
    charts: list[Table | Chart] = [_words_chart(verb, side) for verb, side in sides if side.height]
    if not charts:
        return Skipped("words", "Strongest words", "No word is common and clear enough to name.")
    finding = (
        f"A linear model of the words alone explains {r2:.0%} of the variance in ratings. A "
        "phrase's effect is what it adds to a review that has it, other words held fixed."
    )
    return Section("words", "Strongest words", finding, charts)


def _words_chart(verb: str, words: pl.DataFrame) -> Chart:
    phrase, effect, example = words.select("phrase", "effect", "example").row(0)
    return Chart(
        "ranking",
        f"“{phrase}” {verb} the most: {abs(effect):.2f} points",
        "Phrase",
        "Effect, in rating points",
        words["phrase"].to_list(),
        [Series("Effect", words["effect"].to_list())],
        words["reviews"].to_list(),
        f"As in “{example}”" if example else "",
    )


def examples_section(examples: list[Quote], model: Model | None) -> ReportSection:
    reader = "a linear model of the words"
    if model and "text" in model.evidence:
        # A model that cannot explain itself leaves the linear one's highlights.
        with suppress(OptionError):
            examples, reader = [_explained(quote, model) for quote in examples], "the model"
    finding = f"How {reader} reads reviews from across the scale, given their text alone."
    note = "These reviews are among those that it learned from." if reader == "the model" else ""
    return ReportSection("examples", "Sample reviews", finding, quotes=examples, note=note)


def _explained(quote: Quote, model: Model) -> Quote:
    found = model.explain(quote.text)
    return replace(quote, text=found.text, words=found.words, prediction=found.prediction)


def contradictions_section(insights: Insights, table: pl.DataFrame) -> ReportSection | Skipped:
    title = "Contradictory reviews"
    if not table.height:
        return Skipped("contradictions", title, "No rating clearly contradicts its text.")
    share = table.height / insights.profile.counts["texts"]
    harsher = int((table["rating"] < table["prediction"]).sum())
    finding = (
        f"In {counted(table.height, 'review')} ({percent(share)}), the rating and the words point "
        f"opposite ways: {harsher:,} rate lower than they read, "
        f"and {table.height - harsher:,} higher. These are the starkest of each kind."
    )
    note = (
        "The number and the marks come from a model that had not seen the review. "
        "A slip of the finger, sarcasm and the model's own mistakes all end up here."
    )
    return ReportSection("contradictions", title, finding, quotes=insights.contradicting, note=note)
