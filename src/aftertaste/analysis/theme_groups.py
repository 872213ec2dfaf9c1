"""How themes differ between groups, and whether their complaints have lately risen."""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Mask
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.inference import Difference, critical_value
from aftertaste.analysis.mentions import COMPLAINTS, PRAISE, Mentions, column_of, column_sums
from aftertaste.analysis.scope import Scope
from aftertaste.validation.false_discoveries import discoveries

_LEAST_REVIEWS = 3
_LEAST_RATIO = 1.2
"""In a large file any difference is clear, but a smaller one than this is not worth naming."""
_NAMED = 3
_RECENT_SHARE = 0.25


def themes_by_group(scope: Scope, groups: Grouping, mentions: Mentions) -> pl.DataFrame:
    """A row for each theme that each group mentions.

    `excess` is the share that praises (+) or complains (−) beyond that share elsewhere, if clear.
    """
    membership = groups.membership()
    cells = (membership.tocsc() @ mentions.any_side).tocoo()
    code, theme = cells.row, cells.col
    # Copies share one vote. One product gives a count, as its real part, and a sum of votes.
    votes = 1 / np.bincount(scope.copies)[scope.copies]
    voters = membership.multiply(1 + 1j * votes).tocsc()
    inside = (membership @ votes)[code]
    tests = 2 * len(mentions) * int(np.count_nonzero(membership @ votes >= _LEAST_REVIEWS))
    wordiness = mentions.wordiness(membership)[code]
    columns, excesses = {}, {}
    for name, side in (("praise", PRAISE), ("complaints", COMPLAINTS)):
        said = mentions.side(side)
        sums = (voters @ said).toarray()[code, theme]
        columns[name], seen, total = sums.real.astype(np.int64), sums.imag, (said.T @ votes)[theme]
        counts = seen, inside, total - seen, votes.sum() - inside
        excesses[name] = _excess(*counts, tests, wordiness)
    (praise, clear_praise), (blame, clear_blame) = excesses["praise"], excesses["complaints"]
    # A theme that divides a group is named on the side with the larger excess.
    excess = np.select(
        [clear_praise & (praise > blame), clear_blame & (blame > praise)], [praise, -blame], np.nan
    )
    return pl.DataFrame(
        {
            "group": groups.keys.gather(code),
            "theme": pl.Series(mentions.names, dtype=pl.String).gather(theme),
            "reviews": cells.data.astype(np.int64),
            "share": cells.data / column_sums(membership.T)[code],
            **columns,
            "excess": pl.Series(excess, nan_to_null=True),
        }
    )[np.lexsort([theme, -cells.data, code])]


def _excess(
    seen: Floats, inside: Floats, elsewhere: Floats, outside: Floats, tests: int, wordiness: Floats
) -> tuple[Floats, Mask]:
    """The share inside less that outside, and whether a G-test finds it clearly higher."""
    from scipy.special import erfc, rel_entr

    observed = np.maximum([seen, inside - seen, elsewhere, outside - elsewhere], 0)
    overall = (seen + elsewhere) / (inside + outside)
    expected = [size * share for size in (inside, outside) for share in (overall, 1 - overall)]
    statistic = 2 * rel_entr(observed, np.maximum(expected, 1e-9)).sum(axis=0)
    share, usual = seen / inside, elsewhere / np.maximum(outside, 1)
    higher = (seen >= _LEAST_REVIEWS) & (share > _LEAST_RATIO * usual * np.maximum(wordiness, 1))
    p_values = np.where(higher, erfc(np.sqrt(np.maximum(statistic, 0) / 2)), 1)
    return share - usual, discoveries(p_values, tests)


def standing_out(by_group: pl.DataFrame) -> pl.DataFrame:
    """A row for each group, with its few most `praised` and `criticised` themes."""
    theme, excess = pl.col("theme"), pl.col("excess")
    sides = {"praised": theme.filter(excess > 0), "criticised": theme.filter(excess < 0)}
    lists = {name: side.head(_NAMED).str.join(", ") for name, side in sides.items()}
    ranked = by_group.drop_nulls("excess").sort(-excess.abs(), "theme")
    return ranked.group_by("group").agg(**lists).with_columns(pl.col(*sides).replace("", None))


def trends_table(periods: Grouping, mentions: Mentions) -> pl.DataFrame:
    """A row for each theme and period: its reviews, and those that praise and complain."""
    membership = periods.membership()
    each = np.tile(np.arange(len(periods)), len(mentions))
    counts = {
        name: (membership @ mentions.side(side)).toarray().T.ravel().astype(np.int64)
        for name, side in (("praise", PRAISE), ("complaints", COMPLAINTS))
    }
    return pl.DataFrame(
        {
            "theme": pl.Series(np.repeat(mentions.names, len(periods)), dtype=pl.String),
            "period": periods.keys.gather(each),
            "all_reviews": column_sums(membership.T).astype(np.int64)[each],
            **counts,
        }
    )


def recent_trends(scope: Scope, periods: Grouping, mentions: Mentions) -> pl.DataFrame:
    """The share that complains of each theme in the latest fourth of the reviews, and before."""
    from scipy.sparse import csr_matrix

    dated = periods.codes >= 0
    codes = periods.codes[dated]
    later_shares = 1 - np.cumsum(np.bincount(codes))[:-1] / len(codes)
    first = 1 + int(np.abs(later_shares - _RECENT_SHARE).argmin())
    recent, complaints = codes >= first, mentions.side(COMPLAINTS)
    strict = critical_value(len(mentions), min(recent.sum(), (~recent).sum()) - 1)
    wordiness = mentions.wordiness(csr_matrix((periods.codes >= first)[None] * 1.0))[0]
    rows = []
    for theme in range(len(mentions)):
        change = Difference.of(column_of(complaints, theme)[dated], recent, scope.copies[dated])
        expected = sorted([change.first, change.first * wordiness])
        usual = expected[0] / _LEAST_RATIO <= change.second <= expected[1] * _LEAST_RATIO
        clear = abs(change.z) > strict and not usual
        trend = ("rising" if change.value > 0 else "falling") if clear else None
        rows.append((trend, periods.keys[first], change.first, change.second))
    schema = {"trend": pl.String, "since": pl.String, "earlier": pl.Float64, "later": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
