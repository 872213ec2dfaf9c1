"""How good a model is: the leaderboard, predicted against actual, and its intervals."""

import math

import numpy as np
import polars as pl

from aftertaste._core.figures import Cell, Chart, Section, Series, Table
from aftertaste._core.wording import evidence_words, points
from aftertaste.evaluation.results import Comparison, Entry, Evaluation
from aftertaste.reports import leaderboard
from aftertaste.reports.document import KeyFigure

_ROWS_A_BIN = 25
_MOST_BINS = 12


def held_out_predictions(evaluation: Evaluation, entry: Entry) -> pl.DataFrame:
    return evaluation.predictions.filter(model=entry.model, evidence=entry.evidence)


def describe_accuracy(evaluation: Evaluation) -> str:
    comparison = evaluation.headline
    best, latest = comparison.entries[0], _latest_entry(evaluation)
    who = best.model if comparison.entries[1:] else "the model"
    review = "a review that it has not seen" if evaluation.unseen else "these reviews"
    own = f"{points(best.scores.mae.value)} on average"
    mean = points(comparison.baselines["mean"].mae.value)
    if latest and (board := leaderboard.on_the_latest(evaluation)):
        own += (
            f", and by {points(latest.scores.mae.value)} on the latest reviews, which is the error "
            "to expect from now on"
        )
        mean += f" and {points(board.baselines['mean'].mae.value)}"
    return (
        f"From {evidence_words(comparison.evidence)}, {who} misses the rating of {review} by "
        f"{own}. Always guessing the mean misses by {mean}. {comparison.verdict()}"
    ).strip()


def key_figures(evaluation: Evaluation) -> list[KeyFigure]:
    """Each figure for random reviews has that for the latest ones beside it."""
    best, latest = evaluation.headline.entries[0], _latest_entry(evaluation)
    if latest is None:
        return _key_figures(best, evaluation.level, "")
    at_random = _key_figures(best, evaluation.level, ", on random reviews")
    lately = _key_figures(latest, evaluation.level, ", on the latest reviews")
    return [figure for pair in zip(at_random, lately, strict=True) for figure in pair]


def _key_figures(entry: Entry, level: float, where: str) -> list[KeyFigure]:
    scores = entry.scores
    figures = [(points(scores.mae.value), "average miss, in rating points")]
    if scores.auc is None:
        figures.append((f"{max(scores.r2.value, 0):.0%}", "of the variance explained"))
    else:
        figures.append((f"{scores.auc:.3f}", "AUC, where guessing gets 0.5"))
    if entry.has_intervals:
        figures.append((f"{entry.coverage:.0%}", f"inside their {level:.0%} interval"))
    return [KeyFigure(value, label + where) for value, label in figures]


def _latest_entry(evaluation: Evaluation) -> Entry | None:
    """The headline's model, on the latest reviews."""
    board, model = leaderboard.on_the_latest(evaluation), evaluation.headline.entries[0].model
    return next((each for each in board.entries if each.model == model), None) if board else None


def leaderboard_section(evaluation: Evaluation) -> Section:
    latest = evaluation.latest
    finding = (
        f"Measured on {evaluation.rows:,} reviews ({evaluation.method})"
        + (f", and on {latest.rows:,} ({latest.method})" if latest else "")
        + ". Each kind of evidence is its own question: text is what the reviewer wrote, history "
        "is who rated what, and aspects are sub-ratings."
    )
    figures = [
        leaderboard.errors_chart(evaluation),
        _confusion(evaluation.headline.entries[0]),
        leaderboard.differences_chart(evaluation),
        _table(evaluation, "on random reviews" if latest else "with its baselines"),
        _table(latest, "on the latest reviews") if latest else None,
        leaderboard.lists_table(evaluation.ranking) if evaluation.ranking else None,
    ]
    return Section("leaderboard", "Accuracy", finding, [each for each in figures if each])


def _table(evaluation: Evaluation, subtitle: str) -> Table:
    lines = [_line(c, entry) for c in evaluation.comparisons for entry in c.entries]
    columns = [name for name in lines[0] if any(line[name] is not None for line in lines)]
    notes = ["Lower errors are better. R² is the share of the ratings' variance that is explained."]
    if "AUC" in columns:
        notes.append("AUC is the chance that a yes is ranked above a no.")
    if "Difference" in columns:
        notes += [leaderboard.DIFFERENCE_NOTE, *(c.verdict() for c in evaluation.comparisons)]
    rows = [[line[name] for name in columns] for line in lines]
    return Table(f"The leaderboard, {subtitle}", columns, rows, " ".join(filter(None, notes)))


def _line(comparison: Comparison, entry: Entry) -> dict[str, Cell]:
    scores, gap, offsets = entry.scores, entry.difference, comparison.baselines.get("offsets")
    is_first, is_binary = entry is comparison.entries[0], scores.auc is not None
    return {
        "Evidence": evidence_words(comparison.evidence) if is_first else "",
        "Model": entry.model,
        "RMSE": scores.rmse.value,
        "95% interval": f"{scores.rmse.low:.3f} – {scores.rmse.high:.3f}",
        "MSE": scores.mse.value,
        "Difference": None if is_first else gap.as_difference(),
        "MAE": None if is_binary else scores.mae.value,
        "R²": scores.r2.value,
        "AUC": scores.auc,
        "Log loss": scores.log_loss,
        "RMSE of user and item averages": offsets.rmse.value if offsets else None,
        "RMSE of the mean": comparison.baselines["mean"].rmse.value,
    }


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
    boards = (evaluation.headline, *evaluation.comparisons)
    entry, board = next((e, each) for each in boards for e in each.entries if e.has_intervals)
    whose = f"{entry.model}'s" if board.entries[1:] else "the"
    finding = (
        f"From {evidence_words(entry.evidence)}, {whose} {evaluation.level:.0%} interval held the "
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
