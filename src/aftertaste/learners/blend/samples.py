"""Gathering the out-of-fold rows that the stackers learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.data.schema import FACTS
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.features.ids import Labels
from aftertaste.features.known_ids import KnownIds, Situation
from aftertaste.learners.blend.columns import Columns
from aftertaste.learners.blend.components.base import Inputs
from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.blend.stacker import Samples
from aftertaste.validation.splits import Split

_AUGMENTED_SHARES = {5_000: 0.4, 30_000: 0.15}
"""By the number of training rows. Each situation needs some hundreds to be calibrated on."""
_HIDDEN_HISTORY = (["user"], ["user", "time"], ["item"], ["item", *FACTS], ["time"])
"""Each is equally likely. The user is listed twice, since new users are the commonest case."""


@dataclass(frozen=True)
class OutOfFoldBlock:
    """Training rows, seen through fits that left them out."""

    features: Dataset
    columns: dict[Evidence, Columns]
    """For each mix. They are kept in place of the fits, which are far larger."""
    rows: Ints
    situations: Ints
    masks: Evidence
    """For copies of rows with something hidden: the kind that it belongs to."""


class SampleOrigins(NamedTuple):
    """The fields of `OutOfFold` that have these names."""

    rows: Ints
    situations: Ints
    typical: Mask


def out_of_fold_blocks(
    blend: FittedBlend,
    mixes: list[Evidence],
    known: KnownIds,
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

    def block(chosen: Mask, own: Dataset, masks: Evidence = Evidence.NONE) -> OutOfFoldBlock:
        inputs = blend.inputs(own, {name: each.take(chosen) for name, each in given.items()})
        columns = {mix: inputs.columns(mix) for mix in mixes}
        return OutOfFoldBlock(own, columns, np.flatnonzero(chosen), known.situations(own), masks)

    blocks = [block(rows, own := features.take(rows))]
    if Evidence.HISTORY in used and split in ("user", "item"):
        strangers = Labels([""], np.zeros(len(own), np.int32))  # No id is empty.
        blocks.append(
            block(rows, replace(own, label_columns=own.label_columns | {split: strangers}))
        )
    share = np.interp(len(rows), list(_AUGMENTED_SHARES), list(_AUGMENTED_SHARES.values()))
    for kind, hide in ((Evidence.ASPECTS, _hide_aspects), (Evidence.HISTORY, _hide_history)):
        again = rows & (random.random(len(rows)) < share)
        if kind in used and again.any():
            blocks.append(block(again, hide(features.take(again), random), kind))
    return blocks


def _hide_aspects(features: Dataset, random: np.random.Generator) -> Dataset:
    """Each row keeps a random one, and some rows each of the others by chance."""
    names = list(features.schema.aspects)
    kept, several = (
        random.integers(len(names), size=len(features)),
        random.random(len(features)) < 0.4,
    )
    for number, name in enumerate(names):
        stays = (kept == number) | (several & (random.random(len(features)) < 0.5))
        features = features.masked([name], ~stays)
    return features


def _hide_history(features: Dataset, random: np.random.Generator) -> Dataset:
    case = random.integers(len(_HIDDEN_HISTORY), size=len(features))
    for number, names in enumerate(_HIDDEN_HISTORY):
        features = features.masked(names, case == number)
    return features


def samples_for(
    mix: Evidence,
    blocks: list[OutOfFoldBlock],
    final: Inputs,
    scores: Floats,
    folds: Ints,
) -> tuple[Samples, SampleOrigins]:
    """The rows of `blocks` that carry `mix`, and where each comes from.

    `final` has the components that the stacker will be used with.
    """
    columns, origins = [], []
    for block in blocks:
        if block.masks in mix:
            has = has_evidence(block.features, mix & ~(block.masks & Evidence.HISTORY))
            columns.append(block.columns[mix].take(has))
            situations = block.situations[has]
            typical = (situations >> Situation.FUTURE & 1 == 0) & (not block.masks)
            origins.append((block.rows[has], situations, typical))
    origin = SampleOrigins(*map(np.concatenate, zip(*origins, strict=True)))
    joined = Columns.concatenate(columns, final.columns(mix).keys)
    # Until the rows say otherwise: trust the strongest evidence as it is, and ignore the rest.
    lead = next(kind for kind in (Evidence.ASPECTS, Evidence.TEXT, Evidence.HISTORY) if kind in mix)
    priors = {
        key: final.components[key.component].prior_weight(key, lead, final)
        for key in joined.estimates
    }
    return Samples(joined, scores[origin.rows], folds[origin.rows], priors), origin
