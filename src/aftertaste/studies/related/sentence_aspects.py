"""Each aspect's rating from the text, and the sentences that the default model ties to it.

The task is that of McAuley, Leskovec and Jurafsky, "Learning attitudes and attributes from
multi-aspect reviews" (ICDM 2012).
"""

from dataclasses import astuple, replace

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste._core.figures import Cell, Table
from aftertaste._core.wording import shortened
from aftertaste.data.reviews import Reviews
from aftertaste.learners.text.ridge import Ridge
from aftertaste.model.model import Model
from aftertaste.model.train import train
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import MIN_TRAINING_ROWS, Experiment
from aftertaste.studies.verdicts import DIFFERENCE_COLUMNS
from aftertaste.validation.paired import paired_difference

_MOST_REVIEWS, _EXPLAINED_REVIEWS = 5000, 100
_LONGEST_EXAMPLE = 120


def sentence_aspects(context: Context) -> Findings:
    experiment = Experiment.of(context).sample(_MOST_REVIEWS)
    schema = replace(context.features.schema, features={})
    table = experiment.table.select("rating", "text", *schema.aspects)
    model = train(Reviews(table.filter(~experiment.is_test), schema), holdout=0, seed=context.seed)
    texts = table.filter(experiment.is_test).select("text")
    answers = model.predict(texts, aspect_scores=True)
    rows: list[list[Cell]] = []
    wins = losses = 0
    for aspect in schema.aspects:
        predicted = answers.get_column(f"predicted_{aspect}", default=None)
        if predicted is not None and (errors := _errors(experiment, aspect, predicted.to_numpy())):
            gap = paired_difference(errors[2], errors[1])
            wins, losses = wins + (gap.high < 0), losses + (gap.low > 0)
            rows.append([aspect, *(float(each.mean()) for each in errors), *astuple(gap)])
    if not rows:
        raise Unsuited("Too few reviews have both text and a rating of an aspect.")
    columns = ["aspect", "MSE of the mean", "of ridge", "of the default model", *DIFFERENCE_COLUMNS]
    note = f"Each difference is the default model's MSE less ridge's. {experiment.note}"
    return Findings(
        f"From text alone, the default model predicts {wins} of {len(rows)} aspect ratings clearly "
        f"better than a ridge for each aspect, and {losses} clearly worse.",
        [Table("Aspect ratings from text", columns, rows, note), _sentences(model, texts["text"])],
    )


def _errors(experiment: Experiment, aspect: str, predicted: Floats) -> list[Floats]:
    """The squared errors of the mean, ridge and `predicted`. Empty where too few rows have it."""
    training, test = experiment.training.features, experiment.test.features
    known, tested = training.notnull(aspect), test.notnull(aspect) & ~np.isnan(predicted)
    if known.sum() < MIN_TRAINING_ROWS or not tested.any():
        return []
    target = training.numbers(aspect)[known]
    ridge = Ridge(seed=experiment.context.seed).fit(training.take(known), target).predict(test)
    guesses = target.mean(), ridge.clip(target.min(), target.max()), predicted
    return [np.square(each - test.numbers(aspect))[tested] for each in guesses]


def _sentences(model: Model, texts: pl.Series) -> Table:
    read, found = texts.head(_EXPLAINED_REVIEWS), dict[str, list[list[str]]]()
    for text in read:
        for aspect in model.explain({"text": text}).aspects:
            found.setdefault(aspect.name, []).append(aspect.sentences)
    rows: list[list[Cell]] = []
    for name, by_review in found.items():
        sentences = sorted((each for own in by_review for each in own), key=len)
        example = " ".join(sentences[len(sentences) // 2].split()) if sentences else ""
        share = 100 * sum(map(bool, by_review)) / len(read)
        rows.append([name, share, len(sentences), shortened(example, _LONGEST_EXAMPLE)])
    columns = ["aspect", "percent of reviews", "sentences", "one of median length"]
    note = f"In {len(read)} test reviews. No sentence is labelled, so none of this is scored."
    return Table("Sentences tied to each aspect", columns, rows, note)
