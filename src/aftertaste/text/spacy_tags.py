"""spaCy's tags and lemmas, laid on our own tokens."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.text.characters import is_punctuation
from aftertaste.text.lemmas import split_contractions
from aftertaste.text.tags import TAG_CODES
from aftertaste.text.tokens import Corpus, Tokens, tokenize

MODEL = "en_core_web_sm"
MOST_CHARACTERS = 200_000
"""Of one review. spaCy holds a whole review's activations in memory."""


def tag_by_spacy(corpus: Corpus, texts: pl.Series) -> Corpus:
    """As `tag_by_lexicon`, but each word is spelled "word<tab>lemma": lemmas depend on context."""
    split = split_contractions(tokenize(texts, spans=True))
    # spaCy knows contractions best with a straight apostrophe. Offsets stay as they are.
    plain = texts.fill_null("").str.replace_all("’", "'", literal=True)
    if (longest := plain.str.len_chars().to_numpy().max(initial=0)) > MOST_CHARACTERS:
        raise OptionError(
            f"tagger=spacy reads reviews of up to {MOST_CHARACTERS:,} characters, and one has "
            f"{longest:,}. Use the default tagger."
        )
    documents = iter(track(load_spacy().pipe(plain, batch_size=64), "Running spaCy", len(plain)))
    numbering: dict[str, int] = {}
    shards = [
        _annotated(tokens, split.words, documents, numbering)
        for tokens in split.shards.gather(replace)
    ]
    next(documents, None)  # Ends the progress bar.
    return Corpus(list(numbering), split.shards.colocate(shards), split.bounds)


@functools.cache
def load_spacy() -> Any:
    try:
        import spacy

        return spacy.load(MODEL, exclude=["parser", "ner"])
    except (ImportError, OSError) as error:
        raise OptionError(
            "tagger=spacy needs spaCy and its English model. Install the `spacy` extra, then run "
            f"`python -m spacy download {MODEL}`."
        ) from error


def _annotated(
    tokens: Tokens, words: list[str], documents: Iterator[Any], numbering: dict[str, int]
) -> Tokens:
    assert tokens.spans is not None
    ids, tags = np.empty_like(tokens.ids), np.empty(len(tokens.ids), np.uint8)
    for (start, stop), document in zip(pairwise(tokens.offsets), documents, strict=False):
        matches = _matches(tokens.spans[start:stop], document)
        for at, (theirs, is_ending) in enumerate(matches, start):
            word = words[tokens.ids[at]]
            # Where spaCy cuts a word in two, as "12oz", its lemma is of a part only.
            lemma = theirs.lemma_.lower() if is_ending or theirs.lower_ == word else word
            ids[at] = numbering.setdefault(f"{word}\t{lemma}", len(numbering))
            tag = "PUNCT" if is_punctuation(word) else theirs.pos_.replace("PUNCT", "X")
            tags[at] = TAG_CODES.get(tag, TAG_CODES["X"])
    return replace(tokens, ids=ids, tags=tags)


def _matches(spans: Ints, document: Any) -> Iterator[tuple[Any, bool]]:
    """spaCy's token for each of ours, and whether ours is the ending of a contraction."""
    is_ending = np.diff(spans[:, 0], prepend=-1) == 0
    characters = np.where(is_ending, spans[:, 1] - 1, spans[:, 0])
    indices = np.searchsorted([token.idx for token in document], characters, side="right") - 1
    return zip((document[index] for index in indices.tolist()), is_ending.tolist(), strict=True)
