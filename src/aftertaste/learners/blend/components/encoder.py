"""A fine-tuned Hugging Face encoder. PyTorch is imported only when one is trained or run."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.learners.blend.components.base import ComponentFit, FittedComponent, TrainingSet
from aftertaste.learners.blend.components.text_model import FittedTextModel, TextModel
from aftertaste.learners.neural.encoder_usage import EncoderUsage

if TYPE_CHECKING:
    from aftertaste.learners.neural.transformer import Transformer

DEFAULT_ENCODER = "intfloat/e5-small-v2"


@dataclass(frozen=True, eq=False)
class FittedEncoderComponent(FittedTextModel, tag="encoder_component"):
    """Holds all of the encoder, so that a saved model needs no download."""

    config: str
    tokenizer: str
    weights: dict[str, Floats]
    usage: EncoderUsage = field(default_factory=EncoderUsage)

    @property
    def is_pretrained(self) -> bool:
        return self.usage.multilingual

    @property
    def reads_english(self) -> bool:
        return True

    def transformer(self) -> "Transformer":
        return transformer_class().restore(self.config, self.tokenizer, self.weights, self.usage)

    @cached_property
    def _ready(self) -> "Transformer":
        return self.transformer()

    def outputs(self, features: Dataset) -> Floats:
        return self._ready.predict(features.text_list())[:, None]

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        return np.asarray(onto_tokens(row, *self._ready.attribute(row.text_list()[0])) * weights[0])


@dataclass(frozen=True)
class EncoderComponent(TextModel):
    """Fine-tunes on each half of the rows, averages the two, and goes over all rows once more.

    That gives out-of-fold outputs for about the cost of one fit. Averaging weights works because
    both halves start from the same ones.
    """

    name = "encoder"
    needs_raw_text = True

    encoder: str
    prefix: str | None
    epochs: int

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        texts, scores, outputs = np.array(data.features.text_list(), object), data.scores, None
        if isinstance(previous, FittedEncoderComponent):
            whole = previous.transformer()
        else:
            assert data.folds is not None
            halves, outputs = [], np.zeros((len(data), 1))
            for held in (data.folds % 2 == 0, data.folds % 2 == 1):
                halves.append(half := transformer_class().pretrained(self.encoder, self.prefix))
                half.fine_tune(list(texts[~held]), scores[~held], self.epochs, data.seed)
                outputs[held, 0] = half.predict(list(texts[held]))
            whole = halves[0].averaged_with(halves[1])
        whole.fine_tune(list(texts), scores, 1, data.seed, gently=previous is not None)
        return self.result(FittedEncoderComponent(*whole.export()), outputs)


def onto_tokens(row: Dataset, characters: Ints, contributions: Floats) -> Floats:
    """Add the contributions of word pieces to the row's own tokens that hold these characters."""
    spans = row.corpus.joined().spans
    assert spans is not None
    tokens = (np.searchsorted(spans[:, 0], characters, side="right") - 1).clip(min=0)
    return np.asarray(np.bincount(tokens, contributions, len(spans)), float)


def transformer_class() -> type["Transformer"]:
    try:
        from aftertaste.learners.neural.transformer import Transformer
    except ModuleNotFoundError as missing:
        raise OptionError(
            f'The encoder needs {missing.name}. From Aftertaste\'s folder: pip install ".[encoder]"'
        ) from missing
    return Transformer
