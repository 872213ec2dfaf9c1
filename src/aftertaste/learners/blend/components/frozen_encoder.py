"""A Hugging Face encoder, left as it is, whose vector for each text goes to ridge.

It also needs no rating to tell praise from blame: the way from some blaming sentences to their
praising twins is the direction that ridge starts from.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste.features.dataset import Dataset
from aftertaste.learners.blend.components.encoder import onto_tokens, transformer_class
from aftertaste.learners.blend.components.text_prior import TextPrior, for_all_folds
from aftertaste.learners.neural.encoder_usage import EncoderUsage
from aftertaste.text.tokens import Corpus

if TYPE_CHECKING:
    from aftertaste.learners.neural.transformer import Transformer

_PRAISE_AND_BLAME = {
    "Excellent. I love it and highly recommend it.": "Terrible. I hate it and cannot recommend it.",
    "One of the best I have ever had.": "One of the worst I have ever had.",
    "Outstanding quality, far better than I expected.": "Poor quality, far worse than I expected.",
    "Wonderful from start to finish. Five stars.": "Disappointing from start to finish. One star.",
    "A real pleasure. I will be back for more.": "A waste of money. Never again.",
    "Beautifully made, rich and memorable.": "Badly made, dull and forgettable.",
    "Amazing, just about perfect.": "It is okay, but nothing special.",
    "Really impressive, with nothing to complain about.": "Mediocre at best, with a lot of flaws.",
    "Very good overall, and well worth it.": "Not very good overall, and not worth it.",
    "Superb, a new favorite.": "Average, and a bit of a letdown.",
}
_VECTOR_SCALE, _VERDICT_SCALE = 1.3, 1.4
_VERDICT_SLOPE = 4.0
"""In standard deviations of the rating, for the whole way from blame to praise."""


@dataclass(frozen=True, eq=False)
class FrozenEncoder(TextPrior, tag="frozen_encoder"):
    """Holds all of the encoder, so that a saved model needs no download.

    Its columns are the text's vector, and last its place between blame and praise.
    """

    config: str
    tokenizer: str
    weights: dict[str, Floats]
    usage: EncoderUsage
    centre: Floats
    scale: float
    """Encoders differ in how widely they spread texts. This evens that out."""
    direction: Floats

    def __post_init__(self) -> None:
        self.require(self.centre.shape == self.direction.shape, "vectors of one length")

    @classmethod
    def load(cls, name: str, prefix: str | None) -> "FrozenEncoder":
        transformer = transformer_class().pretrained(name, prefix)
        anchors = transformer.embed([*_PRAISE_AND_BLAME, *_PRAISE_AND_BLAME.values()])
        praise, blame = (half.mean(axis=0) for half in np.split(anchors, 2))
        scale = _VECTOR_SCALE / float(np.sqrt(anchors.var(axis=0).sum()) + 1e-9)
        direction = _VERDICT_SCALE * (praise - blame) / (np.sum((praise - blame) ** 2) + 1e-9)
        frozen = cls(*transformer.export(), (praise + blame) / 2, scale, direction)
        vars(frozen)["_ready"] = transformer
        return frozen

    @cached_property
    def _ready(self) -> "Transformer":
        return transformer_class().restore(self.config, self.tokenizer, self.weights, self.usage)

    @property
    def is_multilingual(self) -> bool:
        return self.usage.multilingual

    @property
    def expected_weights(self) -> Floats:
        return np.append(np.zeros(len(self.centre)), _VERDICT_SLOPE / _VERDICT_SCALE)

    def transform(self, features: Dataset) -> Floats:
        columns = for_all_folds(features, self._encode)
        return columns if features.text_rows is None else columns[features.text_rows]

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        readout = weights[:-1] * self.scale + weights[-1] * self.direction
        shares = onto_tokens(row, *self._ready.attribute(row.text_list()[0], readout))
        # Blank words are no neutral text to an encoder. What that leaves over is shared out.
        sizes = np.abs(shares) + 1e-9
        return np.asarray(
            shares + (self.predict(row, weights) - shares.sum()) * sizes / sizes.sum()
        )

    def _encode(self, _: Corpus, texts: pl.Series) -> Floats:
        """Each distinct text is encoded once. An empty one gets zeros."""
        places = {"": 0}
        rows = [places.setdefault(text, len(places)) for text in texts.fill_null("")]
        centred = np.zeros((len(places), len(self.centre)), np.float32)
        if len(places) > 1:
            centred[1:] = self._ready.embed(list(places)[1:]) - self.centre
        return np.column_stack([centred * self.scale, centred @ self.direction])[rows]
