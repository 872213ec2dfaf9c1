"""How well a typed line agrees with one item, as log odds against an item that the catalog lacks.

This is record linkage in the manner of Fellegi and Sunter (1969): a shared word counts for a match
by its rarity, and a word on one side only counts against it. The evidence for is capped, because
"X Bourbon Barrel" shares every word of "X" and is another item all the same.
"""

from functools import lru_cache
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from aftertaste.recommend.names.drink_words import (
    EDITION_WORDS,
    KIND_WORDS,
    PLACE_WORDS,
    SERVING_WORDS,
    SPELLINGS,
    TRADE_WORDS,
    VARIANT_WORDS,
)
from aftertaste.recommend.names.typed import (
    TypedLine,
    is_year,
    main_words,
    run_together,
    suffix_words,
    typos_allowed,
    within_edits,
    words_of,
)
from aftertaste.recommend.names.word_index import WordIndex

_MOST_EVIDENCE = 4.2
_CONTRADICTION = 5.5
"""The cost of one word that speaks of another item: more than any evidence makes up for."""
_SIBLING = 2.5
"""The cost of a sign that the line means a variant of the item, or the item a variant of it."""
_RARE_OMISSION = 3.5
_NEEDED = 4.5
"""The evidence at which a match is as likely as not."""
_MAKER_EVIDENCE = 6.5
_GENERIC_EVIDENCE = 2.0
_RARE = 6.9
"""The rarity of a word that one item in a thousand has."""
_GENERIC = KIND_WORDS | PLACE_WORDS | VARIANT_WORDS | SERVING_WORDS
_OPTIONAL_PREFIXES = KIND_WORDS | {"old", "original", "estate"}
_SAME_STYLE = {"double": "imperial", "hazy": "england"}
_LONG_SPELLINGS = [(name, words) for name, words in SPELLINGS.items() if len(name) > 5]


class ItemWords(NamedTuple):
    name: list[str]
    """Without its maker's words, unless it has no others."""
    main: list[str]
    """Those of `name` outside brackets."""
    suffix: list[str]
    """Those that may name an edition, as in "Night Shift - Coconut"."""
    maker: frozenset[str]
    style: frozenset[str]
    forms: dict[str, tuple[str, ...]]
    """What may be typed, such as two words run together, and the words that it stands for."""

    @classmethod
    def of(cls, name: str | None, maker: str | None, style: str | None) -> "ItemWords":
        name = name or ""
        written, makers = words_of(name), words_of(maker)
        stems = tuple([word for word in makers if len(word) > 5])  # "Erding" makes "Erdinger".
        own = [w for w in written if w not in makers and not w.startswith(stems)] or written
        forms: dict[str, tuple[str, ...]] = {
            run_together(*pair): pair for words in (written, makers) for pair in pairwise(words)
        }
        if len(written) >= 3:
            forms["".join([word[0] for word in written])] = tuple(written)
        if len(makers) >= 2:
            forms[makers[0][0] + makers[1][0]] = (makers[0], makers[1])
        forms |= {word: (word,) for word in (*written, *makers)}
        forms |= {
            w: (w, stem) for stem in stems for w in written if w.startswith(stem) and w != stem
        }
        outside = main_words(name) if "(" in name or "/" in name else own
        main = [word for word in own if word in outside]
        suffix = suffix_words(name)
        return cls(own, main, suffix, frozenset(makers), frozenset(words_of(style)), forms)


class _Alignment(NamedTuple):
    found: dict[str, float]
    """The item's words that were typed, each with its evidence."""
    left: list[list[str]]
    """The other words, of the parts that name the item."""
    remarks: list[list[str]]
    """The same of the other parts."""
    slips: float
    """The cost of typos and abbreviations."""


def log_odds(line: TypedLine, maker: list[str], item: ItemWords, index: WordIndex) -> float:
    """`maker` holds the words of a maker that came in a column of its own."""
    aligned = _align(line, item, index)
    found = aligned.found
    if maker:
        of_maker = _align(TypedLine([maker], []), item, index)
        if item.maker and not _same_maker(of_maker, item):
            return -2 * _CONTRADICTION
        if not (item.maker or of_maker.found) and _GENERIC.issuperset(chain(*line.parts)):
            return -_CONTRADICTION  # "Porter" by some maker is not just any "Porter".
        found = of_maker.found | found
    shared = _Shared.of(found, item)
    omissions = [_omission(word, item, index) for word in shared.missing]
    left = [word for word in chain(*aligned.left) if word not in maker]
    against = aligned.slips + sum([_addition(word, item, shared) for word in left])
    against += sum([_remark(words, item, shared, index) for words in aligned.remarks])
    dropped = set(shared.missing).intersection(item.main)
    # Of "Sleigher Dark Double Alt Ale", all but the first word is its style.
    is_style = shared.is_distinct and not KIND_WORDS.isdisjoint(dropped)
    if any(map(_marks_variant, dropped - item.style)) and not is_style:
        against += _SIBLING
    elif _RARE_OMISSION in omissions and not SERVING_WORDS.issuperset(left):
        against += _SIBLING  # Other words stand where its own should.
    # Of two items that both fit, the one with less left unsaid is meant.
    unsaid = 0.6 * sum(omissions) + 0.2 * min(len(item.maker - found.keys()), 3)
    is_whole = not left and found.keys() >= set(item.main)
    return _evidence(shared, item, sum(omissions)) - min(unsaid, 2.7) - against + is_whole


def may_be_variant(line: TypedLine, maker: list[str], item: ItemWords, index: WordIndex) -> bool:
    """Whether the item's untyped words would make it a variant of the one that was typed.

    People shorten a name from its end, and drop its style, place or brand. They keep the words that
    a maker puts before a name, or after it, to tell an edition from the original.
    """
    found = _align(TypedLine([*line.parts, maker], line.optional), item, index).found
    dropped = set(item.main).difference(found)
    if not (telling := {w for w in dropped if not is_year(w)} - PLACE_WORDS - SERVING_WORDS):
        return False
    optional = _OPTIONAL_PREFIXES | (dropped - telling)
    prefix = [word for word in takewhile(dropped.__contains__, item.main) if word not in optional]
    if prefix and dropped != set(item.main) and not index.is_brand(prefix[0]):
        return True
    if "rose" in telling and not KIND_WORDS.isdisjoint(found):
        return True  # Though that is its style, a maker's "Malbec" is not its "Malbec Rosé".
    described = KIND_WORDS | item.style
    if telling.intersection(item.suffix) - described:
        return True
    # In "Night Shift Coffee Stout", a flavour that goes with the style is part of the style.
    is_style = item.name[-1] in dropped & KIND_WORDS and "light" not in telling
    return not is_style and bool(telling & (EDITION_WORDS | (VARIANT_WORDS - described)))


class _Shared(NamedTuple):
    """How much of an item's name and maker was typed."""

    missing: list[str]
    by_name: float
    by_maker: float
    is_distinct: bool
    """Whether the typed part of the name is more than any maker might call an item."""

    @classmethod
    def of(cls, found: dict[str, float], item: ItemWords) -> "_Shared":
        by_name = sum([found[word] for word in item.name if word in found])
        telling = sum([found[word] for word in item.name if word in found and word not in _GENERIC])
        by_maker = sum([found[word] for word in item.maker if word in found])
        is_whole = by_maker and item.maker <= found.keys()
        return cls(
            [word for word in item.name if word not in found],
            by_name if telling else min(by_name, 1.5 * _GENERIC_EVIDENCE),
            _MAKER_EVIDENCE if is_whole else min(by_maker, _MAKER_EVIDENCE),
            telling >= _RARE,
        )


def _evidence(shared: _Shared, item: ItemWords, omitted: float) -> float:
    missing, by_name, by_maker, is_distinct = shared
    evidence = by_name + by_maker - omitted - (_NEEDED if item.maker else _NEEDED - 1)
    if not by_name and not PLACE_WORDS.issuperset(item.main):
        return min(evidence, 0)  # A maker alone names only a wine that is called after its place.
    if item.maker and not (is_distinct or by_maker):
        return min(evidence, -1) if missing else -1  # Any maker may have a "House Lager".
    if not missing and (is_distinct or not item.maker):
        evidence = max(evidence, _MOST_EVIDENCE - 1)
    return min(evidence, _MOST_EVIDENCE)


def _align(line: TypedLine, item: ItemWords, index: WordIndex) -> _Alignment:
    found: dict[str, float] = {}
    left, remarks, slips = list[list[str]](), list[list[str]](), 0.0
    for part in line.parts:
        others, before, joined = [], set(found), -1
        for at, word in enumerate(part):
            if at == joined:
                continue
            form, slip = word, 0.0
            if word not in item.forms:
                if at + 1 < len(part) and (both := run_together(word, part[at + 1])) in item.forms:
                    form, joined = both, at + 1
                elif word in item.style or not (reading := _misspelled(word, item, index)):
                    others.append(word)
                    continue
                else:
                    form, slip = reading
            slips += slip
            covered = item.forms[form]
            # Initials and first letters say less than the words that they stand for.
            most = 1.4 * len(word) / len(covered) if slip or len(word) <= len(covered) else 99.0
            for own in covered:
                evidence = _GENERIC_EVIDENCE if own in _GENERIC else index.rarity(own)
                found.setdefault(own, min(evidence, most))
        new = found.keys() - before
        was_named = not before.isdisjoint(item.name)
        is_remark = bool(before) and (not new or (was_named and len(others) > len(new)))
        (remarks if is_remark else left).append(others)
    found |= {word: _GENERIC_EVIDENCE for word in line.optional if word in item.name}
    return _Alignment(found, left, remarks, slips)


def _misspelled(word: str, item: ItemWords, index: WordIndex) -> tuple[str, float] | None:
    """The form that a word may be a typo or the start of, and what it costs to suppose so."""
    if len(word) < 3 or not word.isalpha():
        return None
    for form in (word + "s", word.removesuffix("s")):
        if form in item.forms:
            return form, 0.1
    if word in _GENERIC:
        return None
    # A word that other names have is more likely meant as it stands.
    doubt, edits = (
        min(index.makers_using(word), 3) * (1.2 if len(word) < 7 else 0.4),
        typos_allowed(word),
    )
    for form, covered in item.forms.items():
        is_start = len(covered) == 1 and form.startswith(word)
        shares_an_end = form[0] == word[0] or (len(word) > 5 and form[-1] == word[-1])
        if is_start or (shares_an_end and within_edits(word, form, edits)):
            return form, 0.4 + doubt
    for name, words in _LONG_SPELLINGS:
        if name[0] == word[0] and within_edits(word, name, edits) and words[-1] in item.forms:
            return words[-1], 0.4 + doubt
    return None


def _same_maker(aligned: _Alignment, item: ItemWords) -> bool:
    """One's words are among the other's, or they share one that is rare."""
    shared = [evidence for word, evidence in aligned.found.items() if word in item.maker]
    is_subset = not any(aligned.left) or len(shared) == len(item.maker)
    is_brand = not any(aligned.left) and bool(aligned.found)
    return is_brand or (bool(shared) and is_subset) or (len(shared) > 1 and sum(shared) > 12)


def _omission(word: str, item: ItemWords, index: WordIndex) -> float:
    """The cost of a word of the item's name that was not typed."""
    if word not in item.main or is_year(word) or word in PLACE_WORDS:
        return 0.1
    if word in item.style or word in KIND_WORDS or word in SERVING_WORDS:
        return 0.4
    is_common = index.rarity(word) < _RARE and not word.isdigit()
    return 2.2 if is_common or word in VARIANT_WORDS else _RARE_OMISSION


def _marks_variant(word: str) -> bool:
    return word in VARIANT_WORDS or (word.isdigit() and not is_year(word))


def _addition(word: str, item: ItemWords, shared: _Shared) -> float:
    """The cost of a typed word that the item's name and maker lack."""
    if word in item.style or word in SERVING_WORDS or _SAME_STYLE.get(word) in item.style:
        return 0.1
    if word.isdigit():
        rivals = [own for own in shared.missing if own.isdigit() and is_year(own) == is_year(word)]
        # A bare number is a vintage or a price, unless it is low enough to count a series.
        return _CONTRADICTION if rivals or word in ("2", "3") else 0.1 if is_year(word) else 1.0
    if word in PLACE_WORDS:
        return 0.5 if PLACE_WORDS.isdisjoint(shared.missing) else _SIBLING
    # Sites and menus disagree on styles, and on whether an IPA is a double.
    if word in KIND_WORDS or (word == "double" and "ipa" in item.style.difference(item.name)):
        is_swapped = not KIND_WORDS.isdisjoint(set(shared.missing) - SERVING_WORDS)
        return 1.0 if shared.is_distinct and not is_swapped else _CONTRADICTION
    return 0.4 if _is_trade_typo(word) else _CONTRADICTION


@lru_cache(1 << 14)
def _is_trade_typo(word: str) -> bool:
    return len(word) > 5 and any(
        within_edits(word, own, 1) for own in TRADE_WORDS if own[-1] == word[-1]
    )


def _remark(words: list[str], item: ItemWords, shared: _Shared, index: WordIndex) -> float:
    """The cost of what follows a comma or a dash, and adds nothing to the name."""
    cost = sum([_addition(word, item, shared) for word in words])
    has_maker = shared.by_maker >= _NEEDED or not (item.maker or shared.missing)
    # A few words that other names have mark a variant. Any others are a town or a description.
    is_variant = len(words) <= 3 and all(map(index.makers_using, words))
    is_free = bool(shared.by_name and has_maker) or len(words) > 4
    return min(cost, 0.7) if is_free and not is_variant else cost
