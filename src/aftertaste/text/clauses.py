"""Cut tokens into clauses: stretches short enough to hold one opinion.

"Lovely aroma, but thin" is two clauses, and "malt, toffee and figs" is one. The rules read
punctuation and a few conjunctions, and need no parser.
"""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.text.characters import MARKS, SENTENCE_ENDS
from aftertaste.text.tokens import Tokens

CONTINUES, CONTRASTS, NEW_SENTENCE, NEW_ROW = range(4)
"""How a clause joins the one before it, from the closest link to none."""

WORD, SUBJECT, AND, CONTRAST, MARK, COMMA, STOP = range(7)
"""A word's part in cutting clauses. Those from `MARK` up are punctuation."""

_CONTRASTS = """
but though although however whereas except yet unfortunately
aber jedoch allerdings obwohl sondern mais cependant pourtant pero aunque però tuttavia
mas porém maar hoewel но однако хотя 但是 不过 可是
"""
_SUBJECTS = """
i i'm i've i'd i'll we you he she it it's its they they're there there's this that's the my our
their is are was were has have
"""
_ROLES = {
    **dict.fromkeys(MARKS, MARK),
    # "br" is what the tokenizer leaves of a line break in HTML.
    **dict.fromkeys([*SENTENCE_ENDS, ";", "br"], STOP),
    **dict.fromkeys(",()", COMMA),
    **dict.fromkeys(_CONTRASTS.split(), CONTRAST),
    **dict.fromkeys(["and", "so", "because", "while"], AND),
    **dict.fromkeys(_SUBJECTS.split(), SUBJECT),
}
_FEWEST_AROUND_COMMA = 2
_FEWEST_AROUND_AND = 3


@dataclass(frozen=True)
class Clauses:
    """The clauses of one shard, in order. Clause `i` holds the tokens `starts[i]:stops[i]`.

    Punctuation between clauses belongs to none, and a row without words has no clause.
    """

    starts: Ints
    stops: Ints
    rows: Ints
    """Counted from the shard's first row."""
    links: Ints
    """`CONTINUES`, `CONTRASTS`, `NEW_SENTENCE` or `NEW_ROW`."""

    def __len__(self) -> int:
        return len(self.starts)

    def character_spans(self, tokens: Tokens) -> tuple[Ints, Ints]:
        """Where each clause starts and ends in its text. `tokens` must have been given spans."""
        assert tokens.spans is not None
        return tokens.spans[self.starts, 0], tokens.spans[self.stops - 1, 1]


def clause_roles(words: list[str]) -> Ints:
    """The part that each distinct word plays, for `split_clauses`."""
    return np.fromiter(map(_ROLES.get, words, repeat(WORD)), np.uint8, len(words))


def split_clauses(tokens: Tokens, roles: Ints) -> Clauses:
    """Find the clauses of one shard.

    A clause ends with its sentence, before a contrast such as "but", at a comma with two words on
    each side, and at an "and" that brings a new subject or verb.

    Parameters
    ----------
    tokens
        A shard of a corpus, as in ``corpus.shards.map(split_clauses, roles)``.
    roles
        ``clause_roles(corpus.words)``.
    """
    kinds = roles.take(tokens.ids)
    words = np.flatnonzero(kinds < MARK)
    if not len(words):
        return Clauses(words, words, words, words.astype(np.uint8))
    own = kinds.take(words)
    # The strongest mark between each word and the word before it.
    marks, before = np.flatnonzero(kinds >= MARK), np.zeros(len(words) + 1, np.uint8)
    np.maximum.at(before, marks - np.arange(len(marks)), kinds.take(marks))
    before[np.searchsorted(words, tokens.offsets)] = STOP + 1
    before = before[:-1]

    joins = (own == AND) & np.append(own[1:] == SUBJECT, False)
    cuts = np.flatnonzero((before >= COMMA) | (own == CONTRAST) | joins)
    links = np.select(
        [before[cuts] > STOP, before[cuts] == STOP, own[cuts] == CONTRAST],
        [NEW_ROW, NEW_SENTENCE, CONTRASTS],
        CONTINUES,
    )
    sizes = np.diff(cuts, append=len(words)) - np.isin(own[cuts], (AND, CONTRAST))
    fewest = np.where(before[cuts] == COMMA, _FEWEST_AROUND_COMMA, _FEWEST_AROUND_AND)
    kept = np.where(
        links == CONTINUES,
        np.minimum(sizes, np.roll(sizes, 1)) >= fewest,
        # A closing "though" brings nothing new.
        (links > CONTRASTS) | (sizes > 0) | (np.append(links[1:], NEW_ROW) == CONTINUES),
    )
    cuts = cuts[kept]
    starts, stops = words[cuts], words[np.append(cuts[1:], len(words)) - 1] + 1
    rows = np.searchsorted(tokens.offsets, starts, side="right") - 1
    return Clauses(starts, stops, rows, links[kept].astype(np.uint8))
