"""Gathering the out-of-fold rows that the stackers learn from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.data.schema import FACTS
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.blend.columns import Columns
from aftertaste.learners.blend.components.base import CONTENT, Inputs
from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.blend.stacker import Samples
from aftertaste.validation.splits import Split

_AUGMENTED_SHARE = 0.15
_HIDDEN_HISTORY = (["user"], ["user"], ["item"], ["item", *FACTS], ["time"])
"""Each is equally likely. The user is listed twice, since new users are the commonest case."""


@dataclass(frozen=True)
class OutOfFoldBlock:
    """Training rows, seen through fits that left them out."""

    inputs: Inputs
    rows: Ints
    augmented: bool
    """These are copies with something hidden, which train a stacker but do not calibrate it."""


def out_of_fold_blocks(
    blend: FittedBlend,
    features: Dataset,
    given: Mapping[str, Columns],
    rows: Mask,
    split: Split,
    seed: int,
) -> list[OutOfFoldBlock]:
    """`rows` as they are, and a few of them again with something hidden.

    Real use brings new users, new items, no date and missing aspects even if training had none,
    and the stacker has to learn how much less it then knows.

    The unknown users of a random fold are people who rated once, and they rate unlike regulars. A
    `split` by user says that regulars will be unknown too, so every row then comes twice.
    """
    random = np.random.default_rng([seed, int(rows.argmax())])
    used = {kind for component in blend.components.values() for kind in component.evidence}

    def block(chosen: Mask, own: Dataset, *, augmented: bool) -> OutOfFoldBlock:
        inputs = blend.inputs(own, {name: each.take(chosen) for name, each in given.items()})
        return OutOfFoldBlock(inputs, np.flatnonzero(chosen), augmented)

    blocks = [block(rows, own := features.take(rows), augmented=False)]
    if Evidence.HISTORY in used and split in ("user", "item"):
        blocks.append(block(rows, own.masked([split], np.ones(len(own), bool)), augmented=False))
    again = rows & (random.random(len(rows)) < _AUGMENTED_SHARE)
    if again.any() and used - {Evidence.TEXT}:
        hidden = _hide_some(features.take(again), random, Evidence.HISTORY in used)
        blocks.append(block(again, hidden, augmented=True))
    return blocks


def _hide_some(features: Dataset, random: np.random.Generator, with_history: bool) -> Dataset:
    case = random.integers(1 + len(_HIDDEN_HISTORY) * with_history, size=len(features))
    share_missing = np.where(case == 0, random.uniform(0.2, 0.9, len(features)), 0)
    for name in features.schema.aspects:
        features = features.masked([name], random.random(len(features)) < share_missing)
    for number, names in enumerate(_HIDDEN_HISTORY, 1):
        features = features.masked(names, case == number)
    return features


def samples_for(
    mix: Evidence,
    blocks: list[OutOfFoldBlock],
    final: Inputs,
    scores: Floats,
    folds: Ints,
) -> tuple[Samples, Ints]:
    """The rows of `blocks` that carry `mix`, and the position of each in the training set.

    `final` has the components that the stacker will be used with.
    """
    columns, rows, augmented = [], [], []
    for block in blocks:
        if not block.augmented or mix != Evidence.TEXT:
            has = has_evidence(block.inputs.features, mix & CONTENT if block.augmented else mix)
            columns.append(block.inputs.columns(mix).take(has))
            rows.append(block.rows[has])
            augmented.append(np.full(len(rows[-1]), block.augmented))
    every, joined = np.concatenate(rows), Columns.concatenate(columns, final.columns(mix).keys)
    # Until the rows say otherwise: trust the strongest evidence as it is, and ignore the rest.
    lead = next(kind for kind in (Evidence.ASPECTS, Evidence.TEXT, Evidence.HISTORY) if kind in mix)
    priors = {
        key: final.components[key.component].prior_weight(key, lead, final)
        for key in joined.estimates
    }
    return Samples(joined, scores[every], folds[every], np.concatenate(augmented), priors), every
