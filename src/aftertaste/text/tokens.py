"""Tokenise once: a column of text becomes word ids with row offsets, shard by shard."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count

import numpy as np
import polars as pl

from aftertaste._core.arrays import Array, Ints, Mask
from aftertaste._core.jit import kernel
from aftertaste.data.schema import TEXT_FIELDS
from aftertaste.parallel import LocalShards, Shards
from aftertaste.parallel.spill import paged
from aftertaste.text.characters import character_classes, normal_form
from aftertaste.text.tokenizer_kernel import join_spans, scan

_FEW_TEXTS = 100
SHARD_BYTES = 1 << 21
ROW_BYTES = 32
"""What a row costs beside its text, so that a shard of very short texts stays small too."""
_FIELD_OF_LAST_BYTE = np.full(256, -1, np.int8)
_FIELD_OF_LAST_BYTE[[mark.encode()[2] for mark in TEXT_FIELDS.values()]] = range(len(TEXT_FIELDS))


@dataclass(frozen=True)
class Tokens:
    """One shard. Row `i` holds `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Ints
    offsets: Ints
    digests: Ints
    """A hash of each row's words, which finds copies without keeping the text."""
    spans: Ints | None = None
    """Each token's first and past-the-last character in its text, if asked for."""
    tags: Ints | None = None
    """Each token's part of speech, where a tagger has read it in context."""
    fields: Ints | None = None
    """Each token's position in `TEXT_FIELDS`, where the shard has more than bodies."""

    def keep(self, tokens: Mask | Ints, offsets: Ints) -> "Tokens":
        """The chosen tokens, with the arrays that run beside them."""
        beside = self.spans, self.tags, self.fields
        kept = (None if extra is None else extra[tokens] for extra in beside)
        return Tokens(self.ids[tokens], offsets, self.digests, *kept)


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    """What each id stands for. After `take`, some words may no longer occur."""
    shards: Shards[Tokens]
    bounds: Ints
    """Shard `i` holds rows `bounds[i]` up to `bounds[i + 1]`."""

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def lengths(self) -> Ints:
        """Tokens in each row."""
        return paged(np.concatenate(list(self.shards.gather(_lengths))))

    @cached_property
    def digests(self) -> Ints:
        return paged(np.concatenate(list(self.shards.gather(getattr, "digests"))))

    @cached_property
    def word_counts(self) -> Ints:
        counts, _ = self.shards.accumulate(_add_word_counts, partial(np.zeros, len(self.words)))
        return counts.astype(np.int64)

    def colocate(self, per_row: Array) -> Shards[Array]:
        return self.shards.colocate_rows(per_row, self.bounds)

    def take(self, chosen: Mask) -> "Corpus":
        bounds = np.concatenate([[0], np.cumsum(chosen)])[self.bounds]
        return Corpus(self.words, self.shards.map(_take_rows, self.colocate(chosen)), bounds)

    def joined(self) -> Tokens:
        """All shards as one, in this process."""
        return join_tokens(list(self.shards.gather(copy)))


def join_tokens(shards: list[Tokens]) -> Tokens:
    """Several shards end to end, without spans or tags."""
    if len(shards) == 1:
        return shards[0]
    offsets = np.append(0, np.cumsum(np.concatenate(list(map(_lengths, shards)))))
    ids, fields = np.concatenate([shard.ids for shard in shards]), None
    if any(shard.fields is not None for shard in shards):
        fields = np.concatenate(
            [np.zeros(len(s.ids), np.int8) if s.fields is None else s.fields for s in shards]
        )
    return Tokens(ids, offsets, np.concatenate([s.digests for s in shards]), fields=fields)


def cut_into_shards(batches: Iterable[pl.Series]) -> Iterator[pl.Series]:
    """Pieces with a fixed amount of text, however the rows arrive and whoever works on them."""
    pending, passed = pl.Series(dtype=pl.String), 0
    for batch in batches:
        sizes = batch.str.len_bytes().fill_null(0).to_numpy().astype(np.int64) + ROW_BYTES
        ends = passed + np.cumsum(sizes)
        start, passed = 0, passed + int(sizes.sum())
        for stop in (
            np.flatnonzero(ends // SHARD_BYTES > (ends - sizes) // SHARD_BYTES) + 1
        ).tolist():
            yield pending.append(batch[start:stop])
            pending, start = pending.clear(), stop
        pending.append(batch[start:])
    if len(pending) or not passed:
        yield pending


def tokenize(texts: pl.Series, *, spans: bool = False) -> Corpus:
    # Measuring each text starts Polars' query engine, which is slow beside a few predictions.
    is_small = len(texts) == 1 or texts.estimated_size() + ROW_BYTES * len(texts) < SHARD_BYTES
    pieces = [texts] if is_small else list(cut_into_shards([texts]))
    return merge_shards(LocalShards(pieces).map(tokenize_shard, spans))


def tokenize_shard(texts: pl.Series, spans: bool = False) -> tuple[str, Tokens]:
    """The shard's distinct words, each followed by a space, and its tokens as their positions."""
    data, bounds = _utf8_buffers(texts)
    size = int(bounds[-1] - bounds[0])
    ids = np.empty(size, np.uint32)
    offsets, digests = np.zeros(len(texts) + 1, np.int64), np.empty(len(texts), np.uint64)
    marks = _field_marks(data, bounds)
    byte_spans = np.empty((size if spans or len(marks) else 0, 2), np.int64)
    capacity, found = 1 << min(size.bit_length(), 15), -1
    while found < 0:
        slots, distinct = np.zeros(4 * capacity, np.uint32), np.empty((capacity, 3), np.uint64)
        found = scan(
            data, bounds, character_classes(), slots, distinct, ids, offsets, digests, byte_spans
        )
        capacity *= 8
    used = offsets[-1]
    token_spans = _character_spans(data, bounds, offsets, byte_spans[:used]) if spans else None
    fields = _token_fields(data, bounds, marks, byte_spans[:used, 0]) if len(marks) else None
    tokens = Tokens(ids[:used].copy(), offsets, digests, token_spans, fields=fields)
    return _spell(data, distinct[:found]), tokens


def merge_shards(shards: Shards[tuple[str, Tokens]]) -> Corpus:
    """Give every word one id across the shards, which this uses up."""
    numbering: defaultdict[str, int] = defaultdict(count().__next__)
    new_ids, sizes = [], [0]
    for spelled, size in shards.gather(_words_and_size):
        new_ids.append(np.fromiter(map(numbering.__getitem__, spelled.split(" ")[:-1]), np.uint32))
        sizes.append(size)
    words = list(numbering)
    if not all(map(str.isascii, words)):
        numbering = defaultdict(count().__next__)
        forms = (word if word.isascii() else normal_form(word) for word in words)
        merged = np.fromiter(map(numbering.__getitem__, forms), np.uint32)
        words, new_ids = list(numbering), [merged[ids] for ids in new_ids]
    return Corpus(
        words, shards.map_consuming(_renumber, shards.colocate(new_ids)), np.cumsum(sizes)
    )


def _utf8_buffers(texts: pl.Series) -> tuple[Ints, Ints]:
    """The bytes of all texts end to end, and where each starts. A null text is empty."""
    if len(texts) <= _FEW_TEXTS:
        # Spares a few predictions Polars' query engine.
        encoded = [(text or "").encode() for text in texts.to_list()]
        starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return np.frombuffer(b"".join(encoded), np.uint8), _read_only(starts)
    # PyArrow would spare a copy, but importing it costs more time and 35 MB.
    data = texts.str.join("").cast(pl.Binary).item()
    ends = np.cumsum(texts.str.len_bytes().fill_null(0).to_numpy(), dtype=np.int64)
    return np.frombuffer(data, np.uint8), _read_only(np.append(0, ends))


def _read_only(array: Ints) -> Ints:
    """Numba compiles anew for read-only arrays, so give it one kind only."""
    array.flags.writeable = False
    return array


def _spell(data: Ints, distinct: Ints) -> str:
    joined = np.empty(int((distinct[:, 2] - distinct[:, 1]).sum()) + len(distinct), np.uint8)
    join_spans(data, distinct, joined)
    return joined.tobytes().lower().replace(b"`", b"'").decode()


def _character_spans(data: Ints, bounds: Ints, offsets: Ints, byte_spans: Ints) -> Ints:
    characters_before = np.concatenate([[0], np.cumsum((data & 0xC0) != 0x80)])
    row_starts = np.repeat(characters_before[bounds[:-1]], np.diff(offsets))
    spans: Ints = (characters_before[byte_spans] - row_starts[:, None]).astype(np.int32)
    return spans


def _field_marks(data: Ints, bounds: Ints) -> Ints:
    """Where the marks of `TEXT_FIELDS` start. In UTF-8 they differ in their last byte only."""
    leads: Ints = np.flatnonzero(data[bounds[0] : bounds[-1]] == 0xE2) + bounds[0]
    if not len(leads):
        return leads
    marks: Ints = leads[(data[leads + 1] == 0x81) & (_FIELD_OF_LAST_BYTE[data[leads + 2]] >= 0)]
    return marks


def _token_fields(data: Ints, bounds: Ints, marks: Ints, token_starts: Ints) -> Ints:
    """A field runs from its mark to the next one, or to the end of the row."""
    starts = np.concatenate([bounds, marks])
    fields = np.append(np.zeros(len(bounds), np.int8), _FIELD_OF_LAST_BYTE[data[marks + 2]])
    order = np.argsort(starts, kind="stable")
    first_tokens = np.searchsorted(token_starts, starts[order])
    return np.repeat(fields[order], np.diff(first_tokens, append=len(token_starts)))


def _words_and_size(shard: tuple[str, Tokens]) -> tuple[str, int]:
    return shard[0], len(shard[1].digests)


def _renumber(shard: tuple[str, Tokens], new_ids: Ints) -> Tokens:
    return replace(shard[1], ids=new_ids.take(shard[1].ids))


def _lengths(tokens: Tokens) -> Ints:
    return np.diff(tokens.offsets)


def _add_word_counts(tokens: Tokens, out: Array) -> None:
    _count_ids(tokens.ids, out)


@kernel
def _count_ids(ids: Ints, out: Array) -> None:
    for word in ids:
        out[word] += 1


def _take_rows(tokens: Tokens, chosen: Mask) -> Tokens:
    lengths = _lengths(tokens)
    offsets = np.concatenate([[0], np.cumsum(lengths[chosen])])
    kept = tokens.keep(np.repeat(chosen, lengths), offsets)
    return replace(kept, digests=tokens.digests[chosen])
