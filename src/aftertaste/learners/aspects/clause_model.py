"""Which clause speaks of which aspect, and what it says of it, from the aspects' ratings alone.

After McAuley, Leskovec and Jurafsky, "Learning attitudes and attributes from multi-aspect reviews"
(2012): neutral words tell the aspect, and each aspect has sentiment words of its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.rounding import to_bits
from aftertaste._core.serialization import State
from aftertaste.learners.aspects.clause_sentiment import Attended, SentimentTrainer
from aftertaste.learners.aspects.clause_terms import ClauseTerms, ClauseVocabulary, padded
from aftertaste.learners.aspects.seed_words import (
    name_priors,
    name_words,
    rating_agreement,
    seed_priors,
    verdict_priors,
)
from aftertaste.learners.aspects.tagger import ClauseTagger
from aftertaste.parallel import parallel_map
from aftertaste.text.clauses import NEW_SENTENCE
from aftertaste.text.sentiment import word_valences
from aftertaste.text.tokens import Corpus
from aftertaste.validation.sampling import subsample

_TAGGER_TOKENS = 500_000
_HELD_OUT_ROWS = 3000
_MAX_READING = 4.0


@dataclass(frozen=True, eq=False)
class ClauseModel(State, tag="clause_model"):
    names: list[str]
    vocabulary: ClauseVocabulary
    tagger: ClauseTagger
    sentiment: Floats
    """Shape (terms, states). The last state reads the clauses of no aspect for their mean."""

    def __post_init__(self) -> None:
        words, terms, count = (
            len(self.vocabulary.words),
            self.vocabulary.term_count,
            len(self.names),
        )
        self.require(self.tagger.weights.shape == (words, count + 1), "odds for each word")
        self.require(self.sentiment.shape == (terms, count + 1), "a weight for each term")

    @classmethod
    def fit(
        cls,
        corpus: Corpus,
        names: list[str],
        scores: Floats,
        filled: Floats,
        folds: Ints,
        seed: int,
    ) -> tuple["ClauseModel", Floats]:
        """The model, and out-of-fold readings: NaN past the folds that hold enough rows.

        Parameters
        ----------
        corpus
            The reviews.
        names
            The aspects.
        scores
            Shape (reviews, aspects), standardised, and NaN where missing.
        filled
            The same, with estimates for the missing ones.
        folds
            Each review's fold.
        """
        spelled = name_words(names)
        vocabulary = ClauseVocabulary.fit(corpus, [word for name in spelled for word in name])
        words, reviews = vocabulary.words.names, ClauseTerms.concatenate([*vocabulary.read(corpus)])
        valences = word_valences(words)
        few = subsample(np.ones(len(corpus), bool), _TAGGER_TOKENS / corpus.lengths.mean(), seed)
        sample = ClauseTerms.concatenate([*vocabulary.read(corpus.take(few))])
        agreement = rating_agreement(reviews, filled, valences)
        seeds = seed_priors(reviews, agreement, name_priors(words, spelled))
        tagger = ClauseTagger.fit(sample, np.column_stack([seeds, verdict_priors(words, seeds)]))
        attended = Attended.of(reviews, tagger.in_usual_order(reviews).shares)
        targets = np.column_stack([scores, filled.mean(axis=1)])
        trainer = SentimentTrainer(attended, targets, valences, vocabulary.term_count)
        weights, readings = _cross_fit(trainer, folds, seed)
        states = targets.shape[1]
        return cls(names, vocabulary, tagger, to_bits(weights[:, :states], 8)), readings[:, :states]

    def read(self, corpus: Corpus) -> Floats:
        """Shape (reviews, states): what the clauses of each suggest, in standard deviations."""
        shards = parallel_map(self._read_shard, self.vocabulary.read(corpus))
        return np.concatenate(list(shards))[:, : len(self.names) + 1].clip(
            -_MAX_READING, _MAX_READING
        )

    def clauses(self, review: Corpus) -> dict[str, Ints]:
        """For each aspect, the token ranges of its clauses in a corpus of one review.

        Within a sentence, neighbours that speak of the same aspect are joined.
        """
        (terms,) = self.vocabulary.read(review)
        clauses, states = terms.clauses, self.tagger.shares(terms).argmax(axis=1)
        opens = (clauses.links >= NEW_SENTENCE) | (states != np.roll(states, 1))
        ranges = np.column_stack([clauses.starts[opens], clauses.stops[np.roll(opens, -1)]])
        return {name: ranges[states[opens] == state] for state, name in enumerate(self.names)}

    def _read_shard(self, reviews: ClauseTerms) -> Floats:
        return Attended.of(reviews, self.tagger.shares(reviews)).read(self._padded_sentiment)

    @cached_property
    def _padded_sentiment(self) -> Floats:
        return padded(self.sentiment)


def _cross_fit(trainer: SentimentTrainer, folds: Ints, seed: int) -> tuple[Floats, Floats]:
    """The weights of all rows, and out-of-fold readings for as many folds as a stacker needs."""
    labels, sizes = np.unique(folds, return_counts=True)
    held = [folds == fold for fold in labels[np.cumsum(sizes) - sizes < _HELD_OUT_ROWS]]
    masks = [np.zeros(len(folds), bool), *held]
    whole, *fits = parallel_map(lambda out: trainer.fit(np.flatnonzero(~out), seed), masks)
    readings = np.full((len(folds), whole.shape[1]), np.nan)
    for rows, weights in zip(held, fits, strict=True):
        readings[rows] = trainer.attended.read(weights, np.flatnonzero(rows))
    return whole, readings.clip(-_MAX_READING, _MAX_READING)
