"""Getting rated reviews ready for learners: in memory, within a memory budget, or on a cluster."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.progress import log, track
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset, Texts
from aftertaste.io import ReadOptions, Source, read, read_without_text
from aftertaste.parallel import LocalShards, Shards, parallel_map
from aftertaste.parallel.cluster import Cluster, ClusterShards
from aftertaste.parallel.spill import Spilling
from aftertaste.text.tokens import Corpus, Tokens, cut_into_shards, merge_shards, tokenize_shard
from aftertaste.validation.classes import Classes

MIN_ROWS = 10

Tokenised = tuple[str, Tokens]
FileTask = Callable[[], tuple[Any, Any]]


@dataclass(frozen=True)
class TrainingData:
    features: Dataset
    ratings: Floats
    classes: Classes

    @classmethod
    def of(cls, reviews: Reviews, classes: Sequence[float] | None = None) -> "TrainingData":
        rated = reviews.for_training()
        if len(rated) < MIN_ROWS or rated.schema.scale is None:
            raise InputError(
                f"Too few rated rows: there are {len(rated)}, and at least {MIN_ROWS} are needed. "
                "`aftertaste inspect` shows how the file was read."
            )
        ratings = rated.table["rating"].to_numpy(writable=True)
        features = Dataset.of(rated.table, rated.schema)
        return cls(features, ratings, Classes.of(rated.schema.scale, classes))

    def take(self, rows: Mask) -> "TrainingData":
        return TrainingData(self.features.take(rows), self.ratings[rows], self.classes)


def read_training_data(
    source: Source, reading: ReadOptions, classes: Sequence[float] | None
) -> TrainingData:
    reviews = read(source, **reading)
    if reviews is not source:
        _announce(reviews)
    return TrainingData.of(reviews, classes)


def stream_training_data(
    source: Source,
    reading: ReadOptions,
    classes: Sequence[float] | None,
    columns: Collection[str] | None,
    place: "int | Cluster",
) -> TrainingData:
    """Tokenise the text as it is read, and keep only `columns` here.

    `place` is the memory budget that the tokens keep to, or the cluster that holds them.
    """
    home = _OnWorkers(place) if isinstance(place, Cluster) else _Here(place)
    reviews = read_without_text(source, home.keep_text, home.run, only=columns, **reading)
    _announce(reviews)
    examples, wanted = TrainingData.of(reviews, classes), reviews.training_rows().to_numpy()
    del reviews
    corpus: Corpus = merge_shards(home.shards())
    texts = Texts.tokenised(corpus if wanted.all() else corpus.take(np.array(wanted)))
    return replace(examples, features=replace(examples.features, texts=texts))


def _announce(reviews: Reviews) -> None:
    for line in reviews.reading.summary():
        log.info(line)


def _tokenised(batches: Iterator[pl.Series]) -> Iterator[Tokenised]:
    return parallel_map(tokenize_shard, cut_into_shards(batches))


class _Here:
    def __init__(self, budget: int) -> None:
        self._pieces = Spilling[Tokenised](budget)

    def keep_text(self, batches: Iterator[pl.Series]) -> None:
        self._pieces.extend(_tokenised(batches))

    def run(self, tasks: list[FileTask]) -> Iterable[Any]:
        return (task()[0] for task in track(tasks, "Reading", len(tasks)))

    def shards(self) -> Shards[Tokenised]:
        pieces, self._pieces = self._pieces, Spilling(self._pieces.budget)
        return LocalShards(pieces)


class _OnWorkers:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._files: list[Any] = []

    @staticmethod
    def keep_text(batches: Iterator[pl.Series]) -> LocalShards[Tokenised]:
        return LocalShards(list(_tokenised(batches)))

    def run(self, tasks: list[FileTask]) -> Iterable[Any]:
        submit = self._cluster.submit
        results = [submit(task) for task in tasks]
        self._files = [submit(itemgetter(1), result) for result in results]
        surveys = self._cluster.in_order([submit(itemgetter(0), r) for r in results])
        return track(surveys, "Reading on the cluster", len(tasks))

    def shards(self) -> Shards[Tokenised]:
        files, self._files = self._files, []
        sizes = self._cluster.in_order(self._cluster.submit(len, file) for file in files)
        return ClusterShards(self._cluster, files, list(sizes))
