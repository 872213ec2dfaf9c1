"""What the components that predict a rating from text share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, TypeVar

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import track
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.negation import with_negation_marked
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    Inputs,
    TrainingSet,
)
from aftertaste.learners.neural.sgd import Examples, Targets
from aftertaste.parallel import Shards

Network = TypeVar("Network")
Shard = TypeVar("Shard")

TEXT = "text"
_JITTER = 0.06
_MANY_TOKENS, _WARM_SPEED_UP = 20_000_000, 3


class FittedTextModel(FittedComponent, ABC):
    """Gives a few outputs a row, of which the first is the standardised rating."""

    evidence = Evidence.TEXT
    trust: ClassVar[float] = 1.0
    """Its share among the text models, until the stacker's rows say otherwise."""

    @abstractmethod
    def outputs(self, features: Dataset) -> Floats:
        """Shape (rows, outputs)."""

    @abstractmethod
    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        """Each token's contribution to the weighted sum of the outputs."""

    def columns(self, name: str, inputs: Inputs) -> Columns:
        return _output_columns(name, self.outputs(inputs.features))

    def prior_weight(self, key: ColumnKey, lead: Evidence, inputs: Inputs) -> float:
        if lead != Evidence.TEXT or key.detail != 0:
            return 0.0
        return self.trust / sum(each.trust for each in text_models(inputs).values())

    def attribute_tokens(self, row: Dataset, slopes: Mapping[ColumnKey, float]) -> Floats:
        return self.attribute(row, np.array(list(slopes.values())))


class TextModel(Component, ABC):
    evidence = Evidence.TEXT

    def result(self, fitted: FittedTextModel, out_of_fold: Floats | None) -> ComponentFit:
        """`out_of_fold` has the shape of `fitted.outputs`."""
        columns = None if out_of_fold is None else _output_columns(self.name, out_of_fold)
        return ComponentFit(fitted, columns)


def as_read(features: Dataset, marks_negation: bool) -> Dataset:
    """The rows as a text model reads them. Those saved in format 1 read the plain tokens."""
    return with_negation_marked(features) if marks_negation else features


def text_models(inputs: Inputs) -> dict[str, FittedTextModel]:
    return {name: c for name, c in inputs.components.items() if isinstance(c, FittedTextModel)}


def mean_text_estimate(inputs: Inputs) -> Floats:
    """The plain average of what the text models predict."""
    first = [inputs.of(name).estimates[ColumnKey(name, TEXT, 0)] for name in text_models(inputs)]
    return np.asarray(np.mean(first, axis=0))


def _output_columns(name: str, outputs: Floats) -> Columns:
    return Columns({ColumnKey(name, TEXT, k): column for k, column in enumerate(outputs.T)})


def starts_warm(data: TrainingSet) -> bool:
    """Whether a refit's networks go on from the previous fit's, in fewer epochs.

    That can cost 2% in error, so it is kept for files on which a fresh start takes long.
    """
    return data.seen is not None and _has_much_text(data)


def _has_much_text(data: TrainingSet) -> bool:
    return int(data.shuffled_text.corpus.lengths.sum()) >= _MANY_TOKENS


def train_networks(
    data: TrainingSet,
    inputs: Shards[Shard],
    count: int,
    train: Callable[[Examples, int, int], Network],
    run: Callable[[Shard, Network, Ints], Floats],
) -> tuple[tuple[Network, ...], Floats | None]:
    """`count` networks of all the rows, and out-of-fold outputs from one more for each fold.

    `inputs` are the shards of `data.shuffled_text`, or made from them. `train` takes epochs and a
    seed. `run` takes some rows of a shard, and must be able to run wherever that is.
    """
    (corpus, origins), scores, folds = data.shuffled_text, data.scores, data.folds
    masks = [] if folds is None else [folds == fold for fold in range(folds.max() + 1)]
    epochs, fold_epochs = _epochs(data)
    visits: Ints | int = 1
    if data.seen is not None and starts_warm(data):
        # The rows that are new to the networks get as many passes as the others have had.
        catching_up = min(epochs, _WARM_SPEED_UP)
        epochs, visits = -(-epochs // catching_up), np.where(data.seen[origins], 1, catching_up)

    def examples_of(rows: Mask) -> Examples:
        values = Targets.of(data.features, scores, rows).values
        return Examples.of(inputs, corpus.bounds, values[origins], visits)

    whole, *by_fold = map(examples_of, [np.ones(len(data), bool), *(~held for held in masks)])
    outputs = np.empty((len(data) * bool(masks), whole.outputs), np.float32)

    def job(number: int) -> Network | None:
        seed = data.seed * 100 + number
        if number < count:
            return train(whole, epochs, seed)
        network = train(by_fold[number - count], fold_epochs, seed)
        held = masks[number - count][origins]
        found = inputs.gather(_run_held, corpus.colocate(held), run, network)
        outputs[origins[held]] = np.concatenate(list(found))
        return None

    jobs = count + len(masks)
    results = list(track(inputs.side_by_side(job, range(jobs)), "Learning from text", jobs))
    # Outputs of one network are nearly collinear, and their small differences are quirks of its
    # seed. Noise keeps the stacker from leaning on what the final networks will not repeat.
    random = np.random.default_rng(data.seed)
    for part in np.array_split(outputs, len(inputs)):
        part += random.normal(0, _JITTER, part.shape)
    return tuple(each for each in results if each is not None), outputs if masks else None


def _run_held(
    shard: Shard, held: Mask, run: Callable[[Shard, Network, Ints], Floats], network: Network
) -> Floats:
    return run(shard, network, np.flatnonzero(held))


def _epochs(data: TrainingSet) -> tuple[int, int]:
    """For the networks that are kept, and for the folds', which only inform the stacker."""
    sizes, kept, of_folds = [5_000, 20_000, 200_000, 1_000_000], [4, 6, 6, 2], [4, 4, 3, 2]
    epochs, fold_epochs = (round(np.interp(len(data), sizes, each)) for each in (kept, of_folds))
    return min(epochs, 4) if _has_much_text(data) else epochs, fold_epochs
