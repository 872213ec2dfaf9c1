"""Splits that are shared with other tools: a given test set, and our own splits as files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from aftertaste._core.arrays import Mask
from aftertaste._core.caller import option
from aftertaste._core.files import PathLike, check_output
from aftertaste._core.wording import counted
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError, OptionError
from aftertaste.evaluation.holdout import Plan, RatedRows, held_out_rows, run_on_test
from aftertaste.evaluation.outside import OutsidePredictions
from aftertaste.evaluation.results import Evaluation
from aftertaste.features.dataset import Dataset
from aftertaste.io import ReadOptions, Source, read, write_table
from aftertaste.learners.base import Learner
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.model.fingerprints import Fingerprints
from aftertaste.model.training_data import MIN_ROWS, with_contacts_masked


@dataclass(frozen=True)
class GivenSplit:
    training: RatedRows
    test: RatedRows
    reviews: Reviews
    """The test set as it was read."""
    copies: int
    """Training rows that would have given a test row away. The test set stays whole."""

    @classmethod
    def of(cls, data: RatedRows, source: Source, reading: ReadOptions) -> "GivenSplit":
        schema = data.features.schema
        reviews = read(source, like=schema, **reading)
        if not len(rated := with_contacts_masked(reviews.for_training())):
            raise InputError("The test set has no rated rows.")
        ratings = rated.table["rating"].to_numpy(writable=True)
        test = RatedRows(Dataset.of(rated.table, schema), ratings, data.classes)
        copies = Fingerprints.of(test.features, ratings).seen(data.features, data.ratings)
        if (~copies).sum() < MIN_ROWS:
            raise InputError("The training rows are in the test set too. Give it other reviews.")
        return cls(data.take(~copies), test, reviews, int(copies.sum()))

    def evaluate(
        self,
        learners: Mapping[str, Learner],
        plan: Plan,
        outside: Sequence[OutsidePredictions] = (),
    ) -> tuple[Evaluation, dict[str, CalibratedModel]]:
        evaluation, models = run_on_test(self.training, self.test, learners, plan, outside)
        note = f"Left out of training: {counted(self.copies, 'review')} that the test set repeats."
        return replace(evaluation, notes=[note] * bool(self.copies) + evaluation.notes), models


def check_test_plan(plan: Plan) -> None:
    if plan.folds or plan.split != Plan.split or plan.holdout != Plan.holdout:
        raise OptionError(
            f"{option('test')} is the split. Leave out {option('split')}, "
            f"{option('holdout')} and {option('folds')}."
        )


def write_splits(
    reviews: Reviews, features: Dataset, plan: Plan, folder: PathLike, inputs: Sequence[PathLike]
) -> None:
    """Write `train`, `test` and any `latest` rows, numbered where there are several rounds."""
    rated, tests = with_contacts_masked(reviews.for_training()), held_out_rows(features, plan)[0]
    table = rated.labelled().drop("row", strict=False).with_row_index("row")
    files: dict[Path, Mask] = {}
    for number, (usual, latest) in enumerate(tests, 1):
        if usual.any():
            ending = f"-{number}.parquet" if len(tests) > 1 else ".parquet"
            parts = {"train": ~(usual | latest), "test": usual, "latest": latest}
            files |= {Path(folder, n + ending): rows for n, rows in parts.items() if rows.any()}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in files:
        check_output(path, inputs)
    for path, rows in files.items():
        write_table(table.filter(pl.Series(rows)), path)
