"""Why a model predicts what it does for one row."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import Derived, by_label
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.text.characters import SENTENCE_ENDS
from aftertaste.text.clauses import AND, MARK, clause_roles, split_clauses
from aftertaste.text.sentiment import NEGATOR, negated_tokens, negation_roles
from aftertaste.text.tokens import Corpus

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
    """The clauses that speak of it. Neighbours within a sentence are joined."""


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
    """The strongest runs of words that pull the same way within a clause. These regroup `words`.

    A negator and the words that it denies are one phrase, whose contribution they share evenly."""
    parts: dict[str, float]
    """"user" (their habit), "item" (its standing), "match" (their taste for it), facts, aspects,
    and "scale" where the prediction was cut to fit the scale."""
    aspects: list[AspectScore] = field(default_factory=list)
    """Predicted from the text alone."""


def explain_row(predictor: CalibratedModel, row: Dataset, text: str, level: float) -> Explanation:
    row.schema.require_ratings("explain")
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
    spans, clauses, scores = _token_spans(row), predictor.router.aspect_clauses(row), []
    # A quote keeps the mark that ends its sentence.
    ends = np.array([word in SENTENCE_ENDS for word in row.corpus.words])[row.corpus.joined().ids]
    lasts = np.arange(len(ends)) + np.append(ends[1:], False)
    for name, predicted in predictor.aspects_from_text(row).items():
        scale = row.schema.aspects[name]
        quoted = [
            text[spans[first, 0] : spans[lasts[stop - 1], 1]].strip()
            for first, stop in clauses[name]
        ]
        scores.append(AspectScore(name, float(predicted[0]), scale.low, scale.high, quoted))
    return scores


def _spans(row: Dataset, text: str, contributions: Floats) -> tuple[list[Span], list[Span]]:
    spans, tokens, roles = _token_spans(row), row.corpus.joined(), clause_roles(row.corpus.words)
    opens = np.zeros(len(spans), bool)
    opens[split_clauses(tokens, roles).starts] = True
    negations, in_negation = _negations(row.corpus, opens)
    contributions = contributions.copy()
    for negation in negations:
        # The models may credit "fresh" and charge "not", but only their sum means anything.
        own = contributions[negation.start : negation.stop]
        own[:] = own.mean()
    (starts, ends), amounts = spans.T.tolist(), contributions.tolist()

    def span(first: int, stop: int) -> Span:
        start, end = starts[first], ends[stop - 1]
        return Span(text[start:end], start, end, sum(amounts[first:stop]))

    runs = _runs(contributions, roles[tokens.ids], opens, in_negation)
    phrases = [span(piece.start, piece.stop) for piece in negations + runs]
    phrases.sort(key=lambda phrase: -abs(phrase.contribution))
    words = [span(at, at + 1) for at in range(len(spans))]
    return words, [phrase for phrase in phrases[:_PHRASES] if phrase.contribution]


def _negations(review: Corpus, opens: Mask) -> tuple[list[range], Mask]:
    """Each negator with the words that it denies in its clause, and all tokens under negation."""
    tokens, roles = review.joined(), negation_roles(review.words)
    denied = negated_tokens(tokens, roles)
    pieces = _pieces(~denied | opens)
    negations = [p for p in pieces if len(p) > 1 and roles[tokens.ids[p.start]] == NEGATOR]
    denied[[piece.start for piece in negations]] = True
    return negations, denied


def _runs(contributions: Floats, roles: Ints, opens: Mask, taken: Mask) -> list[range]:
    """Runs of tokens that pull the same way. `opens` marks the first token of each clause."""
    # A faint word or a conjunction is left out, unless strong words on both sides of it agree.
    strong = (np.abs(contributions) >= np.abs(contributions).mean() / 2) & (roles < AND) & ~taken
    signs = np.sign(contributions) * strong
    bridged = (signs[1:-1] == 0) & (signs[:-2] == signs[2:]) & ~opens[1:-1] & ~opens[2:]
    signs[1:-1] = np.where(bridged, signs[:-2], signs[1:-1])
    signs[(roles >= MARK) | taken] = 0
    runs = _pieces(np.append(True, signs[1:] != signs[:-1]) | opens)
    return [piece for run in runs if signs[run.start] for piece in _short_pieces(run)]


def _pieces(begins: Mask) -> list[range]:
    """The tokens, cut before each one that is marked."""
    cuts = (np.flatnonzero(begins[1:]) + 1).tolist()
    return [range(*ends) for ends in pairwise([0, *cuts, len(begins)])]


def _short_pieces(run: range) -> list[range]:
    """As few as hold `_PHRASE_WORDS` at most, and as even as can be, the longer first."""
    count = -(-len(run) // _PHRASE_WORDS)
    size, longer = divmod(len(run), count)
    cuts = (at * size + min(at, longer) for at in range(count + 1))
    return [run[first:stop] for first, stop in pairwise(cuts)]
