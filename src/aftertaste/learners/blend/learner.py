"""Training the blend."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import track
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.features.imputer import GaussianImputer
from aftertaste.learners.blend.aspect_guide import AspectPredictor
from aftertaste.learners.blend.columns import Columns, Standardizer
from aftertaste.learners.blend.components.encoder import DEFAULT_ENCODER, teach_encoder
from aftertaste.learners.blend.components.history import History, Opinion
from aftertaste.learners.blend.components.networks import (
    Lesson,
    Teacher,
    teach_bag,
    teach_ridge,
    teach_sequences,
)
from aftertaste.learners.blend.components.stated_score import StatedScore
from aftertaste.learners.blend.fitted import OPINIONATED, FittedBlend, Inputs
from aftertaste.learners.blend.samples import Piece, pieces_of, samples_for
from aftertaste.learners.blend.stacker import Stacker
from aftertaste.learners.collaborative.bpmf import BPMF
from aftertaste.learners.fallback import PredictionWithScale, Router, Trial
from aftertaste.parallel import parallel_map
from aftertaste.validation.sampling import subsample
from aftertaste.validation.splits import SMALL_FILE, Split, assign_folds, hold_out

_MIN_ROWS = 6
_SEQUENCE_ROWS = 300
_BAG_ROWS = 15_000
"""From here on the bag network holds all that ridge would add."""
_STACK_ROWS = 200_000
"""The stacks have few weights, and learn nothing from more rows than this."""


@dataclass(frozen=True, kw_only=True)
class Blend:
    seed: int = 0
    split: Split = "random"
    """By user or by item, it expects newcomers as active as everyone else."""

    def teachers(self) -> dict[str, Teacher]:
        return {"ridge": teach_ridge, "bag": teach_bag, "sequence": teach_sequences}

    def fit_router(
        self, features: Dataset, target: Floats, *, final: bool
    ) -> tuple[Router, dict[Evidence, Trial]]:
        training = _Training(self, features, target, final)
        training.run()
        return training.blend, training.trials

    def refit_router(
        self, router: Router, features: Dataset, target: Floats, learned: Mask
    ) -> Router:
        """New readers and a new history under the same stacks."""
        assert isinstance(router, FittedBlend)
        rows, scores = has_evidence(features, Evidence.TEXT), router.unit.standardise(target)
        lesson = Lesson(features.take(rows), scores[rows], self.seed)
        readers = {
            name: self.teachers()[name](lesson._replace(earlier=earlier))[0]
            for name, earlier in router.readers.items()
        }
        history = None
        if router.history:
            opinions = _opinions(router, features, _extend_opinions(router, features, learned))
            history = History.fit(features, target, opinions, BPMF(seed=self.seed), router.unit)
        return replace(router, readers=readers, history=history, text_opinions=None)


@dataclass(frozen=True, kw_only=True)
class EncoderBlend(Blend):
    """The blend, with a fine-tuned Hugging Face encoder as one more reader."""

    encoder: str = DEFAULT_ENCODER
    """A name on the Hugging Face Hub, or a folder."""
    epochs: int = 3

    def teachers(self) -> dict[str, Teacher]:
        # First, so that a missing extra or a mistyped name is reported before any other work.
        encoder = partial(teach_encoder, name=self.encoder, epochs=self.epochs)
        return {"encoder": encoder, **super().teachers()}


class _Training:
    def __init__(self, options: Blend, features: Dataset, ratings: Floats, final: bool) -> None:
        self.options, self.features, self.ratings = options, features, ratings
        self.blend = FittedBlend(Standardizer(float(ratings.mean()), float(ratings.std())))
        self.scores = self.blend.unit.standardise(ratings)
        self.final = final
        # A small file is fitted many times over to be scored, and fewer folds keep that quick.
        count = 5 if len(features) >= SMALL_FILE else 4 if final else 3
        self.folds = assign_folds(features, count, options.seed)
        # The stacks are checked on other folds than their inputs came from, each a mix of those.
        self.checks = assign_folds(features, 5, options.seed + 1)
        self.text: Columns | None = None
        guess = PredictionWithScale(np.full(len(ratings), ratings.mean()), np.ones(len(ratings)))
        self.trials = {Evidence.NONE: Trial(ratings, guess)}

    def run(self) -> None:
        usable = Evidence(sum(kind for kind in ~Evidence.NONE if self._has_enough(kind)))
        if Evidence.TEXT in usable:
            self._learn_text()
        if Evidence.ASPECTS in usable:
            self._learn_aspects()
        mixes = (usable & OPINIONATED).subsets()
        self._stack(
            mixes[1:],
            self._pieces(self.blend, subsample(np.ones(len(self.scores), bool), _STACK_ROWS)),
        )
        if Evidence.HISTORY in usable:
            self._stack([mix | Evidence.HISTORY for mix in mixes], self._learn_history())

    def _has_enough(self, kind: Evidence) -> bool:
        folds = self.folds[has_evidence(self.features, kind)]
        return len(folds) >= _MIN_ROWS and folds.min() < folds.max()

    def _learn_text(self) -> None:
        rows = has_evidence(self.features, Evidence.TEXT)
        features, seed = self.features.take(rows), self.options.seed
        lesson = Lesson(features, self.scores[rows], seed, self._text_folds(features, rows))
        unsuited = {
            "ridge": len(features) >= _BAG_ROWS,
            "bag": len(features) < _BAG_ROWS,
            "sequence": len(features) < _SEQUENCE_ROWS,
        }
        readers, outputs = {}, {}
        for name, teach in self.options.teachers().items():
            if not unsuited.get(name):
                readers[name], held_out = teach(lesson)
                outputs[name] = np.zeros((len(rows), held_out.shape[1]), np.float32)
                outputs[name][rows] = held_out
        stated = StatedScore.fit(features, lesson.ratings)
        self.blend = replace(self.blend, readers=readers, stated=stated)
        self.text = self.blend.text_columns(outputs, self.features)

    def _text_folds(self, features: Dataset, rows: Mask) -> Ints:
        """With plenty of rows, a network of fewer of them is nearly as good, and far quicker."""
        if len(features) < 40_000:
            return np.unique(self.folds[rows], return_inverse=True)[1]
        return assign_folds(features, 3 if len(features) < 500_000 else 2, self.options.seed)

    def _learn_aspects(self) -> None:
        names = list(filter(self.features.any_present, self.features.schema.aspects))
        space, guide = GaussianImputer.of(names, self.features.matrix(names)), None
        if self.final and self.text is not None:
            guide = AspectPredictor.fit(
                self.features, self.text, space, self.checks, self.options.seed
            )
        self.blend = replace(self.blend, aspects=space, aspect_guide=guide)

    def _learn_history(self) -> list[Piece]:
        """Fit the history of all rows, and return each fold as a history of the others sees it."""
        inputs = Inputs(self.blend, self.features, self.text)
        of_text = None if self.text is None else inputs.opinion(Evidence.TEXT).rating
        opinions = _opinions(self.blend, self.features, of_text)
        seed, folds = self.options.seed, self._history_folds()
        quick = BPMF(seed=seed, sweeps=30 if len(self.features) >= SMALL_FILE else 12)

        def without(held: Mask) -> FittedBlend:
            own = {kind: opinion.take(~held) for kind, opinion in opinions.items()}
            factors = BPMF(seed=seed) if self.final and not held.any() else quick
            history = History.fit(
                self.features.take(~held), self.ratings[~held], own, factors, self.blend.unit
            )
            return replace(self.blend, history=history)

        fits = parallel_map(without, [np.zeros(len(self.features), bool), *folds])
        whole, *blends = track(fits, "Learning from history", len(folds) + 1)
        text = opinions.get(Evidence.TEXT)
        self.blend = replace(whole, text_opinions=text and text.rating)
        rows = [subsample(held, _STACK_ROWS / len(folds), seed) for held in folds]
        return [piece for pair in zip(blends, rows, strict=True) for piece in self._pieces(*pair)]

    def _history_folds(self) -> list[Mask]:
        """Enough random folds for a stack, and the latest rows.

        Most real predictions are about the future, where users and items drift and the newcomers
        differ from those of a random fold. Only a fold of the latest rows can teach that.
        """
        count = min(int(self.folds.max()) + 1, -(-_STACK_ROWS * 5 // len(self.features)))
        folds = [self.folds == fold for fold in range(count)]
        if len(self.features) >= SMALL_FILE:
            with suppress(InputError):  # There are no times, or nearly all are the same.
                folds.append(hold_out(self.features, 0.15, self.options.seed, "time"))
        return folds

    def _pieces(self, blend: FittedBlend, rows: Mask) -> list[Piece]:
        return pieces_of(
            blend, self.features, self.text, rows, self.options.split, self.options.seed
        )

    def _stack(self, kinds: list[Evidence], pieces: list[Piece]) -> None:
        stacks, restore = dict(self.blend.stacks), self.blend.unit.restore
        if kinds:
            # Each piece computes its columns once, and the widest mix needs them all.
            list(parallel_map(lambda piece: piece.inputs.columns(kinds[-1]), pieces))
        for kind in track(kinds, "Blending", len(kinds)):
            samples = samples_for(kind, pieces, self.scores, self.checks)
            if np.count_nonzero(samples.natural) >= _MIN_ROWS:
                stacks[kind.label], (truth, answer) = Stacker.fit(samples, self.options.seed)
                self.trials[kind] = Trial(
                    restore(truth), answer._replace(prediction=restore(answer.prediction))
                )
        self.blend = replace(self.blend, stacks=stacks)


def _opinions(
    blend: FittedBlend, features: Dataset, of_text: Floats | None
) -> dict[Evidence, Opinion]:
    """What text and aspects say of each training row. That of text must be out of fold."""
    opinions = {}
    if of_text is not None:
        opinions[Evidence.TEXT] = Opinion(of_text, [of_text])
    if blend.aspects:
        opinions[Evidence.ASPECTS] = Inputs(blend, features).opinion(Evidence.ASPECTS)
    return {
        kind: opinion._replace(
            rating=np.where(has_evidence(features, kind), opinion.rating, np.nan)
        )
        for kind, opinion in opinions.items()
    }


def _extend_opinions(blend: FittedBlend, features: Dataset, learned: Mask) -> Floats | None:
    """The blend never saw the rows that were held out from it, so its opinion of them is fair."""
    if blend.text_opinions is None:
        return None
    opinions = np.empty(len(features))
    opinions[learned] = blend.text_opinions
    opinions[~learned] = Inputs(blend, features.take(~learned)).opinion(Evidence.TEXT).rating
    return opinions
