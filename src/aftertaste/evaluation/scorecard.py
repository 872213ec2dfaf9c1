"""Collecting held-out answers, round by round, into an evaluation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.caller import option
from aftertaste._core.wording import evidence_words
from aftertaste.errors import InputError
from aftertaste.evaluation.outside import OutsidePredictions
from aftertaste.evaluation.results import Comparison, Coverage, Entry, Evaluation
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.base import Fitted
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.collaborative.neighbors import FittedNeighbors
from aftertaste.validation.classes import Classes
from aftertaste.validation.metrics import Estimate, Scores, score
from aftertaste.validation.paired import compare_paired

_FEWEST_UNITS = 10


class Scorecard:
    """Where whole users or items are held out, `whole` names that column."""

    def __init__(
        self, features: Dataset, ratings: Floats, classes: Classes, level: float, whole: str = ""
    ) -> None:
        self._features, self._ratings = features, ratings
        self._classes, self._level = classes, level
        self._whole, self._notes = features.labels(whole), list[str]()
        self._answers: list[pl.DataFrame] = []
        self._baselines: list[pl.DataFrame] = []
        self._support: defaultdict[str, list[Ints]] = defaultdict(list)
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def add(self, name: str, predictor: CalibratedModel, held: Mask) -> None:
        """Answer the held-out rows once for each kind of evidence, from that kind alone."""
        features = predictor.placeholders.blanked(self._features.take(held))
        rows = np.flatnonzero(held)
        kinds = predictor.router.own_kinds
        # The frames of all kinds share these columns' memory.
        shared = pl.DataFrame(
            {"row": rows, "model": [name] * len(rows), "rating": self._ratings[held]}
        )
        for fit in predictor.router.fitted_parts():
            if isinstance(fit, FittedNeighbors):
                self._support[name].append(fit.predict_with_support(features)[1])
        for kind, result in zip(
            kinds, predictor.predict_from(kinds, features, self._level), strict=True
        ):
            answers = {"prediction": result.prediction, "low": result.low, "high": result.high}
            frame = shared.with_columns(**answers).insert_column(
                2, pl.lit(kind.label).alias("evidence")
            )
            has = has_evidence(features, kind)
            self._answers.append(frame if has.all() else frame.filter(has))

    def add_outside(self, outside: OutsidePredictions, held: Mask) -> None:
        """Add another tool's predictions, after our models' answers. They are cut to the scale too.

        Of unstated evidence, they join the most informed leaderboard that has no aspects.
        """
        label = outside.evidence
        if label is None:
            labels = pl.concat(answers["evidence"].unique() for answers in self._answers)
            label = max(labels, key=lambda each: ("aspects" not in each, _display_order(each)))
            self._notes.append(
                f"{outside.name} is taken to predict from {evidence_words(label)}. If it does not, "
                f"say so with {option('evidence')}."
            )
        answers = outside.of_rows(held & has_evidence(self._features, Evidence.named(label)))
        scale = self._features.schema.scale
        assert scale is not None
        self._answers.append(
            answers.select(
                "row",
                pl.lit(outside.name).alias("model"),
                pl.lit(label).alias("evidence"),
                pl.Series("rating", self._ratings[answers["row"].to_numpy()]),
                pl.col("prediction", "low", "high").clip(scale.low, scale.high),
            )
        )

    def add_baselines(self, baselines: Mapping[str, Fitted], held: Mask) -> None:
        features = self._features.take(held)
        for name, fit in baselines.items():
            self.add_baseline(name, held, fit.predict(features))

    def add_baseline(self, name: str, held: Mask, predicted: Floats) -> None:
        answers = {"row": np.flatnonzero(held), "model": name, "prediction": predicted}
        self._baselines.append(pl.DataFrame(answers))

    def evaluation(self, method: str, notes: list[str], left_out: int = 0) -> Evaluation:
        answers, baselines = pl.concat(self._answers), pl.concat(self._baselines)
        kinds = sorted(answers["evidence"].unique(), key=_display_order)
        comparisons = [self._compare(k, answers.filter(evidence=k), baselines) for k in kinds]
        return Evaluation(
            method=method,
            rows=answers["row"].n_unique(),
            left_out=left_out,
            level=self._level,
            comparisons=comparisons,
            seconds=dict(self.seconds),
            notes=[
                *notes,
                *self._notes,
                *_no_better_than_the_mean(comparisons),
                *self._neighbor_coverage(),
            ],
            synthetic=self._features.schema.synthetic,
            predictions=answers,
        )

    def _neighbor_coverage(self) -> Iterator[str]:
        for name, rounds in self._support.items():
            support = np.concatenate(rounds)
            used = support.sum() / max(np.count_nonzero(support), 1)
            yield (
                f"Coverage of {name}: {np.mean(support > 0):.1%} of rows had a neighbour's rating "
                f"to go by ({used:.1f} on average). Offsets answered the rest."
            )

    def _compare(self, kind: str, answers: pl.DataFrame, baselines: pl.DataFrame) -> Comparison:
        # Saved models may differ in which texts they take for placeholders, and so not answer.
        if (models := answers["model"].n_unique()) > 1:
            answers = answers.filter(pl.col("model").n_unique().over("row") == models)
        if answers.is_empty():
            raise InputError(f"There is no row that every model can answer from {kind}.")
        losses = {name: _losses(frame) for name, frame in _split(answers, "model")}
        rows = np.unique(answers["row"].to_numpy())
        paired = compare_paired(losses, self._units(rows))
        entries = [
            self._entry(name, kind, frame, paired.differences[name])
            for name, frame in _split(answers, "model")
        ]
        same_rows = baselines.join(answers, on="row", how="semi", maintain_order="left")
        fair = {
            name: self._score(frame)
            for name, frame in _split(same_rows, "model")
            if name != "offsets" or Evidence.HISTORY in Evidence.named(kind)
        }
        entries.sort(key=lambda entry: entry.difference.value)
        return Comparison(kind, entries, fair, paired.winner if entries[1:] else None, paired.tied)

    def _units(self, rows: Ints) -> Ints:
        """What is drawn independently: whole users or items if there are enough, or else rows."""
        codes = self._whole.codes[rows]
        units = np.where(codes < 0, len(self._whole.names) + rows, codes)
        return units if len(np.unique(units)) >= _FEWEST_UNITS else rows

    def _entry(self, name: str, kind: str, answers: pl.DataFrame, difference: Estimate) -> Entry:
        if answers["low"].has_nulls():
            return Entry(name, kind, self._score(answers), np.nan, np.nan, [], difference)
        truth, low, high = (answers[column].to_numpy() for column in ("rating", "low", "high"))
        covered, actual = (low <= truth) & (truth <= high), self._classes.assign(truth)
        counts, hits = np.bincount(actual), np.bincount(actual, covered)
        by_rating = [
            Coverage(
                self._classes.names[level], int(counts[level]), float(hits[level] / counts[level])
            )
            for level in np.flatnonzero(counts)
        ]
        coverage, width = float(covered.mean()), float(np.mean(high - low))
        return Entry(name, kind, self._score(answers), coverage, width, by_rating, difference)

    def _score(self, answers: pl.DataFrame) -> Scores:
        rows = answers["row"].to_numpy()
        return score(self._ratings[rows], answers["prediction"].to_numpy(), self._classes, rows)


def _losses(answers: pl.DataFrame) -> Floats:
    """Each row's squared error, in order of rows, and averaged over repeated cross-validation."""
    rows = np.unique(answers["row"].to_numpy(), return_inverse=True)[1]
    errors = (answers["prediction"] - answers["rating"]).to_numpy()
    return np.bincount(rows, errors**2) / np.bincount(rows)


def _split(frame: pl.DataFrame, column: str) -> Iterator[tuple[str, pl.DataFrame]]:
    return ((str(key[0]), part) for key, part in frame.group_by(column, maintain_order=True))


def _display_order(label: str) -> tuple[bool, int, int]:
    """Kinds with aspects come last: they nearly give the rating away, and are asked less."""
    kind = Evidence.named(label)
    return Evidence.ASPECTS in kind, len(kind), kind


def _no_better_than_the_mean(comparisons: list[Comparison]) -> list[str]:
    kinds = [
        comparison.evidence
        for comparison in comparisons
        if comparison.evidence != Evidence.NONE.label and comparison.entries[0].scores.r2.low <= 0
    ]
    if not kinds:
        return []
    return [
        f"From {', '.join(kinds)}, the model is not clearly better than always guessing the mean. "
        "There are too few reviews, or they are too noisy."
    ]
