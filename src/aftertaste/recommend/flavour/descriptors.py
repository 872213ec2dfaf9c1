"""The words that describe an item, with the forms of one word counted together."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.recommend.names.drink_words import word_set
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.tags import TAG_CODES, read_word
from aftertaste.text.tokens import Corpus

FLAVOURS = word_set("""
sweet dry bitter sour tart acid salt savory umami tang astringent tannin cloying syrup sugar
crisp creamy silky velvety chewy thick thin watery rich oily juicy refreshing booze hot warming
hop malt yeast grain wheat rye oat corn rice bread biscuit cracker dough toast cereal brioche
roast smoke peat char burnt ash campfire bacon ham meat tobacco leather tar soy
coffee espresso mocha chocolate cocoa fudge caramel toffee molasses maple honey vanilla marshmallow
butter butterscotch lactose milk candy bubblegum cola licorice cake cookie pie jam
nut almond hazelnut pecan walnut peanut coconut oak wood cedar bourbon whiskey rum brandy sherry
fruit citrus lemon lime orange grapefruit tangerine zest tropical mango pineapple papaya guava
passionfruit lychee melon watermelon banana peach apricot nectarine apple pear quince grape vinous
berry cherry raspberry strawberry blueberry blackberry cranberry gooseberry currant cassis
pomegranate rhubarb plum prune raisin fig date pumpkin cucumber olive
spice pepper clove cinnamon nutmeg ginger coriander cardamom anise allspice chili jalapeno habanero
mint eucalyptus herb sage thyme tea grass hay pine spruce juniper resin dank
floral rose violet lavender jasmine honeysuckle hibiscus chamomile perfume
earth mineral chalk flint slate graphite mushroom musty funk brett barnyard vinegar lactic
phenol ester medicinal metallic sulfur skunk cardboard soap petrol vegetal
""")
OFF_FLAVOURS = word_set("""
    watery thin cloying astringent metallic cardboard skunk medicinal sulfur soap vegetal
""")
QUALITIES = word_set("""
    aroma smell nose taste finish aftertaste body mouthfeel texture carbonation head lacing color
    colour balance complexity structure depth alcohol drinkability price value
""")
"""What else is praised or faulted in something that is tasted."""
_SAME = {
    "tannic": "tannin", "flower": "floral", "flowery": "floral", "flowers": "floral",
    "citric": "citrus", "resinous": "resin", "herbal": "herb", "herbaceous": "herb",
    "cacao": "cocoa", "whisky": "whiskey", "liquorice": "licorice", "savoury": "savory",
    "chile": "chili", "chilli": "chili", "chiles": "chili", "jalapeño": "jalapeno",
    "acetic": "vinegar", "sulphur": "sulfur", "minerality": "mineral", "oatmeal": "oat",
    "creaminess": "creamy", "saline": "salt", "hoped": "hoped", "dated": "dated", "tarry": "tar",
}  # fmt: skip
_ENDINGS: tuple[str, ...] = ("s", "es", "y", "ey", "ly", "ed", "er", "ier")
_ENDINGS += ("ness", "iness", "yness", "ity", "ic", "ish")
_NOT_DESCRIPTORS = word_set("""
    thing lot bit way time one kind sort little other same much many more most few review thank
    note hint touch something anything everything nothing overall beer wine flavor flavour
""")
MAX_DESCRIPTORS = 1200
_CANDIDATES = 6000
_MIN_USES = 3
_TASTING_SHARE = 0.015
"""Of all tokens. Reviews of films or toys have a tenth as many words of flavour."""


def base_form(word: str) -> str:
    """ "Smoky", "smoked" and "smokiness" are "smoke". Other words lose only a plural ending."""
    if word in FLAVOURS or word in _SAME:
        return _SAME.get(word, word)
    if word.endswith("ies"):
        return word[:-3] + "y"
    for ending in _ENDINGS:
        if word.endswith(ending) and len(stem := word[: -len(ending)]) >= 3:
            undoubled = stem[:-1] if stem[-1] == stem[-2] else stem
            # "Hardly" is not "hard", nor "pin" "pine"; only some endings drop an "e".
            for base in (stem, undoubled, stem + "e" * (ending[0] in "yie")):
                if base in FLAVOURS and (ending != "er" or len(base) > 4):
                    return base
    is_plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if is_plural else word


class Descriptors(NamedTuple):
    labels: list[str]
    """The commonest form of each."""
    of_words: Ints
    """For each word of the corpus, its descriptor or -1."""
    is_tasting: bool
    """Whether these are reviews of something that is tasted."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Descriptors":
        """The words of flavour, then the commonest other nouns and adjectives."""
        counts = corpus.word_counts
        order = np.argsort(-counts, kind="stable")[: 4 * _CANDIDATES]
        uses, forms = Counter[str](), dict[str, list[int]]()
        for rank, at in enumerate(order[counts[order] > 0].tolist()):
            word = corpus.words[at]
            if (base := base_form(word)) in FLAVOURS or (rank < _CANDIDATES and _describes(word)):
                uses[base] += int(counts[at])
                forms.setdefault(base, []).append(at)
        kept = [base for base, n in uses.most_common() if n >= _MIN_USES]
        kept = sorted(kept, key=lambda base: base not in FLAVOURS)[:MAX_DESCRIPTORS]
        of_words = np.full(len(corpus.words), -1, np.int16)
        for position, base in enumerate(kept):
            of_words[forms[base]] = position
        is_tasting = sum(uses[base] for base in FLAVOURS) >= _TASTING_SHARE * counts.sum()
        return cls([corpus.words[forms[base][0]] for base in kept], of_words, bool(is_tasting))


def is_filler(word: str) -> bool:
    """Whether a word says nothing of any item."""
    return word in STOP_WORDS or base_form(word) in _NOT_DESCRIPTORS or word in _NOT_DESCRIPTORS


def _describes(word: str) -> bool:
    if not word.isalpha() or is_filler(word) or (len(word) < 3 and word.isascii()):
        return False
    return read_word(word)[0] in (TAG_CODES["NOUN"], TAG_CODES["ADJ"])
