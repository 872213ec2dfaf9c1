"""How good a model is: the leaderboard, predicted against actual, and its intervals."""

import math

import numpy as np
import polars as pl

from aftertaste._core.figures import Cell, Chart, Section, Series, Table
from aftertaste._core.wording import evidence_words, points
from aftertaste.evaluation.results import Comparison, Entry, Evaluation, Ranking
from aftertaste.validation.metrics import Scores

_BASELINES = {"offsets": "user and item averages", "mean": "always the mean"}
_ROWS_A_BIN = 25
_MOST_BINS = 12


def headline(evaluation: Evaluation) -> Comparison:
    """The most informed comparison, short of aspects, which nearly give the rating away."""
    fair = [each for each in evaluation.comparisons if "aspects" not in each.evidence]
    return max(fair or evaluation.comparisons, key=lambda each: each.evidence.count("+"))


def held_out_predictions(evaluation: Evaluation, entry: Entry) -> pl.DataFrame:
    return evaluation.predictions.filter(model=entry.model, evidence=entry.evidence)


def describe_accuracy(evaluation: Evaluation) -> str:
    comparison = headline(evaluation)
    best, mean = comparison.entries[0], comparison.baselines["mean"]
    several = len(comparison.entries) > 1
    return (
        f"From {evidence_words(comparison.evidence)}, "
        f"{f'the best model ({best.model})' if several else 'the model'} misses the rating of a "
        f"review that it has not seen by {points(best.scores.mae.value)} on average. Always "
        f"guessing the mean misses by {points(mean.mae.value)}."
    )


def leaderboard_section(evaluation: Evaluation) -> Section:
    comparison = headline(evaluation)
    best, mean = comparison.entries[0].scores, comparison.baselines["mean"]
    cut = 1 - best.rmse.value / mean.rmse.value if mean.rmse.value else 0
    verdict = (
        f"error is {cut:.0%} below that of guessing the mean"
        if best.r2.low > 0
        else "the model is not clearly better than guessing the mean"
    )
    names, scores = zip(*_contenders(comparison), strict=True)
    errors = [score.rmse for score in scores]
    ranges = [e.value for e in errors], [e.low for e in errors], [e.high for e in errors]
    chart = Chart(
        "ranking",
        f"From {evidence_words(comparison.evidence)}, {verdict}",
        "Model",
        "Root mean squared error, in rating points",
        list(names),
        [Series("RMSE", *map(list, ranges))],
        note="Lines are 95% intervals.",
    )
    finding = (
        f"Measured on {evaluation.rows:,} reviews that the model had not learned from "
        f"({evaluation.method}). Each kind of evidence is its own question: text is what the "
        "reviewer wrote, history is who rated what, and aspects are sub-ratings."
    )
    figures: list[Table | Chart] = [chart, _confusion(comparison.entries[0]), _table(evaluation)]
    if evaluation.ranking:
        figures.append(_lists_table(evaluation.ranking))
    return Section("leaderboard", "Accuracy", finding, figures)


def _contenders(comparison: Comparison) -> list[tuple[str, Scores]]:
    baselines = comparison.baselines
    return [(entry.model, entry.scores) for entry in comparison.entries] + [
        (name, baselines[key]) for key, name in _BASELINES.items() if key in baselines
    ]


def _table(evaluation: Evaluation) -> Table:
    rows: list[list[Cell]] = []
    for comparison in evaluation.comparisons:
        mean = comparison.baselines["mean"].rmse.value
        offsets = comparison.baselines.get("offsets")
        for entry in comparison.entries:
            scores, rmse = entry.scores, entry.scores.rmse
            label = evidence_words(comparison.evidence) if entry is comparison.entries[0] else ""
            figures = [rmse.value, f"{rmse.low:.3f} – {rmse.high:.3f}", scores.mse.value]
            figures += [scores.mae.value, scores.r2.value, offsets.rmse.value if offsets else None]
            rows.append([label, entry.model, *figures, mean])  # type: ignore[list-item]
    columns = ["Evidence", "Model", "RMSE", "95% interval", "MSE", "MAE", "R²"]
    columns += ["RMSE of user and item averages", "RMSE of the mean"]
    used = [at for at in range(len(columns)) if any(row[at] is not None for row in rows)]
    return Table(
        "The leaderboard, with its baselines",
        [columns[at] for at in used],
        [[row[at] for at in used] for row in rows],
        "Lower errors are better. R² is the share of the ratings' variance that is explained.",
    )


def _lists_table(ranking: Ranking) -> Table:
    return Table(
        f"Recommended lists of {ranking.n}, against the held-out items that each user rated well",
        ["Ranked by", "Users", "NDCG", "Recall", "Share of items listed"],
        [[each.order, each.users, each.ndcg, each.recall, each.coverage] for each in ranking.lists],
    )


def _confusion(entry: Entry) -> Chart:
    by_class = entry.scores.by_class
    counts = np.array(by_class.confusion)
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    repeats = round(counts.sum() / entry.scores.rows)
    shown = slice(used[0], used[-1] + 1)
    rows = zip(by_class.classes[shown], counts[shown, shown].tolist(), strict=True)
    return Chart(
        "heatmap",
        f"{by_class.accuracy:.0%} of predictions land in the right class, and "
        f"{math.floor(100 * by_class.within_one)}% within one",
        "Predicted rating",
        "Actual rating",
        by_class.classes[shown],
        [Series(name, values) for name, values in rows][::-1],
        note="Cells count held-out predictions"
        + (f", {repeats} a review." if repeats > 1 else "."),
    )


def calibration_section(evaluation: Evaluation) -> Section:
    entry = headline(evaluation).entries[0]
    finding = (
        f"From {evidence_words(entry.evidence)}, the {evaluation.level:.0%} interval held the "
        f"rating {entry.coverage:.1%} of the time, and was {points(entry.interval_width)} wide on "
        "average."
    )
    held_out = held_out_predictions(evaluation, entry)
    figures: list[Table | Chart] = [_against_actual(held_out), _coverage(entry, evaluation.level)]
    return Section("calibration", "Predictions and intervals", finding, figures)


def _against_actual(held_out: pl.DataFrame) -> Chart:
    predicted, rating = held_out["prediction"].to_numpy(), pl.col("rating")
    count = np.clip(held_out["row"].n_unique() // _ROWS_A_BIN, 3, _MOST_BINS)
    # Cosine spacing gives the sparse tails bins of their own.
    edges = np.quantile(predicted, (1 - np.cos(np.linspace(0, np.pi, count + 1)[1:-1])) / 2)
    bins = (
        held_out.group_by(pl.Series("bin", np.searchsorted(edges, predicted)))
        .agg(
            pl.mean("prediction"),
            actual=rating.mean(),
            low=rating.quantile(0.1),
            high=rating.quantile(0.9),
            reviews=pl.n_unique("row"),
        )
        .sort("bin")
    )
    gap = np.average((bins["actual"] - bins["prediction"]).abs(), weights=bins["reviews"])
    x, *actual = (bins[name].to_list() for name in ("prediction", "actual", "low", "high"))
    return Chart(
        "lines",
        f"Predictions match the average actual rating to about {points(float(gap))}",
        "Predicted rating",
        "Actual rating",
        x,
        [Series("Mean actual rating", *actual), Series("Perfect", x)],
        bins["reviews"].to_list(),
        "The band holds the middle 80% of actual ratings.",
    )


def _coverage(entry: Entry, level: float) -> Chart:
    levels = entry.coverage_by_rating
    # Repeated cross-validation predicts each review several times.
    repeats = sum(each.rows for each in levels) / entry.scores.rows
    counts = [round(each.rows / repeats) for each in levels]
    common = [each for each in levels if each.rows >= _ROWS_A_BIN * repeats]
    weakest = min(common or levels, key=lambda each: each.share)
    among = "Rare ratings aside, coverage" if 0 < len(common) < len(levels) else "Coverage"
    shares = Series("Held by the interval", [100 * each.share for each in levels])
    return Chart(
        "lines",
        f"{among} is lowest, at {weakest.share:.0%}, for ratings of {weakest.rating}",
        "Actual rating",
        "Reviews inside their interval (%)",
        [each.rating for each in levels],
        [shares, Series("Promised overall", [100 * level] * len(levels))],
        counts,
        "The promise is for all reviews together. Rare, extreme ratings are missed more often.",
    )
