"""Reading as many reviews as can be analysed within a memory budget.

The findings themselves grow with the text, a row for each mention. So where the reviews do not all
fit, a simple random sample is analysed, for which every test and interval still holds.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from math import ceil

import numpy as np
import polars as pl
import psutil

from aftertaste._core.arrays import Ints, Mask
from aftertaste._core.caller import option
from aftertaste.analysis.changes import LEAST_REVIEWS
from aftertaste.analysis.groupings import grouping
from aftertaste.analysis.row_selection import rows_with
from aftertaste.analysis.scope import Excerpt, rows_to_analyse
from aftertaste.data.reviews import Reviews
from aftertaste.errors import OptionError
from aftertaste.io import ReadOptions, Source, read, read_without_text
from aftertaste.io.formats.arrow import spool
from aftertaste.parallel.memory import memory_budget, require_budget, return_freed_memory

# Upper bounds on the peaks that were measured, on real and generated files.
_BASE = 500 << 20
"""The libraries, the word vectors and the buffers of reading."""
_LOADED = 200 << 20
"""What a process holds before it reads anything."""
_READ_A_ROW = 140
_ANALYSED_A_ROW, _ANALYSED_A_CELL, _ANALYSED_A_TEXT, _ANALYSED_A_BYTE = 250, 40, 200, 6
_LEARNING_A_BYTE, _LEARNED_BYTES = 8, 30_000_000
"""More for the first of the text, from which themes and phrases are learned."""
LEAST_BUDGET = _BASE + (200 << 20)
_HELD_STEP = 128 << 20


def memory_held() -> int:
    """What this process holds beside its libraries, rounded up so that runs mostly agree."""
    return_freed_memory()
    return max(ceil((psutil.Process().memory_info().rss - _LOADED) / _HELD_STEP), 0) * _HELD_STEP


class BudgetedReader:
    """Reads every column but the text, which waits in temporary files until `stack` closes.

    `held` is the bytes of the budget that other things take, such as a model.
    """

    def __init__(self, memory: int | str, stack: ExitStack, held: int = 0) -> None:
        require_budget(memory, held + LEAST_BUDGET, "Analysing reviews")
        self._memory, self._stack, self._held = memory, stack, held
        self._sizes: list[Ints] = []
        self._texts: list[Iterator[pl.Series]] = []

    def read(self, source: Source, options: ReadOptions) -> Reviews:
        """The whole table, without its text."""
        self._sizes, self._texts = [], []
        if not isinstance(source, Reviews):
            return read_without_text(
                source, self._keep, lambda tasks: (task()[0] for task in tasks), **options
            )
        reviews = read(source, **options)
        self._held += int(reviews.table.estimated_size())
        nothing = pl.Series(dtype=pl.String).clear(len(reviews))
        texts = reviews.table.get_column("text", default=nothing)
        self._sizes, self._texts = [_sizes(texts)], [iter([texts])]
        return reviews

    def _keep(self, batches: Iterator[pl.Series]) -> None:
        def measured() -> Iterator[pl.DataFrame]:
            rows = sum(map(len, self._sizes))
            for texts in batches:
                self._sizes.append(_sizes(texts))
                rows += len(texts)
                needed = self._held + _BASE + rows * _READ_A_ROW
                require_budget(self._memory, needed, f"Reading even the first {rows:,} reviews")
                yield texts.to_frame()

        copy = spool("the text", "Arrow", measured(), self._stack)
        self._texts.append(chunk.frame["text"] for chunk in copy.chunks())

    def excerpt(
        self,
        whole: Reviews,
        where: dict[str, list[str]],
        seed: int,
        compared: tuple[str, Sequence[str]] | None = None,
    ) -> Excerpt:
        """The reviews of `whole` that meet the conditions, or a sample of them, with their text.

        `compared` is a column and two of its values, neither of which the sample may lose.
        """
        wanted = rows_to_analyse(whole, where)
        room = memory_budget(self._memory) - self._held - _BASE
        chosen = _sample(wanted, np.concatenate(self._sizes), whole.table.width, room, seed)
        total = int(np.count_nonzero(wanted))
        is_sample = np.count_nonzero(chosen) < total
        if is_sample and compared:
            _check_sides(whole, *compared, wanted, chosen)
        table = whole.table.filter(chosen).cast({pl.Categorical: pl.String})
        if "text" in whole.schema.sources or "text" in table.columns:
            table = table.with_columns(text=self._chosen_texts(chosen))
            order = [name for name in whole.schema.sources if name in table.columns]
            table = table.select(dict.fromkeys([*order, *table.columns]).keys())
        reviews = replace(whole, table=table, repeats=None)
        return Excerpt(reviews, np.flatnonzero(chosen), len(whole), total if is_sample else None)

    def _chosen_texts(self, chosen: Mask) -> pl.Series:
        parts, start = [pl.Series(dtype=pl.String)], 0
        for texts in chain.from_iterable(self._texts):
            own = texts.filter(chosen[start : (start := start + len(texts))])
            # Adding to the strings copies them. As they are, they would pin their whole batch.
            parts.append(own + "")
        return pl.concat(parts)


def _sizes(texts: pl.Series) -> Ints:
    return texts.str.len_bytes().fill_null(0).to_numpy()


def _sample(wanted: Mask, sizes: Ints, columns: int, room: int, seed: int) -> Mask:
    """The wanted rows, in a random order, for as long as their analysis fits in `room` bytes."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(wanted))
    a_row = _ANALYSED_A_ROW + columns * _ANALYSED_A_CELL
    order = order[: room // a_row]
    sizes = sizes[order].astype(np.int64)
    needed = np.cumsum(a_row + (sizes > 0) * _ANALYSED_A_TEXT + sizes * _ANALYSED_A_BYTE)
    needed += np.minimum(np.cumsum(sizes), _LEARNED_BYTES) * _LEARNING_A_BYTE
    chosen = np.zeros(len(wanted), bool)
    chosen[order[needed <= room]] = True
    return chosen


def _check_sides(
    whole: Reviews, by: str, values: Sequence[str], wanted: Mask, chosen: Mask
) -> None:
    groups = grouping(whole, by, bands=False)
    for value in (value for value in values if value != "rest"):
        side = rows_with(whole.table, groups, value) & wanted
        total, left = int(side.sum()), int((side & chosen).sum())
        if left < min(total, LEAST_REVIEWS):
            raise OptionError(
                f"The sample that fits in the memory budget has only {left} of the {total:,} "
                f"reviews whose {by} is {value}. Raise the budget, or choose the two groups with "
                f"{option('where')} as well."
            )
