"""Gathering the out-of-fold rows that the stacks learn from."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import HISTORY_COLUMNS, Evidence, has_evidence
from aftertaste.learners.blend.columns import Columns, output_name
from aftertaste.learners.blend.fitted import OPINIONATED, FittedBlend, Inputs
from aftertaste.learners.blend.stacker import Samples
from aftertaste.validation.splits import Split

_HIDDEN_SHARE = 0.15
_ABOUT_ITEM = [name for name in HISTORY_COLUMNS if name != "user"]
_HIDDEN_HISTORY = (["user"], ["user"], ["item"], _ABOUT_ITEM, ["time"])
"""Each is equally likely. The user is listed twice, since new users are the commonest case."""


@dataclass(frozen=True)
class Piece:
    """Training rows, seen through fits that left them out."""

    inputs: Inputs
    rows: Ints
    natural: bool


def pieces_of(
    blend: FittedBlend,
    features: Dataset,
    text: Columns | None,
    rows: Mask,
    split: Split,
    seed: int,
) -> list[Piece]:
    """`rows` as they are, and a few of them again with something hidden.

    Real use brings new users, new items, no date and missing aspects even if training had none,
    and the stack has to learn how much less it then knows.

    The strangers of a random fold are people who rated once, and they rate unlike regulars. A
    `split` by user says that regulars will be strangers too, so every row then comes twice.
    """
    random = np.random.default_rng([seed, int(rows.argmax())])

    def piece(chosen: Mask, own: Dataset, natural: bool) -> Piece:
        inputs = Inputs(blend, own, None if text is None else text.take(chosen))
        return Piece(inputs, np.flatnonzero(chosen), natural)

    pieces = [piece(rows, own := features.take(rows), True)]
    if blend.history and split in ("user", "item"):
        pieces.append(piece(rows, own.masked([split], np.ones(len(own), bool)), True))
    again = rows & (random.random(len(rows)) < _HIDDEN_SHARE)
    if again.any() and (blend.history or blend.aspects):
        hidden = _hide_some(features.take(again), random, blend.history is not None)
        pieces.append(piece(again, hidden, False))
    return pieces


def _hide_some(features: Dataset, random: np.random.Generator, with_history: bool) -> Dataset:
    case = random.integers(1 + len(_HIDDEN_HISTORY) * with_history, size=len(features))
    share_missing = np.where(case == 0, random.uniform(0.2, 0.9, len(features)), 0)
    for name in features.schema.aspects:
        features = features.masked([name], random.random(len(features)) < share_missing)
    for number, names in enumerate(_HIDDEN_HISTORY, 1):
        features = features.masked(names, case == number)
    return features


def samples_for(kind: Evidence, pieces: list[Piece], truth: Floats, folds: Ints) -> Samples:
    """The rows of `pieces` that carry `kind`."""
    columns, rows, natural = [], [], []
    for piece in pieces:
        if piece.natural or kind != Evidence.TEXT:
            needed = kind if piece.natural else kind & OPINIONATED
            has = has_evidence(piece.inputs.features, needed)
            columns.append(piece.inputs.columns(kind).take(has))
            rows.append(piece.rows[has])
            natural.append(np.full(len(rows[-1]), piece.natural))
    every = np.concatenate(rows)
    joined = Columns.end_to_end(columns)
    expected = _expected_weights(kind, list(joined.amounts), list(pieces[0].inputs.blend.readers))
    return Samples(joined, truth[every], folds[every], np.concatenate(natural), expected)


def _expected_weights(kind: Evidence, names: list[str], readers: list[str]) -> dict[str, float]:
    """Until the rows say otherwise: trust the strongest evidence as it is, and ignore the rest."""
    strongest = next(k for k in (Evidence.ASPECTS, Evidence.TEXT, Evidence.HISTORY) if k in kind)
    expected = {
        name: float(name.endswith(f": {strongest.label}"))
        for name in names
        if not name.endswith(": score")
    }
    if strongest == Evidence.TEXT:
        expected |= {output_name(reader, 0): 1 / len(readers) for reader in readers}
    return expected
