"""Collecting held-out answers, round by round, into an evaluation."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.evaluation.results import Comparison, Coverage, Entry, Evaluation
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.base import Learner
from aftertaste.learners.baselines import Mean, MostCommon, Offsets
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.collaborative.neighbors import FittedNeighbors
from aftertaste.validation.classes import Classes
from aftertaste.validation.metrics import Scores, score


class Scorecard:
    def __init__(self, features: Dataset, ratings: Floats, classes: Classes, level: float) -> None:
        self._features, self._ratings = features, ratings
        self._classes, self._level = classes, level
        self._answers: list[pl.DataFrame] = []
        self._baselines: list[pl.DataFrame] = []
        self._support: defaultdict[str, list[Ints]] = defaultdict(list)
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def add(self, name: str, predictor: CalibratedModel, held: Mask) -> None:
        """Answer the held-out rows once for each kind of evidence, from that kind alone."""
        features = predictor.placeholders.blanked(self._features.take(held))
        rows = np.flatnonzero(held)
        kinds = predictor.router.own_kinds
        for fit in predictor.router.fitted_parts():
            if isinstance(fit, FittedNeighbors):
                self._support[name].append(fit.predict_with_support(features)[1])
        for kind, result in zip(
            kinds, predictor.predict_from(kinds, features, self._level), strict=True
        ):
            answers = {"prediction": result.prediction, "low": result.low, "high": result.high}
            labels = {"model": name, "evidence": kind.label, "rating": self._ratings[held]}
            frame = pl.DataFrame({"row": rows, **labels, **answers})
            self._answers.append(frame.filter(has_evidence(features, kind)))

    def add_baselines(self, training: Dataset, ratings: Floats, held: Mask) -> None:
        features = self._features.take(held)
        learners: dict[str, Learner] = {"mean": Mean(), "most-common": MostCommon()}
        if training.any_present("user") or training.any_present("item"):
            learners["offsets"] = Offsets()
        classes = self._classes.class_means(ratings)
        for name, learner in learners.items():
            fit = learner.fit(training, classes if learner.classifies else ratings)
            self.add_baseline(name, held, fit.predict(features))

    def add_baseline(self, name: str, held: Mask, predicted: Floats) -> None:
        answers = {"row": np.flatnonzero(held), "model": name, "prediction": predicted}
        self._baselines.append(pl.DataFrame(answers))

    def evaluation(self, method: str, notes: list[str], left_out: int = 0) -> Evaluation:
        answers, baselines = pl.concat(self._answers), pl.concat(self._baselines)
        by_kind = sorted(_split(answers, "evidence"), key=lambda pair: _display_order(pair[0]))
        comparisons = [self._compare(kind, frame, baselines) for kind, frame in by_kind]
        return Evaluation(
            method=method,
            rows=answers["row"].n_unique(),
            left_out=left_out,
            level=self._level,
            comparisons=comparisons,
            seconds=dict(self.seconds),
            notes=[*notes, *_no_better_than_the_mean(comparisons), *self._neighbor_coverage()],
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
        entries = [self._entry(name, kind, frame) for name, frame in _split(answers, "model")]
        same_rows = baselines.join(answers, on="row", how="semi", maintain_order="left")
        fair = {
            name: self._score(frame)
            for name, frame in _split(same_rows, "model")
            if name != "offsets" or Evidence.HISTORY in Evidence.named(kind)
        }
        return Comparison(kind, sorted(entries, key=lambda entry: entry.scores.mse.value), fair)

    def _entry(self, name: str, kind: str, answers: pl.DataFrame) -> Entry:
        truth, low, high = (answers[column].to_numpy() for column in ("rating", "low", "high"))
        covered, actual = (low <= truth) & (truth <= high), self._classes.assign(truth)
        counts, hits = np.bincount(actual), np.bincount(actual, covered)
        by_rating = [
            Coverage(
                self._classes.names[level], int(counts[level]), float(hits[level] / counts[level])
            )
            for level in np.flatnonzero(counts)
        ]
        width = float(np.mean(high - low))
        return Entry(name, kind, self._score(answers), float(covered.mean()), width, by_rating)

    def _score(self, answers: pl.DataFrame) -> Scores:
        rows = answers["row"].to_numpy()
        return score(self._ratings[rows], answers["prediction"].to_numpy(), self._classes, rows)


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
