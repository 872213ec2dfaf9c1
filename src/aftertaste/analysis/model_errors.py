"""A model's error, bias and coverage in each group or period, and which depart from the rest."""

import numpy as np
import polars as pl

from aftertaste.analysis.groupings import grouping
from aftertaste.analysis.inference import LEVEL, critical_value
from aftertaste.data.reviews import Reviews
from aftertaste.evaluation.results import Evaluation

ALL = "(all)"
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
        Each model's last group is "(all)".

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
    everyone = pl.select(row=pl.int_range(len(rated)), code=pl.lit(len(groups), pl.Int64))
    members = pl.concat([members, everyone])
    names = pl.Series([*groups.keys.cast(pl.String), ALL])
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
                names.gather(summary["code"]).alias("group"),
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
    """A group must differ from the other rows; in bias from 0 too, and in coverage from `level`.

    So a fault of the whole model marks only a group that has (nearly) all the rows.
    """
    from scipy.special import betainc

    rows, mse, bias, coverage = (summary[name].to_numpy() for name in ("rows", *_MEASURES))
    others = np.maximum(answers.height - rows, 1)
    is_all = others < FEWEST_ROWS
    critical = critical_value(tests, np.min(rows, where=rows >= FEWEST_ROWS, initial=10**9) - 1)
    rest, variance, gap = {}, {}, {}
    for measure in _MEASURES:
        each = answers[measure].fill_null(level).to_numpy()
        own = summary[measure].to_numpy()
        of_a_row = max(each.var(), level * (1 - level) * (measure == "coverage")) + 1e-18
        # A small group may happen to have none of the rare, large errors.
        spread = summary[f"{measure}_spread"].to_numpy()
        variance[measure] = np.maximum(spread / rows**2, of_a_row / rows)
        rest[measure] = (each.sum() - own * rows) / others
        # In margins of error, so that it is clear beyond 1 or -1.
        margin = critical * np.sqrt(variance[measure] * (1 + rows / others))
        gap[measure] = np.where(is_all, 0, (own - rest[measure]) / margin)
    rmse = np.sqrt(answers["mse"].to_numpy().mean())
    least_bias = np.maximum(critical * np.sqrt(variance["bias"]), _LEAST_BIAS * rmse)
    # The binomial's tail, for as many independent rows as would be this uncertain.
    trials = level * (1 - level) / variance["coverage"]
    chance = betainc(trials * (1 - coverage) + 1e-9, trials * coverage + 1, 1 - level)
    is_short = (chance < (1 - LEVEL) / 2 / max(tests, 1)) & (coverage < level - _LEAST_SHORTFALL)
    marks = {
        "higher error": (gap["mse"] > 1) & (mse > rest["mse"] * _LEAST_ERROR_RATIO),
        "lower error": (gap["mse"] < -1) & (mse < rest["mse"] / _LEAST_ERROR_RATIO),
        "predicts too high": (bias > least_bias) & (is_all | (gap["bias"] > 1)),
        "predicts too low": (bias < -least_bias) & (is_all | (gap["bias"] < -1)),
        "low coverage": is_short & (is_all | (gap["coverage"] < -1)),
    }
    words = [
        ", ".join(mark for mark, holds in marks.items() if holds[at] and count >= FEWEST_ROWS)
        for at, count in enumerate(rows)
    ]
    return pl.Series("departure", [each or None for each in words], pl.String)
