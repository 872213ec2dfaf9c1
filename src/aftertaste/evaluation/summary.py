"""What an evaluation comes to, in sentences."""

from collections.abc import Sequence

from aftertaste._core.wording import evidence_words, points
from aftertaste.evaluation.results import Comparison, Evaluation


def accuracy(evaluation: Evaluation) -> str:
    """How good the best model is on the headline's evidence, and on the latest reviews."""
    headline = evaluation.headline
    model = headline.entries[0].model
    scores, latest = headline.entries[0].scores, on_the_latest(evaluation)
    later = next((e.scores for e in latest.entries if e.model == model), None) if latest else None
    is_alone = evaluation.predictions["model"].n_unique() == 1
    start = f"From {evidence_words(headline.evidence)}, {'the model' if is_alone else model}"
    outlook = "On the latest reviews, the best guide to those still to come,"
    if scores.auc is not None:
        found = (
            f"{start} ranks a yes above a no {scores.auc:.0%} of the time, against 50% by chance."
        )
        return found + (f" {outlook} it is {later.auc:.0%}." if later and later.auc else "")
    found = (
        f"{start} misses the rating by {points(scores.mae.value)} on average, against "
        f"{_miss_of_the_mean(headline)} for always guessing the mean."
    )
    if scores.r2.low <= 0:
        found += " That is not clearly better."
    if latest and later:
        found += f" {outlook} it is {points(later.mae.value)} against {_miss_of_the_mean(latest)}."
    return found


def on_the_latest(evaluation: Evaluation) -> Comparison | None:
    """The headline's comparison again, on the latest reviews."""
    comparisons = evaluation.latest.comparisons if evaluation.latest else []
    return next((c for c in comparisons if c.evidence == evaluation.headline.evidence), None)


def verdicts(evaluation: Evaluation) -> list[str]:
    """Who won where several models competed. One sentence, if all kinds of evidence agree."""
    contested = [each for each in evaluation.comparisons if each.entries[1:]]
    is_unanimous = len({_outcome(each) for each in contested}) == 1
    if is_unanimous and len(contested) == len(evaluation.comparisons) > 1:
        kind = evidence_words(contested[0].evidence)
        return [contested[0].verdict().replace(kind, "each kind of evidence", 1)]
    return [each.verdict() for each in contested]


def change(evaluation: Evaluation, trained: Sequence[str]) -> str:
    """The second of the two `trained` models against the first. Empty for any other evaluation."""
    if (gap := evaluation.change) is None:
        return ""
    first, second = trained
    word = "better" if gap.high < 0 else "worse" if gap.low > 0 else ""
    return (
        f"From all that each row has, {second} is "
        f"{f'clearly {word} than' if word else 'not clearly different from'} {first}: the change "
        f"in MSE is {gap.as_difference()}."
    )


def _miss_of_the_mean(comparison: Comparison) -> str:
    return points(comparison.baselines["mean"].mae.value)


def _outcome(comparison: Comparison) -> frozenset[str]:
    """The best model, and those that it does not clearly beat."""
    return frozenset([comparison.entries[0].model, *comparison.tied])
