"""An evaluation as tables."""

import math
from typing import TYPE_CHECKING

from aftertaste._core.wording import evidence_words, fixed
from aftertaste.cli.terminal import show, show_table

if TYPE_CHECKING:
    import polars as pl

    from aftertaste.evaluation.results import Evaluation, Ranking
    from aftertaste.validation.metrics import Scores

_MOST_GROUPS = 60


def show_evaluation(evaluation: "Evaluation") -> None:
    _show_errors(evaluation)
    if evaluation.latest:
        _show_errors(evaluation.latest, baselines=False)
        show("Expect these errors on reviews still to come, and the first on others of the past.")
    level = f"{evaluation.level:.0%}"
    show(f"Baselines are in brackets. Covers: how often the {level} interval held the rating.")
    for note in evaluation.notes:
        show(note)
    if change := evaluation.change:
        word = "better" if change.high < 0 else "worse" if change.low > 0 else ""
        show(
            f"From all that each row has, the second model is "
            f"{f'clearly {word} than' if word else 'not clearly different from'} the first: its "
            f"MSE less the first's is {change.as_difference()}."
        )
    if evaluation.ranking:
        _show_ranking(evaluation.ranking)


def _show_errors(evaluation: "Evaluation", *, baselines: bool = True) -> None:
    rows: list[list[object]] = []
    for comparison in evaluation.comparisons:
        lines = [[e.model, *_figures(e.scores), _share(e.coverage)] for e in comparison.entries]
        # Guessing the most common class competes on accuracy alone, so it is in the details.
        simple = {k: v for k, v in comparison.baselines.items() if baselines and k != "most-common"}
        lines += [[f"({name})", *_figures(scores), ""] for name, scores in simple.items()]
        rows += [[comparison.evidence if line is lines[0] else "", *line] for line in lines]
    is_binary = evaluation.comparisons[0].entries[0].scores.auc is not None
    others = ["AUC", "Log loss"] if is_binary else ["RMSE", "MAE"]
    headers = ["Evidence", "Model", "MSE", "95% range", *others, "R²", "Covers"]
    data = "synthetic reviews" if evaluation.synthetic else "reviews"
    show_table(headers, rows, f"Error on {evaluation.rows:,} {data}: {evaluation.method}")
    if contested := [each for each in evaluation.comparisons if len(each.entries) > 1]:
        gaps = [
            [each.evidence, entry.model, each.entries[0].model, entry.difference.as_difference()]
            for each in contested
            for entry in each.entries[1:]
        ]
        title = "Paired differences in MSE, on the same reviews"
        show_table(["Evidence", "Model", "Less", "Difference (95% range)"], gaps, title)
        show("\n".join(each.verdict() for each in contested) + "\n")


def _share(share: float | None) -> str:
    return "" if share is None or math.isnan(share) else f"{share:.0%}"


def show_groups(column: str, groups: "pl.DataFrame") -> None:
    """What `errors_by` found. Of many groups, those that depart and then the largest."""
    from aftertaste.analysis.model_errors import ALL, FEWEST_ROWS

    ranked = groups.with_row_index().sort(groups["departure"].is_null(), -groups["rows"])
    shown = ranked.head(_MOST_GROUPS).sort("index")
    columns = "model", "group", "rows", "mse", "bias", "coverage", "departure"
    rows = [
        [*first, fixed(bias, 3, signed=True), _share(coverage), departure]
        for *first, bias, coverage, departure in shown.select(columns).rows()
    ]
    show()
    title = f"By {column}, from {evidence_words(groups['evidence'][0])}"
    show_table(["Model", column, "Reviews", "MSE", "Bias", "Covers", "Departs"], rows, title)
    if shown.height < groups.height:
        show(f"{shown.height} of {groups.height:,} rows are shown. --json and --export have all.")
    marked = groups.filter(groups["group"] != ALL)["departure"].count()
    found = "" if marked else "No group clearly departs. "
    show(f"{found}Bias: prediction less rating. A group needs {FEWEST_ROWS} reviews to be judged.")


def _show_ranking(ranking: "Ranking") -> None:
    rows = [[s.order, s.users, s.ndcg, s.recall, f"{s.coverage:.1%}"] for s in ranking.lists]
    show()
    title = f"Lists of {ranking.n}, against the held-out items that each user rated well"
    show_table(["Ranked by", "Users", "NDCG", "Recall", "Coverage"], rows, title)
    show("`recommend` ranks by pick. Coverage: the share of items that were on somebody's list.")


def show_details(evaluation: "Evaluation") -> None:
    show()
    for comparison in evaluation.comparisons:
        scores = {entry.model: entry.scores for entry in comparison.entries}
        scores |= {f"({name})": baseline for name, baseline in comparison.baselines.items()}
        accuracies = [[n, s.by_class.accuracy, s.by_class.within_one] for n, s in scores.items()]
        title = f"Rating classes from {comparison.evidence}"
        show_table(["Model", "Accuracy", "Within one"], accuracies, title)
        best = comparison.entries[0]
        by_class = best.scores.by_class
        covers = {each.rating: f"{each.share:.0%}" for each in best.coverage_by_rating}
        confusion = zip(by_class.classes, by_class.confusion, strict=True)
        rows = [[name, *counts, covers.get(name)] for name, counts in confusion]
        title = f"{best.model}: true class (down) against predicted (across)"
        show_table(["", *by_class.classes, "Covers"], rows, title)


def _figures(scores: "Scores") -> list[str]:
    digits = 4 if scores.mse.value < 1 else 3 if scores.mse.value < 10 else 2
    mse = scores.mse
    errors = [f"{error.value:.{digits - 1}f}" for error in (scores.rmse, scores.mae)]
    if scores.auc is not None:
        errors = [f"{scores.auc:.3f}", f"{scores.log_loss:.3f}"]
    spread = f"{mse.low:.{digits - 1}f}-{mse.high:.{digits - 1}f}"
    return [f"{mse.value:.{digits}f}", spread, *errors, f"{round(scores.r2.value, 2) + 0:.2f}"]
