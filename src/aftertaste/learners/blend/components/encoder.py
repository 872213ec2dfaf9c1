"""A pretrained encoder as a reader. PyTorch is imported only when one is trained or run."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.learners.blend.components.networks import Lesson, Reader

if TYPE_CHECKING:
    from aftertaste.learners.neural.transformer import Transformer

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True, eq=False)
class EncoderReader(Reader, tag="encoder_reader"):
    """Holds all of the encoder, so that a saved model needs no download."""

    config: str
    tokenizer: str
    weights: dict[str, Floats]

    @classmethod
    def of(cls, transformer: "Transformer") -> "EncoderReader":
        return cls(*transformer.export())

    def transformer(self) -> "Transformer":
        restored: Transformer = _transformer_class().restore(
            self.config, self.tokenizer, self.weights
        )
        return restored

    @cached_property
    def _ready(self) -> "Transformer":
        return self.transformer()

    def outputs(self, features: Dataset) -> Floats:
        return self._ready.predict(features.text_list())[:, None]

    def attribute(self, row: Dataset, mix: Floats) -> Floats:
        starts, amounts = self._ready.attribute(row.text_list()[0])
        spans = row.corpus.joined().spans
        assert spans is not None
        tokens = (np.searchsorted(spans[:, 0], starts, side="right") - 1).clip(min=0)
        return np.asarray(np.bincount(tokens, amounts, len(spans)) * mix[0])


def teach_encoder(lesson: Lesson, *, name: str, epochs: int) -> tuple[Reader, Floats]:
    """Fine-tune on each half of the rows, average the two, and go over all rows once more.

    That gives out-of-fold outputs for about the cost of one fit. Averaging weights works because
    both halves start from the same ones.
    """
    if epochs < 1:
        raise OptionError(f"epochs must be 1 or more, not {epochs}.")
    texts, outputs = (
        np.array(lesson.features.text_list(), object),
        np.zeros((len(lesson.ratings), 1)),
    )
    if lesson.folds is None:
        assert isinstance(lesson.earlier, EncoderReader)
        whole = lesson.earlier.transformer()
    else:
        halves = []
        for held in (lesson.folds % 2 == 0, lesson.folds % 2 == 1):
            halves.append(half := _transformer_class().pretrained(name))
            half.fine_tune(list(texts[~held]), lesson.ratings[~held], epochs, lesson.seed)
            outputs[held, 0] = half.predict(list(texts[held]))
        whole = halves[0].averaged_with(halves[1])
    whole.fine_tune(list(texts), lesson.ratings, 1, lesson.seed, gently=lesson.folds is None)
    return EncoderReader.of(whole), outputs


def _transformer_class() -> Any:
    try:
        from aftertaste.learners.neural.transformer import Transformer
    except ModuleNotFoundError as missing:
        raise OptionError(
            f'The encoder needs {missing.name}. From Aftertaste\'s folder: pip install ".[encoder]"'
        ) from missing
    return Transformer
