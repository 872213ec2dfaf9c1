"""An evaluation's tables and charts, for the report and for `export`."""

import re
from collections.abc import Mapping

import polars as pl

from aftertaste._core.figures import Chart, Series, Table
from aftertaste._core.wording import evidence_words
from aftertaste.evaluation.results import Comparison, Evaluation, Ranking
from aftertaste.evaluation.summary import on_the_latest, verdicts
from aftertaste.validation.metrics import Estimate, Scores

__all__ = [
    "DIFFERENCE_NOTE",
    "differences_chart",
    "errors_chart",
    "leaderboard_figures",
    "lists_table",
    "on_the_latest",
]

_BASELINES = {"offsets": "user and item averages", "mean": "always the mean"}
DIFFERENCE_NOTE = (
    "Difference: the MSE less the best model's on the same rows, with its 95% interval. An "
    "interval that leaves out 0 is a clear gap, even where the models' own intervals overlap."
)
_HEADERS = {
    "evidence": "Evidence",
    "model": "Model",
    "mse": "MSE",
    "mse_low": "MSE low",
    "mse_high": "MSE high",
    "difference": "Difference",
    "difference_low": "Difference low",
    "difference_high": "Difference high",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "auc": "AUC",
    "log_loss": "Log loss",
    "coverage": "Coverage",
}


def leaderboard_figures(
    evaluation: Evaluation, groups: Mapping[str, pl.DataFrame] | None = None
) -> dict[str, Table | Chart]:
    """The tables and charts of an evaluation, by the names that `export` gives their files.

    Parameters
    ----------
    evaluation
        From `evaluate`, or a model's.
    groups
        By column, what `errors_by` found.

    Examples
    --------
    >>> import aftertaste as at
    >>> list(leaderboard_figures(at.evaluate(at.generate(90), ["ridge", "bayes"])))
    ['leaderboard', 'errors', 'differences']
    """
    latest, ranking = evaluation.latest, evaluation.ranking
    figures: dict[str, Table | Chart | None] = {
        "leaderboard": _scores_table(evaluation),
        "latest": _scores_table(latest) if latest else None,
        "lists": lists_table(ranking) if ranking else None,
        "errors": errors_chart(evaluation),
        "differences": differences_chart(evaluation),
    }
    for column, frame in (groups or {}).items():
        table = Table(f"Error by {column}", frame.columns, [*map(list, frame.rows())])
        figures["by-" + re.sub(r"\W+", "-", column)] = table
    return {name: figure for name, figure in figures.items() if figure}


def _scores_table(evaluation: Evaluation) -> Table:
    frame = evaluation.leaderboard
    names = zip(frame["model"], frame["baseline"], strict=True)
    columns = [name for name in _HEADERS if name in frame.columns]
    rows = [list(row) for row in frame.select(columns).rows()]
    for row, (name, is_baseline) in zip(rows, names, strict=True):
        row[1] = f"({name})" if is_baseline else name
    title = f"Error on {evaluation.rows:,} {'synthetic ' * evaluation.synthetic}reviews"
    note = " ".join(["Baselines are in brackets.", DIFFERENCE_NOTE, *verdicts(evaluation)])
    return Table(f"{title}: {evaluation.method}", [_HEADERS[n] for n in columns], rows, note)


def lists_table(ranking: Ranking) -> Table:
    return Table(
        f"Recommended lists of {ranking.n}, against the held-out items that each user rated well",
        ["Ranked by", "Users", "NDCG", "Recall", "Share of items listed"],
        [[each.order, each.users, each.ndcg, each.recall, each.coverage] for each in ranking.lists],
    )


def errors_chart(evaluation: Evaluation) -> Chart:
    comparison, latest = evaluation.headline, on_the_latest(evaluation)
    model = comparison.entries[0].model
    verdict = f"error is {_against_the_mean(comparison, model)} that of guessing the mean"
    if latest and model in _contenders(latest):
        verdict += f", and {_against_the_mean(latest, model)} it on the latest reviews"
    names = list(_contenders(comparison))
    boards = (
        {"Random reviews": comparison, "Latest reviews": latest} if latest else {"RMSE": comparison}
    )
    series = []
    for label, board in boards.items():
        errors = {name: scores.rmse for name, scores in _contenders(board).items()}
        series.append(_series(label, [errors.get(name) for name in names]))
    return Chart(
        "ranking",
        f"From {evidence_words(comparison.evidence)}, {verdict}",
        "Model",
        "Root mean squared error, in rating points",
        names,
        series,
        note="With 95% intervals.",
    )


def _against_the_mean(comparison: Comparison, model: str) -> str:
    scores, mean = _contenders(comparison)[model], comparison.baselines["mean"].rmse.value
    is_clear = scores.r2.low > 0 and scores.rmse.value < mean
    return f"{1 - scores.rmse.value / mean:.0%} below" if is_clear else "not clearly below"


def differences_chart(evaluation: Evaluation) -> Chart | None:
    """For the headline's evidence if several models answer from it, or else the first that has."""
    contested = (c for c in (evaluation.headline, *evaluation.comparisons) if len(c.entries) > 1)
    if (comparison := next(contested, None)) is None:
        return None
    entries = comparison.entries
    return Chart(
        "ranking",
        comparison.verdict().removesuffix("."),
        "Model",
        f"MSE less that of {entries[0].model}",
        [entry.model for entry in entries],
        [_series("Difference", [entry.difference for entry in entries])],
        note="With 95% intervals of the paired difference.",
    )


def _contenders(comparison: Comparison) -> dict[str, Scores]:
    baselines = comparison.baselines
    return {entry.model: entry.scores for entry in comparison.entries} | {
        name: baselines[key] for key, name in _BASELINES.items() if key in baselines
    }


def _series(name: str, estimates: list[Estimate | None]) -> Series:
    ends = ("value", "low", "high")
    parts = ([getattr(each, end) if each else None for each in estimates] for end in ends)
    return Series(name, *parts)
