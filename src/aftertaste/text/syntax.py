"""Syntax as more words: a text's parts of speech, and its dependency pairs.

Each follows the row's own tokens, so any learner counts and weighs them as it does words. They are
the features of Joshi, Das, Gimpel and Smith, "Movie reviews and revenues" (NAACL 2010).
"""

import functools
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Array, Ints
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.text.spacy_tags import MODEL, MOST_CHARACTERS, load_spacy
from aftertaste.text.tags import TAGS
from aftertaste.text.tokens import Corpus, Tokens

_STOP = "."
"""Ends a phrase, so that no n-gram joins terms of different kinds."""


def tags_as_words(tagged: Corpus) -> Corpus:
    """Each token as its tag, such as "<adj>". Punctuation ends a phrase, as among words."""
    words = [_STOP if tag == "PUNCT" else f"<{tag.lower()}>" for tag in TAGS]
    return Corpus(words, tagged.shards.map(_tags_as_ids), tagged.bounds)


def dependency_pairs(corpus: Corpus, texts: pl.Series) -> Corpus:
    """A word such as "amod(head,creamy)" for each of spaCy's relations between two words."""
    documents, numbering = map(_relations, _parsed(texts)), {_STOP: 0}
    shards = [
        _pairs(tokens, [*islice(documents, len(tokens.digests))], numbering)
        for tokens in corpus.shards.gather(replace)
    ]
    next(documents, None)  # Ends the progress bar.
    return Corpus(list(numbering), corpus.shards.colocate(shards), corpus.bounds)


def followed_by(corpus: Corpus, extra: Corpus) -> Corpus:
    """Each row's tokens, and then those of the same row of `extra`."""
    if not np.array_equal(corpus.bounds, extra.bounds):
        extra = _cut_like(extra, corpus)
    numbering = {word: number for number, word in enumerate(corpus.words)}
    new_ids = [numbering.setdefault(word, len(numbering)) for word in extra.words]
    shards = corpus.shards.map(_followed, extra.shards, np.array(new_ids, np.uint32))
    return Corpus(list(numbering), shards, corpus.bounds)


def _cut_like(corpus: Corpus, model: Corpus) -> Corpus:
    """The same rows in the shards of `model`. spaCy's tagger cuts shards of its own."""
    whole, shards = corpus.joined(), []
    for start, stop in pairwise(model.bounds):
        offsets = whole.offsets[start : stop + 1]
        ids = whole.ids[offsets[0] : offsets[-1]]
        shards.append(Tokens(ids, offsets - offsets[0], whole.digests[start:stop]))
    return Corpus(corpus.words, model.shards.colocate(shards), model.bounds)


def _parsed(texts: pl.Series) -> Iterator[Any]:
    plain = texts.fill_null("").str.replace_all("’", "'", literal=True)
    if (plain.str.len_chars() > MOST_CHARACTERS).any():
        raise OptionError(f"dependencies parses reviews of up to {MOST_CHARACTERS:,} characters.")
    return iter(track(_parser().pipe(plain, batch_size=64), "Parsing", len(plain)))


@functools.cache
def _parser() -> Any:
    load_spacy()  # Says what to install.
    import spacy

    return spacy.load(MODEL, exclude=["tagger", "attribute_ruler", "lemmatizer", "ner"])


def _tags_as_ids(tokens: Tokens) -> Tokens:
    assert tokens.tags is not None
    filled = np.diff(tokens.offsets) > 0
    firsts = tokens.offsets[:-1][filled]
    ids = np.insert(tokens.tags, firsts, TAGS.index("PUNCT")).astype(np.uint32)
    spans = (
        None if tokens.spans is None else np.insert(tokens.spans, firsts, tokens.spans[firsts], 0)
    )
    return Tokens(ids, tokens.offsets + np.append(0, np.cumsum(filled)), tokens.digests, spans)


def _pairs(
    tokens: Tokens, documents: list[list[tuple[str, int]]], numbering: dict[str, int]
) -> Tokens:
    ids, places, offsets = list[int](), list[Any](), [0]
    for row, pairs in enumerate(documents):
        first, end = tokens.offsets[row : row + 2]
        for pair, character in pairs if end > first else ():
            ids += [numbering[_STOP], numbering.setdefault(pair, len(numbering))]
            if tokens.spans is not None:
                # An explanation credits a pair to the token of ours that holds its dependent.
                places += [
                    first + tokens.spans[first + 1 : end, 0].searchsorted(character, "right")
                ] * 2
        offsets.append(len(ids))
    spans = None if tokens.spans is None else tokens.spans[places]
    return Tokens(np.array(ids, np.uint32), np.array(offsets), tokens.digests, spans)


def _relations(document: Any) -> list[tuple[str, int]]:
    """Each relation, with the character at which its dependent starts."""
    return [
        (f"{word.dep_}({word.head.lower_},{word.lower_})", word.idx)
        for word in document
        if word.head != word and not any(w.is_punct or w.is_space for w in (word, word.head))
    ]


def _followed(tokens: Tokens, extra: Tokens, new_ids: Ints) -> Tokens:
    row_ends = np.repeat(tokens.offsets[1:], np.diff(extra.offsets))

    def joined(own: Array | None, more: Array | int | None) -> Any:
        return None if own is None or more is None else np.insert(own, row_ends, more, axis=0)

    ids, spans = joined(tokens.ids, new_ids[extra.ids]), joined(tokens.spans, extra.spans)
    offsets = tokens.offsets + extra.offsets
    return Tokens(ids, offsets, tokens.digests, spans, fields=joined(tokens.fields, 0))
