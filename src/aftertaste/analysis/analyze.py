"""`insights`: from reviews to every finding."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl
import polars.selectors as cs

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.caller import for_caller, option
from aftertaste._core.figures import Skipped
from aftertaste._core.progress import log, track
from aftertaste.analysis import groupings
from aftertaste.analysis.budget import BudgetedReader, memory_held
from aftertaste.analysis.changes import compare_groups
from aftertaste.analysis.comparisons import named_sides, usual_comparisons, usual_sides
from aftertaste.analysis.costs import themes_table, what_to_fix_first
from aftertaste.analysis.drivers import find_drivers
from aftertaste.analysis.group_summary import summarise
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.mentions import Mentions, Named, parse_themes
from aftertaste.analysis.passages import typical_quotes
from aftertaste.analysis.profile import profile
from aftertaste.analysis.results import Insights
from aftertaste.analysis.scope import Excerpt, Scope, Where, conditions, read_with_groups
from aftertaste.analysis.suspicious import find_suspicious, scale_cautions
from aftertaste.analysis.theme_groups import recent_trends, trends_table
from aftertaste.analysis.word_effects import MIN_TEXTS, with_words
from aftertaste.data.reviews import Reviews
from aftertaste.data.schema import CATEGORY_FACTS
from aftertaste.errors import InputError, OptionError
from aftertaste.io import ReadOptions, Source
from aftertaste.parallel import limit_threads
from aftertaste.parallel.memory import return_freed_memory
from aftertaste.themes import find_themes
from aftertaste.themes.emerging import with_new_complaints
from aftertaste.validation.splits import check_seed

_WORDS_TITLE = "Strongest words, sample reviews, contradictions and each group's phrases"
_FEWEST_PERIODS = 4


def insights(
    reviews: Source,
    by: str | Sequence[str] | None = None,
    *,
    compare: Sequence[object] | None = None,
    where: Where | None = None,
    themes: Named | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    **reading: Unpack[ReadOptions],
) -> Insights:
    """Find what people praise and complain of, what it costs, and why the rating changed.

    Parameters
    ----------
    reviews
        Anything that `read` takes. It needs ratings or text, and is most use with both.
    by
        Roles, periods such as "month", or any columns of the file to group by. By default, those
        that the file has of version, item, maker, style and time.
    compare
        Two values of `by`, A and B. The gap from A to B is split into its causes. Either may be a
        range, as in "2.0..2.4", or "rest".
    where
        Use only the reviews that have these values: for each column, a value, a range or a list.
    themes
        Themes of your own, in place of those that would be found: each "NAME" or
        "NAME=word,word", or a mapping from names to words.
    seed
        Fixes the random choices.
    threads
        How many threads to use; by default, one for each core.
    memory
        A budget such as "2GB". If the reviews do not fit in it, a random sample of them is
        analysed, and `profile.sampled_from` says so.
    **reading
        See `ReadOptions`.

    Returns
    -------
    Insights
        What the reviews cannot support is listed in its `skipped`, with the reason.

    Examples
    --------
    >>> import aftertaste as at
    >>> found = at.insights(at.generate(300), by="style")
    >>> found.standings["style"].table.columns[:5]
    ['group', 'name', 'reviews', 'mean', 'standing']
    """
    check_seed(seed)
    named, asked = parse_themes(themes), groupings.listed(by)
    if compare is not None and (isinstance(compare, str) or len(compare) != 2 or len(asked) != 1):
        raise OptionError(
            f"{option('compare')} takes two values of one {option('by')}, "
            + for_caller(
                command_line="as in --by month --compare A B.",
                python='as in by="month", compare=("A", "B").',
            )
        )
    values, chosen = list(map(str, compare or ())), conditions(where)
    with limit_threads(threads):
        if memory is None:
            excerpt = Excerpt.of(read_with_groups(reviews, by, where, reading), chosen)
        else:
            with ExitStack() as stack:
                reader = BudgetedReader(memory, stack)
                whole = read_with_groups(reviews, by, where, reading, reader.read)
                excerpt = reader.excerpt(
                    whole, chosen, seed, (asked[0], values) if values else None
                )
            del whole
            return_freed_memory()
        for line in () if isinstance(reviews, Reviews) else excerpt.reviews.reading.summary():
            log.info(line)
        return _analyse(excerpt, asked, values, chosen, named, seed)


def insights_beside_a_model(
    source: Source, memory: int | str, reading: ReadOptions
) -> tuple[Insights, Reviews]:
    """What `insights` finds in what is left of a budget, and every review's ids and rating."""
    with limit_threads(None):
        with ExitStack() as stack:
            reader = BudgetedReader(memory, stack, memory_held())
            whole = reader.read(source, reading)
            excerpt = reader.excerpt(whole, {}, 0)
        outline = whole.table.select(cs.by_name("user", "item", "rating", require_all=False))
        whole = replace(whole, table=outline)
        return_freed_memory()
        return _analyse(excerpt, [], [], {}, {}, 0), whole


def _analyse(
    excerpt: Excerpt,
    asked: list[str],
    compare: list[str],
    where: dict[str, list[str]],
    named: dict[str, list[str]],
    seed: int,
) -> Insights:
    """Themes are found in every review. All else rests on the rated ones, if there are any."""
    everything = Scope.of(excerpt)
    is_rated = everything.has("rating")
    in_scope = is_rated if is_rated.any() else ~is_rated
    scope = everything.take(in_scope)
    if len(scope) < 2:
        rows = "rated rows" if is_rated.any() else "rows"
        raise InputError(f"Too few {rows} to compare: there are {len(scope)}.")
    # A mistyped column or value is reported before the slow work.
    chosen, skipped = _groupings(scope, asked)
    if compare:
        compared = groupings.grouping(scope.reviews, asked[0], bands=False)
        sides = named_sides(scope, compared, compare)
        successive = sides if compared.is_version or compared.calendar else None
    else:
        successive = usual_sides(scope, chosen)

    summary = profile(scope, len(everything) - len(scope), where)
    summary = replace(summary, sampled_from=excerpt.sampled_from)
    found = Insights(summary, {}, skipped, scope.reviews.schema.synthetic)
    found, mentions = _with_themes(found, everything, excerpt.whole_rows, named, successive, seed)
    mentions = mentions.take(in_scope)
    return_freed_memory()
    standings = {g.by: summarise(scope, g, mentions) for g in track(chosen, "Ranking", len(chosen))}
    if compare:
        comparisons = [compare_groups(scope, mentions, compared, sides)]
    else:
        comparisons = usual_comparisons(scope, mentions, [(g, standings[g.by]) for g in chosen])
    found = replace(found, standings=standings, comparisons=comparisons)
    del mentions
    return_freed_memory()
    return _with_checks(found, scope, chosen, seed)


def _groupings(scope: Scope, asked: list[str]) -> tuple[list[Grouping], list[Skipped]]:
    chosen, skipped = [], []
    for name in asked or groupings.usual_groupings(scope.table):
        groups = scope.roles.get(name) or groupings.grouping(scope.reviews, name)
        if len(groups) >= 2:
            chosen.append(groups)
        else:
            reason = f"The reviews have fewer than two values of {name}."
            skipped.append(Skipped(name, f"Standings by {name}", reason))
    for name in () if asked else ("item", *CATEGORY_FACTS, "time"):
        if name not in scope.table.columns:
            skipped.append(Skipped(name, f"Standings by {name}", f"There is no {name} column."))
    return chosen, skipped


def _with_themes(
    found: Insights,
    scope: Scope,
    whole_rows: int,
    named: dict[str, list[str]],
    successive: dict[str, Mask] | None,
    seed: int,
) -> tuple[Insights, Mentions]:
    """`successive` has two versions or periods among the rated reviews, to find what is new."""
    texts = int(scope.has("text").sum())
    if texts < (1 if named else MIN_TEXTS):
        few = (
            f"Only {texts} reviews have text, and {MIN_TEXTS} are needed. "
            f"Name some with {option('themes')}."
        )
        reason = few if texts else "The reviews have no text."
        return _skipping(found, "themes", "Themes", reason), Mentions.none(len(scope))
    table = scope.table if scope.has("rating").any() else scope.table.drop("rating", strict=False)
    themes = find_themes(table, named=named or None, seed=seed)
    if successive and not named and "rating" in table.columns:
        sides = np.zeros((2, len(scope)), bool)
        sides[:, scope.has("rating")] = list(successive.values())
        themes = with_new_complaints(themes, table, *(sides & scope.originals))
    mentions = Mentions.of(themes.mentions, named | themes.words, len(scope))
    mentions = replace(mentions, named=bool(named))
    if not len(mentions):
        return _skipping(found, "themes", "Themes", "No subject comes up often enough."), mentions
    summary, trends = themes_table(scope, mentions), None
    if periods := _timeline(scope):
        summary = summary.hstack(recent_trends(scope, periods, mentions))
        trends = trends_table(periods, mentions)
    rows = pl.Series("row", scope.rows).gather(mentions.passages["row"])
    places = pl.Series(dtype=pl.Int64).clear(whole_rows).scatter(scope.rows, range(len(scope)))
    return replace(
        found,
        themes=what_to_fix_first(summary),
        mentions=mentions.passages.select(rows, "start", "end", "theme", "polarity"),
        quotes=typical_quotes(scope, mentions),
        trends=trends,
        texts=scope.table["text"].gather(places),
    ), mentions


def _timeline(scope: Scope) -> Grouping | None:
    """The longest periods that draw a line or, without times, a single item's versions."""
    periods, version = None, groupings.version_column(scope.table.columns)
    if scope.has("time").any():
        times = scope.table["time"]
        for name in (groupings.period(times), "week", "day"):
            if len(periods := groupings.by_period(name, times)) >= _FEWEST_PERIODS:
                break
    elif version and len(scope.roles.get("item", ())) < 2:
        periods = groupings.grouping(scope.reviews, version)
    return periods if periods and periods.ordered and len(periods) > 1 else None


def _with_checks(found: Insights, scope: Scope, chosen: list[Grouping], seed: int) -> Insights:
    """Add the drivers, the words and the suspicious reviews."""
    predictions: Floats | None = None
    if scope.ratings is None:
        title = "Costs, standings, drivers, strongest words and contradictions"
        found = _skipping(found, "ratings", title, "The reviews have no ratings.")
    else:
        found = replace(found, drivers=find_drivers(scope), cautions=scale_cautions(scope))
        try:
            found, predictions = with_words(found, scope, chosen, seed)
        except InputError as reason:
            found = _skipping(found, "text", _WORDS_TITLE, str(reason))
    return replace(found, suspicious=find_suspicious(scope, predictions))


def _skipping(found: Insights, name: str, title: str, reason: str) -> Insights:
    return replace(found, skipped=[*found.skipped, Skipped(name, title, reason)])
