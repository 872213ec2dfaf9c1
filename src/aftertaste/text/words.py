"""Options that change which words a text is taken to hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.errors import OptionError
from aftertaste.text.characters import normal_form
from aftertaste.text.lemmas import check_language, lemma, stems
from aftertaste.text.spacy_tags import tag_by_spacy
from aftertaste.text.stated_scores import ScoreWords, score_tokens
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.tags import TAGS, Tag, tag_by_lexicon
from aftertaste.text.tokens import Corpus, Tokens

Tagger = Literal["lexicon", "spacy"]
TAGGERS: dict[str, Callable[[Corpus, pl.Series], Corpus]] = {
    "lexicon": tag_by_lexicon,
    "spacy": tag_by_spacy,
}
_DROPPED = -1


@dataclass(frozen=True, kw_only=True)
class WordOptions(State, tag="word_options"):
    stop_words: bool = False
    """Leave out English stop words."""
    without_words: tuple[str, ...] = ()
    lemmas: bool = False
    stems: str | None = None
    """The language of a Snowball stemmer."""
    tags: tuple[Tag, ...] = ()
    """Keep only these parts of speech."""
    without_tags: tuple[Tag, ...] = ()
    tagger: Tagger = "lexicon"
    """The source of tags and lemmas."""
    mask_scores: bool = False
    """Leave out scores that the text states, such as "4/5"."""
    tag_ngrams: bool = False
    """Add the n-grams of the parts of speech."""
    dependencies: bool = False
    """Add spaCy's dependency pairs."""

    def __post_init__(self) -> None:
        if self.stems is not None:
            check_language(self.stems)
        if both := set(self.tags) & set(self.without_tags):
            raise OptionError(f"{min(both)} is in both tags and without_tags. Choose one.")
        if self.dependencies and (self.mask_scores or self.without_words):
            raise OptionError(
                "dependencies would bring back the words that mask_scores and without_words hide."
            )

    @property
    def needs_tagger(self) -> bool:
        return bool(self.lemmas or self.tags or self.without_tags or self.tag_ngrams)


def prepare(corpus: Corpus, options: WordOptions) -> Corpus:
    """Drop and respell tokens. If `options.needs_tagger`, `corpus` must come from its tagger.

    Punctuation always stays, because it ends phrases.
    """
    dropping = options.stop_words or options.without_words or options.mask_scores
    if not (dropping or options.stems or options.needs_tagger):
        return corpus
    written, words = _spellings(corpus.words, options)
    unwanted = set(map(normal_form, options.without_words))
    unwanted |= STOP_WORDS if options.stop_words else set()
    numbering: dict[str, int] = {}
    new_ids = [
        _DROPPED if old in unwanted else numbering.setdefault(new, len(numbering))
        for old, new in zip(written, words, strict=True)
    ]
    scores = ScoreWords.of(written) if options.mask_scores else None
    shards = corpus.shards.map(_prepared, np.array(new_ids, np.int32), _kept_tags(options), scores)
    return Corpus(list(numbering), shards, corpus.bounds)


def _spellings(words: list[str], options: WordOptions) -> tuple[list[str], list[str]]:
    """Each word as it was written, and as it will be counted."""
    written = counted = words
    if options.needs_tagger and options.tagger == "spacy":
        written = [word.partition("\t")[0] for word in words]
        counted = [word.partition("\t")[2] for word in words] if options.lemmas else written
    elif options.lemmas:
        counted = list(map(lemma, words))
    return written, stems(counted, options.stems) if options.stems else counted


def _kept_tags(options: WordOptions) -> Mask | None:
    if not (options.tags or options.without_tags):
        return None
    kept = {*(options.tags or TAGS), "PUNCT"} - {*options.without_tags}
    return np.array([tag in kept for tag in TAGS])


def _prepared(
    tokens: Tokens, new_ids: Ints, kept_tags: Mask | None, scores: ScoreWords | None
) -> Tokens:
    ids = new_ids.take(tokens.ids)
    wanted = ids != _DROPPED
    if kept_tags is not None:
        assert tokens.tags is not None
        wanted &= kept_tags.take(tokens.tags)
    if scores is not None:
        wanted &= ~score_tokens(tokens, scores)
    renamed = replace(tokens, ids=ids.view(np.uint32), tags=None)
    if wanted.all():
        return renamed
    kept = np.flatnonzero(wanted)
    return renamed.keep(kept, np.searchsorted(kept, tokens.offsets))
