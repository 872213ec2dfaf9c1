"""A fine-tuned Hugging Face encoder. PyTorch is imported only when one is trained or run."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.learners.blend.components.base import ComponentFit, FittedComponent, TrainingSet
from aftertaste.learners.blend.components.text_model import FittedTextModel, TextModel

if TYPE_CHECKING:
    from aftertaste.learners.neural.transformer import Transformer

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True, eq=False)
class FittedEncoderComponent(FittedTextModel, tag="encoder_component"):
    """Holds all of the encoder, so that a saved model needs no download."""

    is_pretrained = True

    config: str
    tokenizer: str
    weights: dict[str, Floats]

    def transformer(self) -> "Transformer":
        return _transformer_class().restore(self.config, self.tokenizer, self.weights)

    @cached_property
    def _ready(self) -> "Transformer":
        return self.transformer()

    def outputs(self, features: Dataset) -> Floats:
        return self._ready.predict(features.text_list())[:, None]

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        starts, contributions = self._ready.attribute(row.text_list()[0])
        spans = row.corpus.joined().spans
        assert spans is not None
        tokens = (np.searchsorted(spans[:, 0], starts, side="right") - 1).clip(min=0)
        return np.asarray(np.bincount(tokens, contributions, len(spans)) * weights[0])


@dataclass(frozen=True)
class EncoderComponent(TextModel):
    """Fine-tunes on each half of the rows, averages the two, and goes over all rows once more.

    That gives out-of-fold outputs for about the cost of one fit. Averaging weights works because
    both halves start from the same ones.
    """

    name = "encoder"

    encoder: str
    epochs: int

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        texts, scores, outputs = np.array(data.features.text_list(), object), data.scores, None
        if isinstance(previous, FittedEncoderComponent):
            whole = previous.transformer()
        else:
            assert data.folds is not None
            halves, outputs = [], np.zeros((len(data), 1))
            for held in (data.folds % 2 == 0, data.folds % 2 == 1):
                halves.append(half := _transformer_class().pretrained(self.encoder))
                half.fine_tune(list(texts[~held]), scores[~held], self.epochs, data.seed)
                outputs[held, 0] = half.predict(list(texts[held]))
            whole = halves[0].averaged_with(halves[1])
        whole.fine_tune(list(texts), scores, 1, data.seed, gently=previous is not None)
        return self.result(FittedEncoderComponent(*whole.export()), outputs)


def _transformer_class() -> type["Transformer"]:
    try:
        from aftertaste.learners.neural.transformer import Transformer
    except ModuleNotFoundError as missing:
        raise OptionError(
            f'The encoder needs {missing.name}. From Aftertaste\'s folder: pip install ".[encoder]"'
        ) from missing
    return Transformer
