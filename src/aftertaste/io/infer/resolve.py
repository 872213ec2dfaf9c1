"""What only a whole column can settle: the scales, and the order of day and month."""

import re
from collections import Counter, defaultdict

import polars as pl

from aftertaste._core.caller import for_caller, option
from aftertaste._core.wording import counted, quoted
from aftertaste.data.scale import Scale
from aftertaste.data.schema import Schema
from aftertaste.errors import OptionError
from aftertaste.io import column_names
from aftertaste.io.clean.chunk import ParsedChunk
from aftertaste.io.clean.dates import outside_years, plausible_years, settle_order
from aftertaste.io.formats.raw import frame_of
from aftertaste.io.infer.column_stats import ColumnStats, Tally
from aftertaste.io.infer.mapping import ColumnMapping
from aftertaste.io.infer.rating_scale import guess_scale, with_step
from aftertaste.io.read_options import ReadSettings


class ColumnResolver:
    """Takes each file's column stats through `add`; after `resolve`, `apply` finishes a chunk."""

    def __init__(self, settings: ReadSettings, like: Schema | None) -> None:
        self._settings, self._like = settings, like
        self._tallies: dict[str, Tally] = defaultdict(Counter)
        self._first_of_top: dict[tuple[str, float], str] = {}
        self._order_counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._ambiguous_dates: dict[str, str] = {}
        self._orders: dict[str, str | None] = {}
        self._year_counts: Counter[int] = Counter()
        self._years = (0, 0)
        self._bounds: dict[str, tuple[float, float]] = {}
        self._tops: dict[str, float] = {}
        self.scales: dict[str, Scale] = {}
        self.dates: str | None = None
        self.notes: list[str] = []
        self.problems: list[str] = []
        self.ambiguities: list[str] = []

    def add(self, file: str, stats: ColumnStats) -> None:
        for name, tally in stats.tallies.items():
            self._tallies[name].update(tally)
        self._first_of_top = stats.first_of_top | self._first_of_top
        self._year_counts += stats.years
        if stats.orders:
            self._order_counts[file] += stats.orders
        if stats.ambiguous_date:
            self._ambiguous_dates[file] = stats.ambiguous_date

    def resolve(self, mappings: dict[str, ColumnMapping]) -> None:
        sources = {
            n: mapping.sources[n][0]
            for mapping in mappings.values()
            for n in ("rating", *mapping.aspects)
            if n in mapping.sources
        }
        export = next(iter(mappings.values())).export
        given = {}
        for name, scale in self._settings.scales.items():
            role = next(
                (
                    n
                    for n, c in sources.items()
                    if column_names.key(name) in (column_names.key(n), column_names.key(c))
                ),
                None,
            )
            if role is None and name != "rating":
                raise OptionError(
                    f"A scale is given for {name!r}, which is no aspect of this file."
                )
            given[role] = scale
        for name, column in sources.items():
            own = (
                name == "rating"
                and export
                and column_names.rating_subject(column) not in column_names.ASPECTS
            )
            usual = export.scale if export and own else None
            self._resolve_scale(name, column, given.get(name), usual)
        self._resolve_orders(mappings)
        if self._year_counts:
            self._years = plausible_years(self._year_counts)

    def _resolve_scale(
        self, name: str, column: str, given: Scale | None, usual: Scale | None
    ) -> None:
        like = self._like
        trained = like and (like.scale if name == "rating" else like.aspects.get(name))
        tally, top = self._on_one_scale(name, given or trained or None)
        stated = re.search(r"(?:\d\s*(?:-|–|to)|/|out of)\s*(5|10|20|100)\W*$", column)
        guess = guess_scale(tally, top or (float(stated[1]) if stated else None), usual)
        scale = with_step(given, tally) if given else trained or guess
        if scale is None:
            return
        self.scales[name], self._bounds[name] = scale, (scale.low, scale.high)
        total = sum(tally.values())
        if trained and not given and guess:
            self._bounds[name] = (
                min(scale.low, guess.low) if scale.guessed else scale.low,
                scale.high,
            )
        low, high = self._bounds[name]
        outside = sum(count for value, count in tally.items() if not low <= value <= high)
        if name == "rating" and (given or trained) and outside > max(2, 0.2 * total):
            whose = "that was given" if given else "that the model learned"
            self.problems.append(
                f"{outside:,} of {counted(total, 'rating')} lie outside the scale {whose}, "
                f"{scale.low:g} to {scale.high:g}. Put them on that scale, "
                f"or correct {option('scale')}."
            )
        if scale.guessed and scale.low == 0 and scale.high > 1 and 0 in tally and not trained:
            self.notes.append(
                f"{name} is 0 in {counted(tally[0], 'row')}. "
                f"If that means unrated, add {option('missing', [0])}."
            )

    def _on_one_scale(self, name: str, known: Scale | None) -> tuple[Counter[float], float | None]:
        """The tally with 4/5 and 8/10 put on the same scale, and that scale's top."""
        tops: Counter[float] = Counter()
        for (_, top), count in self._tallies[name].items():
            tops.update({top: count} if top else {})
        plain = [value for value, top in self._tallies[name] if top is None]
        target = known.high if known else max(tops, key=lambda top: (tops[top], top), default=None)
        if not known and target and 2 * tops.total() < self._tallies[name].total():
            # Most ratings state no top, so the few that do must not set it.
            bare = guess_scale({value: self._tallies[name][value, None] for value in plain})
            target = bare.high if bare else target
        if target and (others := sorted(set(tops) - {target})):
            self._tops[name] = target
            count = sum(tops[top] for top in others)
            place = f"out of {others[0]:g} at {self._first_of_top[name, others[0]]}"
            if known or count <= max(1, 0.02 * self._tallies[name].total()):
                converted = counted(count, "value")
                self.notes.append(
                    f"Converted {converted} of {name} to be out of {target:g} ({place})."
                )
            else:
                self.problems.append(
                    f"The scale of {name} changes: it is mostly out of {target:g}, but {place}. "
                    + "To convert every rating to one scale, give it with "
                    + for_caller(command_line="--scale LOW HIGH.", python="scale=(LOW, HIGH).")
                )
        tally: Counter[float] = Counter()
        for (value, top), count in self._tallies[name].items():
            tally[round(value * target / top, 3) if top and target else value] += count
        return tally, target if tops else None

    def _resolve_orders(self, mappings: dict[str, ColumnMapping]) -> None:
        overall = settle_order(sum(self._order_counts.values(), Counter()))
        for file, counts in self._order_counts.items():
            shown = counts["day-first"] or counts["month-first"]
            order = settle_order(counts) if shown else overall or mappings[file].dates
            order = self._orders[file] = self._settings.dates or order
            self.dates = self.dates or order
            if order and not self._settings.dates:
                why = (
                    ""
                    if shown or overall
                    else f", as is usual for them; {option('dates')} changes that"
                )
                self.notes.append(f"Dates are read {order.replace('-', ' ')}{why}.")
            elif not order and not self.ambiguities:
                cause = "run both day first and month first" if shown else "do not show their order"
                column = quoted(list(mappings[file].sources["time"]))
                example = (
                    f": {self._ambiguous_dates[file]}" if file in self._ambiguous_dates else ""
                )
                self.ambiguities.append(
                    f"The dates in {column} of {file} {cause}{example}. "
                    f"Say which with {option('dates', 'day-first')} or "
                    f"{option('dates', 'month-first')}."
                )

    def apply(self, parsed: ParsedChunk) -> pl.DataFrame:
        columns = dict(parsed.columns)
        for name in [name for name in columns if name in self._bounds]:
            ratings, (low, high) = columns[name], self._bounds[name]
            if name in self._tops and name in parsed.tops:
                ratings = (ratings * self._tops[name] / parsed.tops[name]).fill_null(ratings)
            outside = (ratings < low - 5e-4) | (ratings > high + 5e-4)
            if outside.any():
                strays = outside.arg_true()
                parsed.report(name, f"outside the scale of {low:g} to {high:g}", strays, ratings)
                ratings = ratings.clone().scatter(strays, None)
            columns[name] = ratings
        if (day_first := parsed.day_first) is not None and "time" in columns:
            month_first, order = columns["time"], self._orders.get(parsed.file)
            either = month_first.fill_null(day_first)
            if order is None:
                columns["time"] = either.set((month_first != day_first).fill_null(False), None)
            else:
                times = columns["time"] = day_first if order == "day-first" else month_first
                slips = (times.is_null() & either.is_not_null()).arg_true()
                parsed.report("time", f"not {order}", slips, either.dt.date())
        if "time" in columns and (odd := outside_years(columns["time"], self._years)).any():
            times, strays = columns["time"], odd.arg_true()
            parsed.report("time", "a placeholder, or far from the rest", strays, times.dt.date())
            columns["time"] = times.clone().scatter(strays, None)
        return frame_of(columns, len(parsed.lines))
