"""Options that change which words a text is taken to hold."""

from dataclasses import dataclass

from aftertaste.state import State
from aftertaste.text.tokens import Corpus


@dataclass(frozen=True, kw_only=True)
class WordOptions(State):
    pass


def prepare(corpus: Corpus, options: WordOptions) -> Corpus:
    return corpus
