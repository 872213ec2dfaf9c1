"""An evaluation in the terminal: what it comes to, and then the tables."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from aftertaste._core.wording import counted, evidence_words, fixed
from aftertaste.cli.terminal import show, show_paragraph, show_table

if TYPE_CHECKING:
    import polars as pl

    from aftertaste.evaluation.results import Comparison, Evaluation, Ranking
    from aftertaste.validation.metrics import Scores

_MOST_GROUPS, _FEW_GROUPS = 60, 12
_Line = dict[str, str]
"""A row of a table, by header."""


def show_evaluation(evaluation: "Evaluation") -> None:
    """One model's accuracy: a sentence, and a line for each kind of evidence."""
    from aftertaste.evaluation.summary import accuracy

    show_paragraph(accuracy(evaluation))
    later = _model_lines(evaluation.latest) if evaluation.latest else []
    latest = {line["Evidence"]: line["MSE"] for line in later}
    lines = [
        line | {"Latest MSE": latest.get(line["Evidence"], "")} for line in _model_lines(evaluation)
    ]
    lines += [line | {"Evidence": line["Model"]} for line in _baseline_lines([evaluation.headline])]
    _show_lines(evaluation, lines, without=("Model", "RMSE"))
    _show_notes(evaluation)


def show_leaderboard(
    evaluation: "Evaluation", groups: Mapping[str, "pl.DataFrame"], trained: Sequence[str]
) -> None:
    """Who won, then the `groups` of each column that was asked for, then every model's scores."""
    from aftertaste.evaluation.summary import accuracy, change, verdicts

    for sentence in filter(None, [change(evaluation, trained), *verdicts(evaluation)]):
        show_paragraph(sentence, end="")
    show_paragraph(accuracy(evaluation))
    for column, frame in groups.items():
        _show_groups(column, frame, evaluation)
    _show_errors(evaluation)
    if evaluation.latest:
        _show_errors(evaluation.latest)
        if later := verdicts(evaluation.latest):
            show_paragraph(" ".join(later).replace("From", "On the latest reviews, from", 1))
    _show_notes(evaluation)
    if evaluation.ranking:
        _show_ranking(evaluation.ranking)


def _show_errors(evaluation: "Evaluation") -> None:
    first, *others = _baseline_lines(evaluation.comparisons)
    _show_lines(evaluation, [*_model_lines(evaluation), first | {"Evidence": "baselines"}, *others])
    if gaps := [
        [each.evidence, entry.model, each.entries[0].model, entry.difference.as_difference()]
        for each in evaluation.comparisons
        for entry in each.entries[1:]
    ]:
        title = "Paired differences in MSE, on the same reviews"
        show_table(["Evidence", "Model", "Less", "Difference (95% range)"], gaps, title)


def _model_lines(evaluation: "Evaluation") -> list[_Line]:
    return [
        {
            "Evidence": "" if place else comparison.evidence,
            "Model": entry.model,
            **_figures(entry.scores),
            "Covers": _share(entry.coverage),
        }
        for comparison in evaluation.comparisons
        for place, entry in enumerate(comparison.entries)
    ]


def _baseline_lines(comparisons: Sequence["Comparison"]) -> list[_Line]:
    """A baseline recurs only where some kinds of evidence were scored on other rows."""
    # Guessing the most common class competes on accuracy alone, so it is in the details.
    lines = {
        (name, scores.rows, scores.mse.value): {"Model": f"({name})", **_figures(scores)}
        for comparison in comparisons
        for name, scores in comparison.baselines.items()
        if name != "most-common"
    }
    return [lines[key] for key in sorted(lines)]


def _show_lines(evaluation: "Evaluation", lines: list[_Line], without: Sequence[str] = ()) -> None:
    if all(line["Reviews"] == f"{evaluation.rows:,}" for line in lines):
        without = [*without, "Reviews"]
    headers = [h for h in lines[0] if h not in without and any(line.get(h) for line in lines)]
    data = "synthetic reviews" if evaluation.synthetic else "reviews"
    title = f"Error on {evaluation.rows:,} {data}: {evaluation.method}"
    show_table(headers, [[line.get(header) for header in headers] for line in lines], title)


def _show_notes(evaluation: "Evaluation") -> None:
    level = f"{evaluation.level:.0%}"
    show(f"Baselines are in brackets. Covers: how often the {level} interval held the rating.")
    for note in evaluation.notes:
        show_paragraph(note, end="")


def _share(share: float | None) -> str:
    return "" if share is None or math.isnan(share) else f"{share:.0%}"


def _show_groups(column: str, groups: "pl.DataFrame", evaluation: "Evaluation") -> None:
    """What `errors_by` found. Of many groups, those that depart and then the largest."""
    from aftertaste.analysis.groupings import PERIODS
    from aftertaste.analysis.model_errors import ALL, FEWEST_ROWS

    is_judged, is_group = groups["rows"] >= FEWEST_ROWS, groups["group"] != ALL
    most = _MOST_GROUPS
    if column not in (*PERIODS, "year"):  # A series is read whole, thin periods included.
        most = min(max(int(is_judged.sum()), _FEW_GROUPS * groups["model"].n_unique()), most)
    ranked = groups.with_row_index().sort(groups["departure"].is_null(), -groups["rows"])
    shown = ranked.head(most).sort("index")
    columns = "model", "group", "rows", "mse", "bias", "coverage", "departure"
    rows = [
        [*first, fixed(bias, 3, signed=True), _share(coverage), departure]
        for *first, bias, coverage, departure in shown.select(columns).rows()
    ]
    judged = groups.filter(is_judged & is_group)
    marked = judged.drop_nulls("departure")["group"].n_unique()
    found = f"no group has the {FEWEST_ROWS} reviews that it takes to judge it"
    if judged.height:
        found = (
            f"of {counted(judged['group'].n_unique(), 'group')} with {FEWEST_ROWS} or more "
            f"reviews, {marked or 'none'} clearly depart{'s' * (marked < 2)}"
        )
    title = f"By {column}, from {evidence_words(groups['evidence'][0])}: {found}"
    show_table(["Model", column, "Reviews", "MSE", "Bias", "Covers", "Departs"], rows, title)
    notes = ["Bias: prediction less rating."]
    if shown.height < groups.height:
        notes.append(f"{shown.height} of {groups.height:,} rows are shown; --export has all.")
    latest = evaluation.latest.predictions["row"] if evaluation.latest else None
    if latest is not None and not latest.is_in(evaluation.predictions["row"].implode()).any():
        notes.append("The latest reviews are not among these; --split time groups them.")
    show_paragraph(" ".join(notes))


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


def _figures(scores: "Scores") -> _Line:
    mse = scores.mse
    digits = 3 if mse.value < 1 else 2 if mse.value < 100 else 1
    errors = {"RMSE": fixed(scores.rmse.value, digits), "MAE": fixed(scores.mae.value, digits)}
    if scores.auc is not None:
        errors = {"AUC": f"{scores.auc:.3f}", "Log loss": f"{scores.log_loss:.3f}"}
    return {
        "Reviews": f"{scores.rows:,}",
        "MSE": fixed(mse.value, digits + 1),
        "95% range": f"{fixed(mse.low, digits)}-{fixed(mse.high, digits)}",
        **errors,
        "R²": fixed(scores.r2.value),
    }
