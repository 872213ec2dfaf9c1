"""Why a model predicts what it does for one row."""

from dataclasses import dataclass, field

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import Derived, by_label
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.text.characters import is_punctuation

_PHRASES = 10
_PHRASE_WORDS = 4


@dataclass(frozen=True)
class Span:
    """`text` is the explanation's `text[start:end]`."""

    text: str
    start: int
    end: int
    contribution: float


@dataclass(frozen=True)
class AspectScore:
    name: str
    prediction: float
    low: float
    high: float
    """The ends of this aspect's own scale."""
    sentences: list[str]
    """The sentences that speak of it."""


@dataclass(frozen=True)
class Explanation:
    """`prediction` is `base`, plus the contributions of all `words`, plus all `parts`."""

    prediction: float
    low: float
    high: float
    evidence: str
    base: float
    """What the model predicts before it has seen anything of this row."""
    text: str
    """The text that was read: the one given, less any HTML."""
    words: list[Span]
    phrases: list[Span]
    """The strongest runs of words that pull the same way. These regroup `words`."""
    parts: dict[str, float]
    """"user" (their habit), "item" (its standing), "match" (their taste for it), facts, aspects,
    and "scale" where the prediction was cut to fit the scale."""
    aspects: list[AspectScore] = field(default_factory=list)
    """Predicted from the text alone."""


def explain_row(predictor: CalibratedModel, row: Dataset, text: str, level: float) -> Explanation:
    result = predictor.predict(row, level)
    prediction, low, high = (values[0] for values in result[:3])
    attribution = predictor.explain(row)
    if attribution is None:
        raise OptionError("This kind of model cannot explain itself. Train the default, or ridge.")
    parts = {key: value for key, value in attribution.parts.items() if value}
    if prediction in (predictor.scale.low, predictor.scale.high):
        parts[Derived("scale")] = float(prediction - attribution.total)
    words, phrases = _spans(row, text, attribution.tokens) if len(attribution.tokens) else ([], [])
    answer = float(prediction), float(low), float(high)
    aspects = _aspect_scores(predictor, row, text) if words and result.text_weight[0] else []
    return Explanation(
        *answer, result.label(0), attribution.base, text, words, phrases, by_label(parts), aspects
    )


def _token_spans(row: Dataset) -> Ints:
    spans = row.corpus.joined().spans
    assert spans is not None
    return spans


def _aspect_scores(predictor: CalibratedModel, row: Dataset, text: str) -> list[AspectScore]:
    spans, sentences, scores = _token_spans(row), predictor.router.aspect_sentences(row), []
    for name, predicted in predictor.aspects_from_text(row).items():
        scale = row.schema.aspects[name]
        quoted = [
            text[spans[first, 0] : spans[stop - 1, 1]].strip() for first, stop in sentences[name]
        ]
        scores.append(AspectScore(name, float(predicted[0]), scale.low, scale.high, quoted))
    return scores


def _spans(row: Dataset, text: str, contributions: Floats) -> tuple[list[Span], list[Span]]:
    located = zip(_token_spans(row).tolist(), contributions.tolist(), strict=True)
    words = [
        Span(text[start:end], start, end, contribution) for (start, end), contribution in located
    ]
    # A faint word is left out of phrases, unless strong ones on both sides of it agree.
    signs = np.sign(contributions) * (np.abs(contributions) >= np.abs(contributions).mean() / 2)
    bridged = (signs[1:-1] == 0) & (signs[:-2] == signs[2:])
    signs[1:-1] = np.where(bridged, signs[:-2], signs[1:-1])
    signs[np.array(list(map(is_punctuation, row.corpus.words)))[row.corpus.joined().ids]] = 0
    phrases = []
    for run in np.split(np.arange(len(words)), np.flatnonzero(np.diff(signs)) + 1):
        for piece in np.array_split(run, -(-len(run) // _PHRASE_WORDS)) if signs[run[0]] else ():
            start, end = words[piece[0]].start, words[piece[-1]].end
            phrases.append(Span(text[start:end], start, end, float(contributions[piece].sum())))
    return words, sorted(phrases, key=lambda phrase: -abs(phrase.contribution))[:_PHRASES]
