"""The default model: every learner that the file allows, stacked on out-of-fold predictions."""

from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.blend.learner import Blend, EncoderBlend

__all__ = ["Blend", "EncoderBlend", "FittedBlend"]
