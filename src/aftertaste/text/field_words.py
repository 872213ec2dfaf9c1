"""Words that carry the field they stand in, so that "cons:battery" is not "pros:battery"."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.data.schema import TEXT_FIELDS
from aftertaste.text.characters import is_punctuation
from aftertaste.text.tokens import Corpus, Tokens

_NAMES = list(TEXT_FIELDS)


def with_field_words(corpus: Corpus) -> Corpus:
    """Follow each row's tokens with a copy, under its field's name, of each one outside the body.

    This is feature augmentation (Daumé, 2007): the plain word learns what all fields share, which
    serves small files and plain texts, and the copy learns how its field differs.
    """
    found = [pairs for pairs in corpus.shards.gather(_distinct_pairs) if pairs is not None]
    if not found:
        return corpus
    pairs, words = np.unique(np.concatenate(found)), list(corpus.words)
    new_ids = np.empty(len(pairs), np.uint32)
    for position, pair in enumerate(pairs.tolist()):
        word, field = divmod(pair, len(_NAMES))
        # A mark stays itself, and so still ends a phrase.
        is_mark = is_punctuation(words[word])
        new_ids[position] = word if is_mark else len(words)
        words += [] if is_mark else [f"{_NAMES[field]}:{words[word]}"]
    return Corpus(words, corpus.shards.map(_augmented, pairs, new_ids), corpus.bounds)


def onto_own_tokens(row: Corpus, shares: Floats) -> Floats:
    """Add what each copy in `with_field_words(row)` was given to its original, in one row."""
    tokens = row.joined()
    own = shares[: len(tokens.ids)].copy()
    if tokens.fields is not None:
        own[tokens.fields > 0] += shares[len(own) :]
    return own


def _pairs(tokens: Tokens) -> tuple[Ints, Ints]:
    """The tokens outside the body, and for each its word and field as one number."""
    assert tokens.fields is not None
    outside = np.flatnonzero(tokens.fields)
    return outside, tokens.ids[outside].astype(np.int64) * len(_NAMES) + tokens.fields[outside]


def _distinct_pairs(tokens: Tokens) -> Ints | None:
    return None if tokens.fields is None else np.unique(_pairs(tokens)[1])


def _augmented(tokens: Tokens, pairs: Ints, new_ids: Ints) -> Tokens:
    if tokens.fields is None:
        return tokens
    outside, own_pairs = _pairs(tokens)
    before = np.searchsorted(outside, tokens.offsets)
    row_ends = np.repeat(tokens.offsets[1:], np.diff(before))
    ids = np.insert(tokens.ids, row_ends, new_ids[np.searchsorted(pairs, own_pairs)])
    return Tokens(ids, tokens.offsets + before, tokens.digests)
