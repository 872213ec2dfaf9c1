"""From whatever a caller gives to `predict`, to frames with our columns added."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from aftertaste._core.progress import track
from aftertaste._core.wording import quoted
from aftertaste.data.reviews import Batch
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.io import ReadOptions, Source, are_dicts, clean_rows, file_readers, read_batches
from aftertaste.io.databases.url import is_url
from aftertaste.learners.calibrated import CalibratedModel, Predictions
from aftertaste.learners.fallback import column_options
from aftertaste.parallel.background import overlapping_map
from aftertaste.parallel.placement import map_on_workers

Values: TypeAlias = Sequence[str | None] | Sequence[Mapping[str, object]]
Rows: TypeAlias = "str | Mapping[str, object] | Values | Source"

FLAGS = ("new user", "new item", "unfamiliar text")
"""What `evidence` may say of a row, in brackets."""
_REMARKS = [", ".join(flag for bit, flag in enumerate(FLAGS) if n >> bit & 1) for n in range(8)]
_EVIDENCE_LABELS = pl.Series(
    "evidence", [Evidence(k).label + (f and f" ({f})") for f in _REMARKS for k in range(8)]
)
_FILE_NAME = re.compile(r"\S{1,300}\.(csv|tsv|jsonl?|parquet|xlsx?|gz|zip)")


@dataclass(frozen=True)
class BatchPredictor:
    predictor: CalibratedModel
    schema: Schema
    level: float
    probabilities: bool
    aspect_scores: bool

    def batches(self, rows: Rows, reading: ReadOptions, cluster: Any) -> Iterator[pl.DataFrame]:
        self.schema.require_ratings("predict")
        # A text may look like a URL, so only the caller's own options make one be opened.
        names_rows = reading.get("table") is not None or reading.get("query") is not None
        is_read = names_rows or (bool(reading) and are_dicts(rows))
        if not is_read and (values := _plain_values(rows)) is not None:
            if reading:
                raise OptionError(f"{next(iter(reading))} is no option for texts or one dict.")
            clean = clean_rows(values, self.schema)
            return iter([self.scored(Batch(clean, clean))])
        if cluster is not None:
            return self._on_cluster(rows, reading, cluster)
        batches = read_batches(rows, like=self.schema, **reading)
        return overlapping_map(self.scored_table, track(batches, "Predicting"))

    def _on_cluster(
        self, files: Source, reading: ReadOptions, address: Any
    ) -> Iterator[pl.DataFrame]:
        readers = file_readers(files, like=self.schema, **reading)
        results = map_on_workers(address, (partial(_score_file, each) for each in readers), self)
        return chain.from_iterable(track(results, "Predicting", len(readers)))

    def scored_table(self, batch: Batch) -> pl.DataFrame:
        """`scored`, unless every row would get the mean for want of a column."""
        used, known = self.predictor.usable, self.predictor.known
        # A personal model's user is filled in, not read.
        unread = {"user"} if self.schema.personal else set()
        unread |= {*Evidence.HISTORY.columns(self.schema)} - {*known.labels, *known.numbers}
        usable = [name for name in used.columns(self.schema) if name not in unread]
        if usable and batch.raw.height and set(usable).isdisjoint(batch.clean.columns):
            raise InputError(
                f"There is nothing to predict from: the model reads {quoted(usable)}, and found "
                f"none of them among {quoted(batch.raw.columns)}. "
                f"Name the column with {column_options(used)}."
            )
        return self.scored(batch)

    def scored(self, batch: Batch) -> pl.DataFrame:
        features = Dataset.of(batch.clean, self.schema)
        result = self.predictor.predict(features, self.level)
        columns = [pl.Series(name, getattr(result, name)) for name in ("prediction", "low", "high")]
        columns.append(self._evidence_column(features, result))
        if self.probabilities:
            names, shares = self.predictor.classes.names, self.predictor.probabilities(result)
            columns += [
                pl.Series(f"p_{n}", share) for n, share in zip(names, shares.T, strict=True)
            ]
        if self.aspect_scores:
            if not (scores := self.predictor.aspects_from_text(features)):
                raise OptionError("Aspect scores need a default model trained on text and aspects.")
            columns += [pl.Series(f"predicted_{n}", v, nan_to_null=True) for n, v in scores.items()]
        return _beside(batch.raw, columns)

    def _evidence_column(self, features: Dataset, result: Predictions) -> pl.Series:
        """What each row was answered from, with a flag for an id that training never met."""
        codes, known = result.evidence.astype(np.uint32), self.predictor.known
        for flag, name in ((8, "user"), (16, "item")):
            if name in features.label_columns and name in known.labels:
                codes[features.notnull(name) & ~known.knows(features, name)] += flag
        codes[result.text_weight < 1] += 32
        # Gathering starts Polars' query engine, which is slow beside a single prediction.
        if len(codes) and (codes == codes[0]).all():
            return _EVIDENCE_LABELS.new_from_index(int(codes[0]), len(codes))
        return _EVIDENCE_LABELS.gather(codes)


def _score_file(
    reader: Callable[[], Iterator[Batch]], scorer: BatchPredictor
) -> list[pl.DataFrame]:
    return [scorer.scored_table(batch) for batch in reader()]


def _plain_values(rows: Any) -> Values | None:
    """Texts or dicts as a list; None for anything that has to be read."""
    if isinstance(rows, str) and _FILE_NAME.fullmatch(rows):
        # Opening it would let whoever writes a review name a file, and scoring it would mislead.
        raise OptionError(f"For a file, pass Path({rows!r}). For that text, pass [{rows!r}].")
    if isinstance(rows, str) and not re.search(r"\s", rows) and is_url(rows):
        raise OptionError("For a database, pass table= or query= too. For that text, pass a list.")
    if isinstance(rows, str | Mapping):
        return [rows]  # type: ignore[return-value]
    if getattr(rows, "ndim", None) == 1 or isinstance(rows, pl.Series):
        return list(rows)
    if hasattr(rows, "to_pylist") and not hasattr(rows, "schema"):  # one Arrow column
        return list(rows.to_pylist())
    if isinstance(rows, list | tuple) and (not rows or isinstance(rows[0], str | Mapping | None)):
        return rows
    return None


def _beside(table: pl.DataFrame, answers: list[pl.Series]) -> pl.DataFrame:
    """Add our columns. One of the input's that has the same name is kept as `input_<name>`."""
    ours, renamed = {answer.name for answer in answers}, {}
    for name in ours.intersection(table.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in table.columns:
            renamed[name] = f"input_{renamed[name]}"
    return (table.rename(renamed) if renamed else table).hstack(answers)
