"""Getting rated reviews ready for learners: in memory, within a memory budget, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.progress import log
from aftertaste.data.read_report import where_to_look
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError, OptionError
from aftertaste.evaluation.holdout import RatedRows
from aftertaste.features.dataset import Dataset, Texts
from aftertaste.features.placeholders import find_placeholders
from aftertaste.io import (
    ReadOptions,
    Source,
    are_dicts,
    has_streams,
    input_files,
    read,
    read_without_text,
)
from aftertaste.learners.base import Learner
from aftertaste.model.implicit import as_implicit
from aftertaste.parallel import parallel_map
from aftertaste.parallel.memory import memory_budget, resident_bytes, return_freed_memory
from aftertaste.parallel.placement import OnThisMachine, Placement, on_workers
from aftertaste.parallel.spill import paged
from aftertaste.text.privacy import mask_contacts
from aftertaste.text.tokens import cut_into_shards, merge_shards, tokenize_shard
from aftertaste.validation.classes import Classes

MIN_ROWS = 10
_LARGEST_RATING = 1e12
"""Learners sum squares in float32, which overflows for ratings not far above this."""
_LARGE_FILE = 50_000_000
"""Bytes. Past this, dropping each text once it is tokenised saves much memory at no cost."""


def rated_rows(reviews: Reviews, classes: Sequence[float] | None = None) -> RatedRows:
    """The rows to learn from, with contact details masked and placeholder texts blanked."""
    return _without_placeholders(_as_arrays(reviews, classes))


def with_contacts_masked(reviews: Reviews) -> Reviews:
    if "text" not in reviews.table.columns:
        return reviews
    return replace(reviews, table=reviews.table.with_columns(mask_contacts(reviews.table["text"])))


def _as_arrays(reviews: Reviews, classes: Sequence[float] | None) -> RatedRows:
    rated = reviews.for_training()
    if len(rated) < MIN_ROWS or rated.schema.scale is None:
        raise InputError(
            f"Too few rated rows: there are {len(rated)}, and at least {MIN_ROWS} are needed. "
            f"{where_to_look()} shows how the file was read."
        )
    for name in ("rating", *rated.schema.aspects):
        if name in rated.table and (rated.table[name].abs() > _LARGEST_RATING).any():
            raise InputError(
                f"The {name} column has values beyond {_LARGEST_RATING:g}, too large to learn "
                f"from. If they are ids or mistakes, give {option('rating')} or {option('scale')}. "
                "If not, rescale them."
            )
    ratings = rated.table["rating"].to_numpy(writable=True)
    features = Dataset.of(with_contacts_masked(rated).table, rated.schema)
    return RatedRows(features, paged(ratings), Classes.of(rated.schema.scale, classes, ratings))


def _without_placeholders(data: RatedRows) -> RatedRows:
    placeholders = find_placeholders(data.features, data.ratings)
    if placeholders.note:
        log.info(placeholders.note)
    return replace(data, features=placeholders.blanked(data.features))


def choose_placement(
    source: Source, learner: Learner, memory: int | str | None, cluster: Any, stack: ExitStack
) -> Placement | None:
    """Where to stream the tokens. None keeps the whole table in memory, text and all."""
    budget, files = memory_budget(memory), input_files(source)
    if cluster is not None and learner.can_use_cluster and learner.can_stream:
        if not files or has_streams(source):
            raise OptionError("A cluster reads files. Give paths that every worker can open.")
        return stack.enter_context(on_workers(cluster))
    if cluster is not None:
        log.info("This model trains on one machine, and does not use the cluster.")
    is_large = has_streams(source) or sum(file.stat().st_size for file in files) > _LARGE_FILE
    is_in_memory = isinstance(source, Reviews) or hasattr(source, "columns") or are_dicts(source)
    streams = (memory or is_large) and learner.can_stream and not is_in_memory
    return OnThisMachine(budget) if streams else None


def warn_of_budget(memory: int | str | None, learner: Learner, features: Dataset) -> None:
    """Before any fitting, say if the budget that the user set cannot be kept."""
    if memory is None:
        return
    budget, needed = memory_budget(memory), learner.least_memory(features)
    if needed is None:
        log.warning(f"This model does not keep to {option('memory')}, and may need more.")
    elif (needed := max(needed, _held())) > budget:
        log.warning(
            f"Training on {len(features):,} reviews needs about {needed / 2**30 + 0.05:.1f}GB, "
            f"more than {option('memory', memory)} allows. It goes on, in as little as it can."
        )


def _held() -> int:
    return_freed_memory()
    return resident_bytes()


def read_rated_rows(
    source: Source,
    reading: ReadOptions,
    classes: Sequence[float] | None,
    placement: Placement | None,
    *,
    accept_implicit: bool = False,
    keep_text: bool = True,
) -> tuple[RatedRows, list[str]]:
    """The rows, and the names of the source's columns that have no role.

    With a `placement`, the text is tokenised as it is read, and only the tokens are kept. Without
    `keep_text`, it is dropped once all of it is tokenised.
    """
    prepared = as_implicit if accept_implicit else lambda reviews: reviews
    if placement is None:
        reviews = read(source, **reading)
        data = rated_rows(prepared(reviews if reviews is source else _announced(reviews)), classes)
        if (texts := data.features.texts) and not keep_text:
            texts.series = texts.series.clear()
        return data, reviews.reading.unused
    keep = partial(_keep_tokens, placement.keep)
    reviews = prepared(_announced(read_without_text(source, keep, placement.run, **reading)))
    data, wanted = _as_arrays(reviews, classes), reviews.training_rows().to_numpy()
    unused = reviews.reading.unused
    del reviews
    return_freed_memory()
    corpus = merge_shards(placement.shards())
    texts = Texts.tokenised(corpus if wanted.all() else corpus.take(np.array(wanted)))
    data = replace(data, features=replace(data.features, texts=texts))
    return _without_placeholders(data), unused


def _keep_tokens(keep: Callable[[Iterator[Any]], Any], batches: Iterator[pl.Series]) -> Any:
    return keep(parallel_map(tokenize_shard, cut_into_shards(map(mask_contacts, batches))))


def _announced(reviews: Reviews) -> Reviews:
    for line in reviews.reading.summary():
        log.info(line)
    return reviews
