"""The blend as a learner: its options and its list of components."""

from dataclasses import dataclass
from functools import cached_property

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.options import require_positive
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.learners.base import CrossFit, CrossValidation, Fitted, Learner
from aftertaste.learners.blend.components.aspects import AspectComponent
from aftertaste.learners.blend.components.bag import BagComponent
from aftertaste.learners.blend.components.base import Component
from aftertaste.learners.blend.components.correction import CorrectionComponent
from aftertaste.learners.blend.components.encoder import DEFAULT_ENCODER, EncoderComponent
from aftertaste.learners.blend.components.feature_interactions import FeatureInteractionComponent
from aftertaste.learners.blend.components.frozen_encoder import FrozenEncoder
from aftertaste.learners.blend.components.history import HistoryComponent
from aftertaste.learners.blend.components.length import LengthComponent
from aftertaste.learners.blend.components.ridge import RidgeComponent
from aftertaste.learners.blend.components.rnn import RNNComponent
from aftertaste.learners.blend.components.stated_score import StatedScoreComponent
from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.blend.refit import refit_components
from aftertaste.learners.blend.trainer import BlendCrossFit, BlendTrainer


@dataclass(frozen=True, kw_only=True)
class Blend(Learner):
    """The default learner. It has no options but the seed."""

    evidence = ~Evidence.NONE
    can_use_cluster = True

    @property
    def can_stream(self) -> bool:
        return not any(component.needs_raw_text for component in self.components())

    def least_memory(self, features: Dataset) -> float | None:
        """Fitted to measured peaks: the libraries, the vocabularies, and then the factor models."""
        if not self.can_stream:
            return None
        tokens = int(features.corpus.lengths.sum()) if features.texts else 0
        ids = sum(len(features.labels(side).names) for side in ("user", "item"))
        return 330e6 + min(28 * tokens, 330e6) + (210 if ids else 80) * len(features) + 400 * ids

    def components(self) -> list[Component]:
        """In the order of fitting. One may read the columns of those before it."""
        return [
            RidgeComponent(),
            BagComponent(),
            RNNComponent(),
            LengthComponent(),
            StatedScoreComponent(),
            AspectComponent(),
            HistoryComponent(),
            FeatureInteractionComponent(),
            CorrectionComponent(Evidence.TEXT),
            CorrectionComponent(Evidence.ASPECTS),
        ]

    def fit(self, features: Dataset, target: Floats) -> FittedBlend:
        return self.cross_fit(features, target, CrossValidation()).fitted

    def cross_fit(self, features: Dataset, target: Floats, cv: CrossValidation) -> BlendCrossFit:
        return BlendTrainer(self.components(), features, target, cv, self.seed).run()

    def refit(
        self, previous: CrossFit[Fitted], features: Dataset, target: Floats, seen: Mask
    ) -> FittedBlend:
        """New components under the same stackers."""
        assert isinstance(previous, BlendCrossFit)
        blend = refit_components(self.components(), previous, features, target, seen, self.seed)
        needed = {key for stacker in blend.stackers.values() for key in stacker.keys}
        # More rows nearly always give a superset of the columns, but nothing promises it.
        if needed.issubset(blend.inputs(Dataset(1, features.schema)).columns(self.evidence).keys):
            return blend
        return self.fit(features, target)


@dataclass(frozen=True, kw_only=True)
class _WithEncoder(Blend):
    encoder: str = DEFAULT_ENCODER
    """A name on the Hugging Face Hub, or a folder."""
    prefix: str | None = None
    """Goes in front of every text. By default, what the encoder is known to need."""

    @property
    def can_stream(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class PretrainedBlend(_WithEncoder):
    """The blend, whose ridge also reads the vectors of a frozen Hugging Face encoder."""

    @cached_property
    def _frozen(self) -> FrozenEncoder:
        """One for all the fits of an evaluation, which therefore encode each text once."""
        return FrozenEncoder.load(self.encoder, self.prefix)

    def components(self) -> list[Component]:
        ridge = RidgeComponent(self._frozen)
        return [ridge if each.name == ridge.name else each for each in super().components()]


@dataclass(frozen=True, kw_only=True)
class EncoderBlend(_WithEncoder):
    """The blend, with a fine-tuned Hugging Face encoder as one more component."""

    epochs: int = 3
    """Passes over each half of the rows."""

    def __post_init__(self) -> None:
        require_positive(self, "epochs")

    def components(self) -> list[Component]:
        # First, so that a missing extra or a mistyped name is reported before any other work.
        return [EncoderComponent(self.encoder, self.prefix, self.epochs), *super().components()]
