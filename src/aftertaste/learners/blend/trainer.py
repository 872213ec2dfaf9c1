"""Fitting the blend's components, and its stackers on their out-of-fold columns."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.progress import track
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.features.known_ids import KnownIds
from aftertaste.learners.base import CrossFit, CrossValidation, OutOfFold
from aftertaste.learners.blend.aspect_predictor import AspectPredictor
from aftertaste.learners.blend.columns import Columns, Standardizer
from aftertaste.learners.blend.components.base import (
    CONTENT,
    Component,
    TrainingSet,
)
from aftertaste.learners.blend.content_fits import fit_content
from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.blend.history_fits import (
    FIT_BYTES_A_ROW,
    base_prediction,
    fit_history,
    with_base_predictions,
)
from aftertaste.learners.blend.samples import OutOfFoldBlock, out_of_fold_blocks, samples_for
from aftertaste.learners.blend.stacker import Stacker
from aftertaste.parallel import thread_count
from aftertaste.parallel.background import both
from aftertaste.parallel.memory import map_within_budget, return_freed_memory
from aftertaste.validation.sampling import subsample
from aftertaste.validation.splits import SMALL_FILE, assign_folds, hold_out

_MIN_ROWS = 6
_STACKER_ROWS = 200_000
"""The stackers have few weights, and learn nothing from more rows than this."""
_HISTORY_ROWS = 30_000
"""Each fold of history is a whole fit, so there are only as many as hold this many rows."""
_FEWER_FOLDS = {40_000: 3, 500_000: 2}
"""With this many rows, a network of fewer of them is nearly as good, and far quicker."""


@dataclass(frozen=True, eq=False)
class BlendCrossFit(CrossFit[FittedBlend]):
    text_predictions: Floats | None = None
    """What the text alone said of each training row, out of fold, for a refit to build on."""


class BlendTrainer:
    """Content (text and aspects) is fitted and stacked first, since history corrects it."""

    def __init__(
        self,
        components: list[Component],
        features: Dataset,
        ratings: Floats,
        cv: CrossValidation,
        seed: int,
    ) -> None:
        standardizer = Standardizer(float(ratings.mean()), float(ratings.std()))
        self.components, self.cv, self.blend = components, cv, FittedBlend(standardizer)
        self.data = TrainingSet(features, ratings, standardizer, seed, len(ratings), final=cv.final)
        # A small file is fitted many times over to be scored, and fewer folds keep that quick.
        count = 5 if len(features) >= SMALL_FILE else 4 if cv.final else 3
        self.folds = assign_folds(features, count, seed) if cv.folds is None else cv.folds
        # The stackers are checked on other folds than their inputs came from, each a mix of those.
        self.stacker_folds = assign_folds(features, 5, seed + 1)
        self.given: dict[str, Columns] = {}
        self.sample = subsample(np.ones(len(ratings), bool), _STACKER_ROWS)
        mean = np.where(self.sample, ratings.mean(), np.nan)
        self.out_of_fold = {Evidence.NONE: OutOfFold.of(mean)}

    def run(self) -> BlendCrossFit:
        usable = Evidence(sum(kind for kind in ~Evidence.NONE if self._has_enough(kind)))
        for mix in (usable & CONTENT).subsets()[1:]:
            self._fit_content(mix)
        if len(self.data) > _STACKER_ROWS:
            return_freed_memory()  # That of the text's matrices, which history cannot reuse.
        content, wanted = self.blend, self.cv.final and CONTENT in usable
        of_text, of_aspects = both(
            lambda: self._stack(usable),
            lambda: self._aspect_predictor(content) if wanted else None,
            len(self.data),
        )
        blend = replace(self.blend, aspect_predictor=of_aspects)
        return BlendCrossFit(blend, self.out_of_fold, {}, of_text)

    def _stack(self, usable: Evidence) -> Floats | None:
        """Fit the stackers and history. Return the text's predictions, if history built on them."""
        features, mixes, of_text = self.data.features, (usable & CONTENT).subsets(), None
        if content := mixes[1:]:
            no_ids = KnownIds.of(Dataset(1, features.schema))
            self._fit_stackers(content, self._blocks(content, self.blend, no_ids, self.sample))
        if Evidence.HISTORY in usable:
            if Evidence.TEXT in usable:
                of_text = base_prediction(self.blend, Evidence.TEXT, features, self.given).rating
            mixes = [mix | Evidence.HISTORY for mix in mixes]
            self._fit_stackers(mixes, self._fit_history(mixes, of_text))
        return of_text

    def _has_enough(self, kind: Evidence) -> bool:
        folds = self.folds[has_evidence(self.data.features, kind)]
        return len(folds) >= _MIN_ROWS and folds.min() < folds.max()

    def _fit_content(self, mix: Evidence) -> None:
        if not (components := [each for each in self.components if each.evidence == mix]):
            return
        rows = has_evidence(self.data.features, mix)
        data = self.data.take(rows)
        data = replace(data, folds=self._content_folds(data.features, rows, mix))
        suited = [each for each in components if each.suits(data)]
        for component, (fitted, columns) in fit_content(suited, data, {}):
            if fitted is None:
                continue
            self.blend = self.blend.with_components({component.name: fitted})
            if columns is not None:
                self.given[component.name] = columns.scattered(rows)
            elif mix == Evidence.TEXT:  # Text is never hidden, so its columns serve every block.
                inputs = self.blend.inputs(self.data.features, self.given)
                self.given[component.name] = inputs.of(component.name).paged()
            del columns

    def _content_folds(self, features: Dataset, rows: Mask, mix: Evidence) -> Ints:
        counts = [count for size, count in _FEWER_FOLDS.items() if len(features) >= size]
        if counts and Evidence.TEXT in mix:
            return assign_folds(features, min(counts), self.data.seed)
        return np.unique(self.folds[rows], return_inverse=True)[1]

    def _aspect_predictor(self, blend: FittedBlend) -> AspectPredictor | None:
        features, folds = self.data.features, self.stacker_folds
        text = blend.inputs(features, self.given).columns(Evidence.TEXT)
        return AspectPredictor.fit(features, text, folds, self.data.seed)

    def _fit_history(self, mixes: list[Evidence], of_text: Floats | None) -> list[OutOfFoldBlock]:
        """Fit the history of all rows, and return each fold as a history of the others sees it."""
        data, folds = with_base_predictions(self.data, self.blend, of_text), self._history_folds()
        components = [each for each in self.components if Evidence.HISTORY in each.evidence]

        def fit(rows: TrainingSet) -> FittedBlend:
            suited = [each for each in components if each.suits(rows)]
            return self.blend.with_components(fit_history(suited, rows))

        def job(held: Mask | None) -> FittedBlend | list[OutOfFoldBlock]:
            if held is None:
                return fit(data)
            rest, rows = data.take(~held), subsample(held, _STACKER_ROWS / len(folds), data.seed)
            return self._blocks(mixes, fit(rest), KnownIds.of(rest.features), rows)

        # The whole goes last, since it alone is kept.
        each, held_out = FIT_BYTES_A_ROW * len(data), [*folds, None]
        # Where it would be left to one thread, it goes alone, and its components share them all.
        alone = len(folds) % thread_count() == 0
        together, last = (held_out[:-1], [None]) if alone else (held_out, [])
        jobs = chain(map_within_budget(job, together, each), map(job, last))
        *by_fold, whole = track(jobs, "Learning from history", len(folds) + 1)
        self.blend = cast(FittedBlend, whole)
        return [block for blocks in by_fold for block in cast(list[OutOfFoldBlock], blocks)]

    def _history_folds(self) -> list[Mask]:
        """Enough random folds for a stacker, and the latest rows.

        Most real predictions are about the future, where users and items drift and the newcomers
        differ from those of a random fold. Only a fold of the latest rows can teach that.
        """
        enough = max(-(-_HISTORY_ROWS * 5 // len(self.data)), 3 if len(self.data) < 200_000 else 1)
        count = min(int(self.folds.max()) + 1, enough)
        folds = [self.folds == fold for fold in range(count)]
        if len(self.data) >= SMALL_FILE:
            with suppress(InputError):  # There are no times, or nearly all are the same.
                folds.append(hold_out(self.data.features, 0.15, self.data.seed, "time"))
        return folds

    def _blocks(
        self, mixes: list[Evidence], blend: FittedBlend, known: KnownIds, rows: Mask
    ) -> list[OutOfFoldBlock]:
        features, split, seed = self.data.features, self.cv.split, self.data.seed
        return out_of_fold_blocks(blend, mixes, known, features, self.given, rows, split, seed)

    def _fit_stackers(self, mixes: list[Evidence], blocks: list[OutOfFoldBlock]) -> None:
        final = self.blend.inputs(Dataset(1, self.data.features.schema))
        stackers, scores = dict(self.blend.stackers), self.data.scores
        for mix in track(mixes, "Blending", len(mixes)):
            samples, origins = samples_for(mix, blocks, final, scores, self.stacker_folds)
            if np.count_nonzero(origins.typical) >= _MIN_ROWS:
                stackers[mix.label], kept, (fit, scale) = Stacker.fit(samples, self.data.seed)
                rows, situations, typical = origins
                predictions = self.blend.standardizer.restore(fit)
                self.out_of_fold[mix] = OutOfFold(
                    rows[kept], predictions, scale, situations[kept], typical[kept]
                )
        self.blend = replace(self.blend, stackers=stackers)
