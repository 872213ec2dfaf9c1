"""The default model: stacked generalisation (Wolpert, 1992) of every component that suits the file.

    rating = Σ_k w_k·z_k + g·MLP(z, context)

The z_k are the components' estimates. The stacker learns w, g and the MLP from estimates that were
made out of fold, and there is one stacker for each mix of evidence.
"""

from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.blend.learner import Blend, EncoderBlend, PretrainedBlend

__all__ = ["Blend", "EncoderBlend", "FittedBlend", "PretrainedBlend"]
