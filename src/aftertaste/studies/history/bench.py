"""Fitting on the shared training rows, and scoring on the shared test rows."""

from dataclasses import dataclass

from aftertaste._core.arrays import Floats
from aftertaste._core.figures import Cell
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.base import Learner
from aftertaste.model.training_data import TrainingData
from aftertaste.studies.context import Context, Unsuited, tuned_options
from aftertaste.validation.metrics import mean_squared_error

ERROR_COLUMNS = ["MSE", "MSE on the paper's scale"]
SCALE_NOTE = "The paper divides each rating by the top of its scale, so that 14/20 is 0.7."
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Bench:
    training: TrainingData
    test: TrainingData
    top: float
    """The highest rating, by which the paper divides."""

    @classmethod
    def of(cls, context: Context, evidence: Evidence) -> "Bench":
        rows = has_evidence(context.features, evidence)
        training, test = rows & ~context.held, rows & context.held
        if training.sum() < _FEWEST_ROWS or not test.any():
            raise Unsuited(f"Too few reviews have {evidence.label} to fit and test a model.")
        assert context.features.schema.scale is not None
        top = context.features.schema.scale.high or 1
        return cls(context.examples.take(training), context.examples.take(test), top)

    def mse(self, predictions: Floats) -> float:
        scale = self.test.features.schema.scale
        assert scale is not None
        return mean_squared_error(self.test.ratings, predictions.clip(scale.low, scale.high))

    def trial(self, learner: Learner) -> tuple[float, str]:
        """The test MSE, and the options that tuning chose."""
        fit = learner.fit(self.training.features, self.training.ratings)
        return self.mse(fit.predict(self.test.features)), tuned_options(fit)

    def on_both_scales(self, mse: float) -> list[Cell]:
        # Errors on the paper's scale differ in the fifth decimal, which a table would round away.
        return [f"{mse:.4f}", f"{mse / self.top**2:.5f}"]
