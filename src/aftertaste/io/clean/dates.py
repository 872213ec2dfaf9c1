"""Dates in the usual spellings, read both ways until the whole column settles their order."""

import functools
import re
import unicodedata
from collections import Counter
from datetime import date, datetime

import numpy as np
import polars as pl

from aftertaste.io.clean.values import strings

_TIME = pl.Datetime("us")
_MONTH_NAMES = (
    "jan january janv janvier januar janner ene enero",
    "feb february fev fevr fevrier februar febrero",
    "mar march mars marz mrz marzo",
    "apr april avr avril abr abril",
    "may mai mayo",
    "jun june juin juni junio",
    "jul july juil juillet juli julio",
    "aug august aout ago agosto",
    "sep sept september septembre septiembre",
    "oct october octobre okt oktober octubre",
    "nov november novembre noviembre",
    "dec december decembre dez dezember dic diciembre",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}
_CLOCK = (
    r"(?i)^(?P<before>.*?)(?:^|[T\s,]+)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2}(?:\.[0-9]+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?:Z|UTC|GMT)?\s*"
    r"(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{1,2})(?::?(?P<zone_minute>[0-9]{2}))?)?(?P<after>.*)$"
)
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
_PLACEHOLDERS = [
    *(date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1), date(1904, 1, 1)),
    *(date(1969, 12, 31), date(1970, 1, 1)),
]
"""Day zero of spreadsheets and of Unix, in any time zone, which programs write for "no date"."""
_YEAR = 365.2425 * 86_400e6
_EARLY_GAP, _LATE_GAP = 25, 5
"""Years. A stray late date does more harm, for it becomes a model's "now"."""


def parse_times(column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Times in UTC, read month first; and read day first, where that differs for any row."""
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (pl.Date, pl.Datetime, pl.Null):
        return _plausible(column.cast(_TIME, strict=False)), None
    if dtype.is_numeric():
        return _from_numbers(column.cast(pl.Float64)), None
    texts = strings(column)
    sample = texts.drop_nulls().first()
    if isinstance(sample, str) and sample[4:5] == "-" and len(sample) in _ISO_FORMATS:
        pattern = _ISO_FORMATS[len(sample)].replace(" ", "T" if "T" in sample else " ")
        times = _plausible(
            texts.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        )
    else:
        times = _from_numbers(texts.cast(pl.Float64, strict=False))
    if times.null_count() == texts.null_count():
        return times, None
    rest = texts.set(times.is_not_null(), None).str.strip_chars().str.head(120)
    times = times.fill_null(_from_numbers(rest.cast(pl.Float64, strict=False)))
    month_first, day_first = (times.fill_null(each) for each in _from_spellings(rest))
    return month_first, None if day_first.equals(month_first) else day_first


def count_orders(month_first: pl.Series, day_first: pl.Series) -> Counter[str]:
    return Counter(
        {
            "month-first": int((month_first.is_not_null() & day_first.is_null()).sum()),
            "day-first": int((day_first.is_not_null() & month_first.is_null()).sum()),
            "either": int((day_first != month_first).sum()),
        }
    )


def settle_order(counts: Counter[str]) -> str | None:
    """The order that the dates show, allowing for the odd slip; None if they show both or none."""
    days, months = counts["day-first"], counts["month-first"]
    if days > 50 * months:
        return "day-first"
    return "month-first" if months > 50 * days else None


def is_dotted(column: pl.Series) -> bool:
    """Every country that writes 04.03.2021 puts the day first."""
    return column.dtype == pl.String and bool(column.str.contains(r"^\s*\d\d?\. ?\d\d?\.").any())


def is_placeholder(time: datetime) -> bool:
    return time.date() in _PLACEHOLDERS or not 1800 <= time.year <= 2200


def count_years(times: pl.Series) -> Counter[int]:
    """How many times fall in each year, to within a day. Placeholders are not counted."""
    known = times.filter(~_placeholders(times)) if _reaches_placeholders(times) else times
    years = (known.drop_nulls().to_physical().to_numpy() / _YEAR + 1970).astype(np.intp)
    counts = np.bincount(years)
    return Counter({int(year): int(counts[year]) for year in np.flatnonzero(counts)})


def plausible_years(counts: Counter[int]) -> tuple[int, int]:
    """The first and last year, without a few dates that lie far from the rest or in the future."""
    years, total = sorted(counts), counts.total()
    past = [year for year in years if year <= date.today().year + 1]
    years = past if 2 * sum(counts[year] for year in past) >= total else years
    few = max(total >= 10, total // 200)
    before = np.cumsum([counts[year] for year in years])
    first, last = np.searchsorted(before, [few + 1, before[-1] - few]).clip(max=len(years) - 1)
    span = years[last] - years[first]
    while first > 0 and years[first] - years[first - 1] <= max(span, _EARLY_GAP):
        first -= 1
    while last + 1 < len(years) and years[last + 1] - years[last] <= max(span, _LATE_GAP):
        last += 1
    return years[first], years[last]


def outside_years(times: pl.Series, years: tuple[int, int]) -> pl.Series:
    """Which times are placeholders, or lie outside these years as `count_years` reckons them."""
    year = times.to_physical() / _YEAR + 1970
    odd = (year < years[0]) | (year >= years[1] + 1)
    return odd | _placeholders(times) if _reaches_placeholders(times) else odd


def _reaches_placeholders(times: pl.Series) -> bool:
    earliest = times.min()
    return isinstance(earliest, datetime) and earliest.year <= 1970


def _placeholders(times: pl.Series) -> pl.Series:
    return times.dt.date().is_in(_PLACEHOLDERS)


def _plausible(times: pl.Series) -> pl.Series:
    """Databases write 0001-01-01 and 9999-12-31 for "no date"."""
    odd = ~times.cast(pl.Int64).is_between(-5.4e15, 7.3e15)  # about 1800 to 2200
    return times.set(odd.fill_null(False), None) if odd.any() else times


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """Tell from its size whether each is Unix time (in any unit), 20210304, or a year or serial."""
    n = pl.first()
    micros = (
        pl.when(n.is_between(1e8, 5e9))
        .then(n * 1e6)
        .when(n.is_between(1e11, 5e12))
        .then(n * 1e3)
        .when(n.is_between(1e14, 5e15))
        .then(n)
        .when(n.is_between(1e17, 5e18))
        .then(n / 1e3)
        .when(n.is_between(20_000, 80_000))  # a spreadsheet's days since 1899-12-30
        .then(((n - 25_569) * 86_400).round() * 1e6)
    )
    times = numbers.to_frame().select(micros.round().cast(pl.Int64).cast(_TIME)).to_series()
    if times.null_count() == numbers.null_count():
        return times
    packed = pl.when(n.is_between(1900, 2100)).then(n * 10_000 + 101).otherwise(n)
    digits = packed.cast(pl.Int64, strict=False).cast(pl.String).str.extract(r"^((?:19|20)\d{6})$")
    days = digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    return times.fill_null(numbers.to_frame().select(days).to_series())


def _from_spellings(texts: pl.Series) -> list[pl.Series]:
    """The clock is read by Polars; the calendar part repeats, so Python reads each one once."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (half == "p"))
    )
    zone = (number("zone_hour") * 60 + number("zone_minute")) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    seconds = (hour * 60 + number("minute") - zone) * 60 + number("second")
    valid = (hour <= 24) & (number("minute") < 60) & (number("second") < 61)
    parts = (
        texts.str.extract_groups(_CLOCK)
        .struct.unnest()
        .select(
            day=(pl.col("before") + " " + pl.col("after")).fill_null(texts),
            clock=pl.when(valid).then(
                (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
            ),
        )
    )
    distinct = parts["day"].drop_nulls().unique()
    candidates = [_calendar_day(text) for text in distinct]
    position = parts["day"].replace_strict(
        distinct, range(len(distinct)), default=None, return_dtype=pl.UInt32
    )
    days = (pl.Series([each[order] for each in candidates], dtype=pl.Date) for order in (0, 1))
    return [each.gather(position).cast(_TIME) + parts["clock"] for each in days]


@functools.lru_cache(maxsize=32_768)
def _calendar_day(text: str) -> tuple[date | None, date | None]:
    """The day that `text` names if months come first, and if days do."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    numbers = re.findall("[0-9]+", text)
    months = [_MONTHS[word] for word in re.findall("[a-z]+", plain) if word in _MONTHS]
    if months and len(numbers) in (1, 2):
        if len(numbers[0]) == 4:
            numbers.reverse()
        whole = len(numbers) == 2 or len(numbers[0]) == 4
        day = _day(numbers[-1], months[-1], ["1", *numbers][-2]) if whole else None
        return day, day
    if months or len(numbers) not in (2, 3):
        return None, None
    if len(numbers[0]) == 4:
        day = _day(numbers[0], numbers[1], [*numbers, "1"][2])
        return day, day
    if len(numbers) == 2:
        day = _day(numbers[1], numbers[0], "1") if len(numbers[1]) == 4 else None
        return day, day
    first, second, year = numbers
    return _day(year, first, second), _day(year, second, first)


def _day(year: str, month: int | str, day: str) -> date | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if number < 69 else 1900
    try:
        return date(number, int(month), int(day)) if 1800 <= number <= 2200 else None
    except (ValueError, OverflowError):
        return None
