"""Reviews that may not be what they seem: copied text, bursts, and a scale used upside down."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.wording import counted, points
from aftertaste.analysis.groupings import Grouping, by_period
from aftertaste.analysis.inference import Difference, critical_value
from aftertaste.analysis.quotes import CONTEXT
from aftertaste.analysis.scope import Scope

_CHANCE = 0.01
_LEAST_BURST, _BURST_RATIO, _NEIGHBOURS = 8, 5, 12
_LEAST_BURST_GAP = 0.5
"""In standard deviations of the ratings."""
_LEAST_INVERTED = 5
_SAMPLE = 20_000
_PLAIN_WORDS = (
    r"(?i)(?-u:\b)(?:excellent|wonderful|fantastic|amazing|perfect|great|love)(?-u:\b)",
    r"(?i)(?-u:\b)(?:terrible|awful|horrible|worst|useless|poor|disappointing)(?-u:\b)",
)
_SCHEMA = pl.Schema({"at": pl.List(pl.Int64), "kind": pl.String(), "reason": pl.String()})

Case = tuple[list[int], str, str]
"""The rows, the kind and the reason."""


def find_suspicious(scope: Scope, predictions: Floats | None) -> pl.DataFrame:
    """A row for each review and reason. Those of one `case` go together; the largest come first.

    `predictions` is the rating that each text suggests, or NaN.
    """
    cases = [*_copied(scope), *_bursts(scope)]
    cases += [] if predictions is None else _inverted(scope, predictions)
    cases.sort(key=lambda case: -len(case[0]))
    found = pl.DataFrame(cases, _SCHEMA, orient="row").with_row_index("case", 1)
    found = found.explode("at").drop_nulls("at")
    shown = [name for name in (*CONTEXT, "rating", "text") if name in scope.table.columns]
    rows = pl.Series("row", scope.rows).gather(found["at"])
    return found.select(rows, "case", "kind", "reason").hstack(scope.table[found["at"], shown])


def scale_cautions(rated: Scope) -> list[str]:
    """A model of the words learns an upside-down scale like any other, but a few words show it."""
    if not rated.has("text").any():
        return []
    table = rated.table.gather_every(len(rated) // _SAMPLE + 1)
    warm, cold = (
        table["rating"].filter(table["text"].str.contains(words)).to_numpy()
        for words in _PLAIN_WORDS
    )
    if min(len(warm), len(cold)) < _LEAST_INVERTED:
        return []
    ratings, is_cold = np.append(warm, cold), np.repeat([False, True], [len(warm), len(cold)])
    change = Difference.of(ratings, is_cold, np.arange(len(ratings)))
    if change.z < critical_value(1, len(ratings) - 2, _CHANCE):
        return []
    return [
        f"The scale may be upside down: reviews with words like “terrible” average "
        f"{points(change.second)}, and those with words like “excellent” {points(change.first)}. "
        "Everything here takes a higher rating to be better."
    ]


def _copied(scope: Scope) -> list[Case]:
    copied = np.bincount(scope.copies)[scope.copies] > 1
    roles = pl.DataFrame({"at": np.arange(len(scope)), "copy": scope.copies}).with_columns(
        scope.table[role] for role in scope.roles
    )
    groups = roles.filter(copied).group_by("copy", maintain_order=True)
    cases = []
    distinct = (pl.col(role).drop_nulls().n_unique() for role in scope.roles)
    for row in groups.agg("at", *distinct).iter_rows(named=True):
        spread = [
            f"{word} {counted(row[role], role)}"
            for word, role in (("of", "item"), ("by", "user"))
            if row.get(role)
        ]
        reviews = " ".join([counted(len(row["at"]), "review"), *spread])
        cases.append((row["at"], "copied text", f"{reviews} have the same text, or nearly."))
    return cases


def _bursts(scope: Scope) -> list[Case]:
    """Days, or else weeks, with far more reviews of an item than usual, and unlike its others."""
    if scope.ratings is None or not scope.has("time").any():
        return []
    cases: list[Case] = []
    taken = np.zeros(len(scope), bool)
    for period in ("week", "day"):
        for case in _bursts_in(scope, scope.ratings, by_period(period, scope.table["time"])):
            if not taken[case[0]].any():
                taken[case[0]] = True
                cases.append(case)
    return cases


def _bursts_in(scope: Scope, ratings: Floats, periods: Grouping) -> list[Case]:
    spikes = list(_spikes(scope, periods))
    strict, cases = critical_value(len(spikes), chance=_CHANCE), []
    for rows, of_item, usual in spikes:
        others = ratings[np.setdiff1d(of_item, rows)]
        gap = abs(ratings[rows].mean() - others.mean()) / (ratings.std() + 1e-12)
        if gap > max(_LEAST_BURST_GAP, strict * np.sqrt(1 / len(rows) + 1 / len(others))):
            period = periods.keys[int(periods.codes[rows[0]])]
            reason = (
                f"{len(rows):,} reviews{_of_item(scope, rows[0])} came "
                f"{'on' if periods.by == 'day' else 'in'} {period}, where about "
                f"{max(round(usual), 1):,} or fewer is usual. They average "
                f"{points(ratings[rows].mean())}, and the others {points(others.mean())}."
            )
            cases.append((rows.tolist(), "burst", reason))
    return cases


def _spikes(scope: Scope, periods: Grouping) -> Iterator[tuple[Ints, Ints, float]]:
    """For each spike in an item's reviews: its rows, all the item's rows, and the usual number.

    Periods count only if the file has reviews in them, since dates may be rounded to months.
    """
    from scipy.special import pdtrc

    items = scope.roles["item"].codes if "item" in scope.roles else np.zeros(len(scope), int)
    rows, span = np.flatnonzero((items >= 0) & (periods.codes >= 0)), len(periods) + _NEIGHBOURS
    # Sorted by this key, an item's reviews in any run of periods lie together.
    keys = items[rows].astype(np.int64) * span + periods.codes[rows]
    order = np.argsort(keys, kind="stable")
    keys, rows = keys[order], rows[order]
    cells, starts, counts = np.unique(keys, return_index=True, return_counts=True)
    busy = counts >= _LEAST_BURST
    cells, starts, counts = cells[busy], starts[busy], counts[busy]
    place = cells % span
    before = (starts - np.searchsorted(keys, cells - _NEIGHBOURS)) / place.clip(1, _NEIGHBOURS)
    after = np.searchsorted(keys, cells + _NEIGHBOURS, side="right") - starts - counts
    usual = np.maximum(before, after / (len(periods) - 1 - place).clip(1, _NEIGHBOURS))
    usual = np.maximum(usual, 1 / _NEIGHBOURS)
    first, last = (np.searchsorted(keys, cells - place + end) for end in (0, span))
    # A launch brings a rush of reviews too, so the item must have had some already.
    is_spike = (starts - first >= _LEAST_BURST) & (counts >= _BURST_RATIO * usual)
    is_spike &= pdtrc(counts - 1, usual) < _CHANCE / max(len(busy), 1)
    for at in np.flatnonzero(is_spike):
        yield rows[starts[at] : starts[at] + counts[at]], rows[first[at] : last[at]], usual[at]


def _of_item(scope: Scope, row: int) -> str:
    names = [scope.table[int(row), n] for n in ("item_name", "item") if n in scope.table.columns]
    return next((f" of {name}" for name in names if name), "")


def _inverted(scope: Scope, predictions: Floats) -> list[Case]:
    """Reviewers, items or months whose ratings fall as their texts grow warmer."""
    from scipy.special import stdtr

    scale, ratings = scope.reviews.schema.scale, scope.table["rating"].to_numpy()
    assert scale is not None
    groupings = [*scope.roles.values()]
    groupings += [by_period("month", scope.table["time"])] if scope.has("time").any() else []
    rating, read = pl.col("rating"), pl.col("read")
    cases: list[Case] = []
    for groups in groupings:
        frame = pl.DataFrame({"code": groups.codes, "rating": ratings, "read": predictions})
        summary = (
            frame.with_row_index("at")
            .filter(pl.col("code") >= 0, read.is_not_nan())
            .group_by("code", maintain_order=True)
            .agg(
                "at",
                size=pl.len(),
                agreement=pl.corr(rating, read).fill_nan(0),
                upright=(rating - read).pow(2).mean(),
                flipped=(scale.low + scale.high - rating - read).pow(2).mean(),
            )
            .filter(pl.col("size") >= _LEAST_INVERTED, pl.col("agreement") < -0.5)
            .filter(pl.col("flipped") < pl.col("upright") / 3)
        )
        for code, rows, size, agreement, *_ in summary.iter_rows():
            t = agreement * np.sqrt((size - 2) / max(1 - agreement**2, 1e-12))
            if stdtr(size - 2, t) < _CHANCE:
                reason = (
                    f"In the {size:,} texts of {groups.by} {groups.keys[code]}, the warmer the "
                    f"words, the lower the rating (correlation {agreement:.2f})."
                )
                cases.append((rows, "inverted scale", reason))
    return cases
