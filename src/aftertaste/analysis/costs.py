"""Each theme's share of reviews, and what its complaints cost the mean rating.

    rating = a + Σ_k (c_k·complains_k + n_k·mentions_k + p_k·praises_k) + b·has_text

Without theme k's complaints, the mean would be higher by −c_k times the share that complain.
"""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste.analysis.inference import ClusteredRegression, critical_value
from aftertaste.analysis.mentions import COMPLAINTS, PRAISE, Mentions, column_sums
from aftertaste.analysis.scope import Scope

LEAST_SUPPORT = 5
"""A column of the regression needs this many reviews."""
_WORDS_NAMED = 8
_COSTS = {**dict.fromkeys(("cost", "low", "high"), pl.Float64), "clear": pl.Boolean}


def side_penalties(themes: int) -> Floats:
    """Faint ones, so that where every review takes a side, the complaints carry the difference."""
    return np.tile([1e-3, 0.1, 0.1], themes)


def themes_table(everything: Scope, mentions: Mentions) -> pl.DataFrame:
    """A row for each theme, in the order of `mentions.names`."""
    reviews = column_sums(mentions.any_side).astype(np.int64)
    words = [", ".join(mentions.words.get(name, [])[:_WORDS_NAMED]) for name in mentions.names]
    counts = pl.DataFrame(
        {
            "theme": pl.Series(mentions.names, dtype=pl.String),
            "reviews": reviews,
            "share": reviews / len(everything),
            "praise": column_sums(mentions.side(PRAISE)).astype(np.int64),
            "complaints": column_sums(mentions.side(COMPLAINTS)).astype(np.int64),
        }
    )
    rated = everything.has("rating")
    costs = _costs(everything.take(rated), mentions.take(rated))
    return counts.hstack(costs).with_columns(words=pl.Series(words, dtype=pl.String))


def what_to_fix_first(themes: pl.DataFrame) -> pl.DataFrame:
    """By cost, the clear ones first or, if none is clear, by the number of complaints."""
    cost = pl.when(pl.col("clear").any()).then("cost")
    order = ["clear", cost, "complaints", "reviews", "theme"]
    return themes.sort(order, descending=[True, True, True, True, False], nulls_last=True)


def _costs(rated: Scope, mentions: Mentions) -> pl.DataFrame:
    from scipy.sparse import hstack

    rows: list[tuple[object, ...]] = [(None, None, None, False)] * len(mentions)
    support = column_sums(mentions.indicators)
    used = np.flatnonzero(support >= LEAST_SUPPORT)
    ratings = rated.ratings
    if ratings is not None and len(used) and np.ptp(ratings):
        controls = np.column_stack([np.ones(len(rated)), ~rated.has("text")])
        design = hstack([mentions.indicators[:, used], controls], format="csc")
        penalties = np.append(side_penalties(len(mentions))[used], [0, 0])
        model = ClusteredRegression(design, penalties, rated.copies)
        coefficients, residuals = model.fit(ratings)
        reach, strict = (critical_value(tests, model.freedom) for tests in (1, len(mentions)))
        for position in np.flatnonzero(used % 3 == COMPLAINTS):
            weights = np.zeros(len(penalties))
            weights[position] = -support[used[position]] / len(rated)
            cost, error = weights @ coefficients, np.sqrt(model.variance(weights, residuals))
            interval = cost - reach * error, cost + reach * error
            rows[used[position] // 3] = (cost, *interval, bool(cost > strict * error))
    return pl.DataFrame(rows, _COSTS, orient="row")
