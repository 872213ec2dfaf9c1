"""Another tool's predictions, read from a file and matched with the rows that are scored."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TypeAlias

import numpy as np
import polars as pl

from aftertaste._core.arrays import Mask
from aftertaste._core.caller import option
from aftertaste._core.options import require_one_of
from aftertaste._core.wording import quoted
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError, OptionError
from aftertaste.features.evidence import Evidence
from aftertaste.io import Source, read_batches
from aftertaste.io.databases.url import is_url

PredictionFiles: TypeAlias = "Source | Mapping[str, Source]"


@dataclass(frozen=True)
class OutsidePredictions:
    name: str
    evidence: str | None
    answers: pl.DataFrame
    """row, prediction, low and high. A row recurs under repeated cross-validation."""

    def has_any(self, rows: Mask) -> bool:
        return bool(rows[self.answers["row"].to_numpy()].any())

    def require_any(self, rows: Mask) -> None:
        """Refuse the file of some other split before anything is fitted."""
        if not self.has_any(rows):
            self.of_rows(rows)

    def of_rows(self, rows: Mask) -> pl.DataFrame:
        """The answers for these rows. Skipping any could flatter a model, so that is refused."""
        answers = self.answers.filter(rows[self.answers["row"].to_numpy()])
        missing = np.setdiff1d(np.flatnonzero(rows), answers["row"].to_numpy())
        if len(missing):
            raise InputError(
                f"{self.name} has no prediction for {len(missing):,} of the {rows.sum():,} rows "
                f"that are scored, such as row {missing[0]}. Predict every row that "
                f"{option('export_splits')} writes, with the same {option('split')}, "
                f"{option('holdout')}, {option('folds')} and {option('seed')}."
            )
        return answers


def read_predictions(
    files: "PredictionFiles | None", evidence: str | None, reviews: Reviews, taken: Collection[str]
) -> list[OutsidePredictions]:
    """`reviews` are those that were predicted, and `taken` the other models' names."""
    if files is None:
        if evidence:
            raise OptionError(
                f"{option('evidence')} says what {option('predictions')} were made from. Give both."
            )
        return []
    if evidence:
        for kind in evidence.split("+"):
            require_one_of([each.label for each in ~Evidence.NONE], kind, "evidence")
        evidence = Evidence.named("+".join(set(evidence.split("+")))).label
    if not isinstance(files, Mapping):
        listed = enumerate(files if isinstance(files, list | tuple) else [files], 1)
        files = {_name(file) or f"predictions #{number}": file for number, file in listed}
    if clashes := [name for name in files if name in taken]:
        raise OptionError(f"Two models are called {clashes[0]!r}. Give each its own name.")
    return [
        OutsidePredictions(name, evidence, _answers(name, file, reviews))
        for name, file in files.items()
    ]


def _name(file: object) -> str:
    """A database's URL is no name, since it may hold a password."""
    return str(file) if isinstance(file, str | PathLike) and not is_url(file) else ""


def _answers(name: str, file: Source, reviews: Reviews) -> pl.DataFrame:
    batches = list(read_batches(file, like=reviews.schema))
    raw, clean = (pl.concat(getattr(b, part) for b in batches) for part in ("raw", "clean"))
    raw = raw.rename(lambda column: column.strip().lower(), strict=False)
    if "prediction" not in raw.columns:
        raise InputError(f"{name} needs a column 'prediction'. It has {quoted(raw.columns)}.")
    rows, rated = _rows(name, raw, reviews), reviews.for_training().table
    kept = rows >= 0
    for column in ("user", "item", "rating"):
        # A misaligned file would only look like a poor model.
        if column in clean.columns and column in rated.columns:
            differs = clean[column].filter(kept) != rated[column].gather(rows.filter(kept))
            if differs.any():
                raise InputError(
                    f"{name} does not line up with the reviews: the {column} differs in "
                    f"{differs.sum():,} rows. Keep the rows' order, or their `row` column."
                )
    raw, has_interval = raw.filter(kept), {"low", "high"} <= {*raw.columns}
    ends = {
        end: _numbers(name, raw[end]) if has_interval else pl.lit(None, pl.Float64)
        for end in ("low", "high")
    }
    answers = {"row": rows.filter(kept), "prediction": _numbers(name, raw["prediction"])}
    return pl.DataFrame(answers).with_columns(**ends)


def _rows(name: str, raw: pl.DataFrame, reviews: Reviews) -> pl.Series:
    """Each line's position among the rated rows, or -1."""
    rated = reviews.training_rows()
    count = int(rated.sum())
    if "row" in raw.columns:
        rows = _numbers(name, raw["row"])
        if not (rows.is_between(0, count - 1) & (rows % 1 == 0)).all():
            raise InputError(f"In {name}, `row` must be a whole number from 0 to {count - 1:,}.")
        return rows.cast(pl.Int64)
    if raw.height == len(rated):
        return rated.cum_sum().cast(pl.Int64) * rated.cast(pl.Int64) - 1
    if raw.height == count:
        return pl.int_range(count, eager=True)
    raise InputError(
        f"{name} has {raw.height:,} predictions for {len(rated):,} reviews. Give one for each, in "
        f"order, or keep the column `row` that {option('export_splits')} writes."
    )


def _numbers(name: str, column: pl.Series) -> pl.Series:
    spelled = column.str.strip_chars() if column.dtype == pl.String else column
    numbers = spelled.cast(pl.Float64, strict=False)
    if len(bad := column.filter(~numbers.is_finite().fill_null(False))):
        raise InputError(
            f"In {name}, {len(bad):,} values of {column.name!r} are not numbers such as 3.5. "
            f"The first is {quoted([str(bad[0] or '')])}."
        )
    return numbers
