"""A model's error, bias and coverage in each group or period, and which depart from the rest."""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste.analysis.groupings import grouping
from aftertaste.analysis.inference import LEVEL, critical_value
from aftertaste.data.reviews import Reviews
from aftertaste.evaluation.results import Evaluation

FEWEST_ROWS = 30
_LEAST_ERROR_RATIO, _LEAST_BIAS, _LEAST_SHORTFALL = 1.1, 0.1, 0.02
"""Smaller departures are not marked, however certain. Bias is in units of the overall RMSE."""
_MEASURES = ("mse", "bias", "coverage")


def errors_by(evaluation: Evaluation, reviews: Reviews, by: str) -> pl.DataFrame:
    """The error, bias and coverage of each model on the headline leaderboard, group by group.

    Parameters
    ----------
    evaluation : Evaluation
    reviews : Reviews
        Those that were scored, read with `keep=[by]` if that column has no role.
    by : str
        A column, or "day", "week", "month", "quarter" or "year".

    Returns
    -------
    polars.DataFrame
        `model`, `evidence`, `group`, `rows`, `mse`, `bias` (prediction less rating), `coverage`
        and `departure`, which is null unless the group clearly departs, allowing for their number.

    Examples
    --------
    >>> import aftertaste as at
    >>> reviews = at.generate(300)
    >>> errors_by(at.evaluate(reviews, "ridge"), reviews, "style").columns[2:]
    ['group', 'rows', 'mse', 'bias', 'coverage', 'departure']
    """
    rated, evidence = reviews.for_training(), evaluation.headline.evidence
    evaluation.check_rows(rated.table["rating"])
    groups = grouping(rated, by)
    rows, codes = groups.members()
    members = pl.DataFrame({"row": rows.astype(np.int64), "code": codes.astype(np.int64)})
    ids: list[str] = [name for name in ("user", "item") if name in rated.table.columns]
    error = pl.col("prediction") - pl.col("rating")
    covered = pl.col("rating").is_between("low", "high")
    entries, found = evaluation.headline.entries, []
    for entry in entries:
        # Repeated cross-validation predicts a review several times, and it counts once.
        answers = (
            evaluation.predictions.filter(model=entry.model, evidence=evidence)
            .group_by("row")
            .agg(mse=(error**2).mean(), bias=error.mean(), coverage=covered.mean())
        )
        answers = answers.with_columns(rated.table[name].gather(answers["row"]) for name in ids)
        summary = _summary(answers.join(members, on="row"), ids)
        tests = len(entries) * len(_MEASURES) * int((summary["rows"] >= FEWEST_ROWS).sum())
        found.append(
            summary.select(
                pl.lit(entry.model).alias("model"),
                pl.lit(evidence).alias("evidence"),
                groups.keys.gather(summary["code"]).cast(pl.String).alias("group"),
                "rows",
                *_MEASURES,
                _departures(summary, answers, evaluation.level, tests),
            )
        )
    return pl.concat(found)


def _summary(members: pl.DataFrame, ids: list[str]) -> pl.DataFrame:
    """Each group's means, and for each the variance of its sum, as `<measure>_spread`.

    One user's rows, or one item's, tend to err alike, so that is the largest of the variances
    with rows, users and items as the independent units.
    """
    means = members.group_by("code").agg(pl.col(_MEASURES).mean(), rows=pl.len().cast(pl.Int64))
    centred = members.with_columns(pl.col(m) - pl.col(m).mean().over("code") for m in _MEASURES)
    spreads = pl.concat(
        centred.group_by(
            "code", unit=pl.col(unit).cast(pl.String).fill_null(pl.format("#{}", "row"))
        )
        .agg(pl.col(_MEASURES).sum())
        .group_by("code")
        .agg((pl.col(_MEASURES) ** 2).sum() * pl.len() / (pl.len() - 1).clip(1))
        for unit in ("row", *ids)
    )
    largest = spreads.group_by("code").max()
    return means.join(largest, on="code", suffix="_spread").sort("code")


def _departures(
    summary: pl.DataFrame, answers: pl.DataFrame, level: float, tests: int
) -> pl.Series:
    """Error is held against the other rows', bias against 0, and coverage against `level`."""
    from scipy.special import betainc

    rows, mse, bias, coverage = (summary[name].to_numpy() for name in ("rows", *_MEASURES))
    losses, others = answers["mse"].to_numpy(), np.maximum(answers.height - rows, 1)

    def variance(measure: str, of_a_row: float) -> Floats:
        # A small group may happen to have none of the rare, large errors.
        own: Floats = summary[f"{measure}_spread"].to_numpy() / rows**2
        return np.asarray(np.maximum(own, of_a_row / rows) + 1e-18)

    critical = critical_value(tests, np.min(rows, where=rows >= FEWEST_ROWS, initial=10**9) - 1)
    rest = (losses.sum() - mse * rows) / others
    margin = critical * np.sqrt(variance("mse", losses.var()) + losses.var() / others)
    differs = (np.abs(mse - rest) > margin) & (others >= FEWEST_ROWS)
    least_bias = np.maximum(
        critical * np.sqrt(variance("bias", answers["bias"].to_numpy().var())),
        _LEAST_BIAS * np.sqrt(losses.mean()),
    )
    # The binomial's tail, for as many independent rows as would be this uncertain.
    trials = level * (1 - level) / variance("coverage", level * (1 - level))
    chance = betainc(trials * (1 - coverage) + 1e-9, trials * coverage + 1, 1 - level)
    marks = {
        "higher error": differs & (mse > rest * _LEAST_ERROR_RATIO),
        "lower error": differs & (mse < rest / _LEAST_ERROR_RATIO),
        "predicts too high": bias > least_bias,
        "predicts too low": bias < -least_bias,
        "low coverage": (chance < (1 - LEVEL) / 2 / max(tests, 1))
        & (coverage < level - _LEAST_SHORTFALL),
    }
    words = [
        ", ".join(mark for mark, holds in marks.items() if holds[at] and count >= FEWEST_ROWS)
        for at, count in enumerate(rows)
    ]
    return pl.Series("departure", [each or None for each in words], pl.String)
