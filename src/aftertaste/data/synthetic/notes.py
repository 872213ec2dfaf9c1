"""Synthetic tasting notes. A sentence is three phrases, so whole arrays are drawn at once."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste.data.synthetic import word_lists

ASPECTS = ("appearance", "aroma", "palate", "taste")

_SENTENCES = ("outing", "appearance", "aroma", "taste", "palate", "rating")
_WORDS_IN_A_ROUND = 47.4
"""The mean length of a note with one sentence of each kind."""
_LEVEL_EDGES = (2.1, 2.9, 3.6, 4.35)
_SYLLABLES = pl.Series(word_lists.SYLLABLES.split(", "))


def pick(rng: np.random.Generator, choices: str, size: int) -> pl.Series:
    listed = pl.Series(choices.split(", "))
    return listed.gather(rng.integers(len(listed), size=size))


def invented_names(numbers: Ints) -> pl.Series:
    """A pronounceable name for each number: its digits, written as syllables."""
    base = len(_SYLLABLES)
    rest = numbers + base
    names = pl.repeat("", len(numbers), eager=True)
    while rest.any():
        names += _SYLLABLES.gather(rest % base).set(pl.Series(rest == 0), "")
        rest = rest // base
    return names.str.to_titlecase()


def _fill(frames: str, fillings: str) -> list[str]:
    return [frame.format(word) for word in fillings.split(", ") for frame in frames.split(", ")]


def _verdicts(choices: str) -> list[str]:
    return [
        join.format(words.capitalize() if join.startswith(".") else words)
        for words in choices.split(", ")
        for join in word_lists.VERDICT_JOINS
    ]


class Notes:
    def __init__(self, words: int) -> None:
        self._rounds = words / _WORDS_IN_A_ROUND
        self._phrases: list[str] = []
        self._groups: dict[str, tuple[Ints, Ints]] = {}
        families = word_lists.FAMILIES
        subjects = {"appearance": "colours", "aroma": "notes", "taste": "notes", "palate": "bodies"}
        for aspect, subject in subjects.items():
            openings = (_fill(word_lists.OPENINGS[aspect], getattr(f, subject)) for f in families)
            self._add(f"{aspect} opening", ([f" {each}" for each in group] for group in openings))
            self._add(f"{aspect} verdict", map(_verdicts, word_lists.VERDICTS[aspect]))
        notes = [*(family.notes for family in families), word_lists.FAULTS]
        self._add("note", (_fill(word_lists.PAIRINGS, each) for each in notes))
        self._add("head", [_fill(" with a {} head", word_lists.HEADS)])
        self._add("carbonation", [_fill(" with {} carbonation", word_lists.CARBONATION)])
        self._add("summing up", [_fill(" {}", word_lists.SUMMINGS_UP)])
        self._add("rating verdict", (_fill(" {}", each) for each in word_lists.VERDICTS["rating"]))
        self._add("stop", [[".", ".", ".", "!"]])
        self._add("outing", [_fill(" {} ", word_lists.OUTINGS)])
        self._add("season", [*(_fill(" {}.", each) for each in word_lists.SEASONS), ["."]])

    def _add(self, name: str, groups: Iterable[list[str]]) -> None:
        edges = [len(self._phrases)]
        for group in groups:
            self._phrases += group
            edges.append(len(self._phrases))
        self._groups[name] = np.array(edges[:-1]), np.diff(edges)

    def _draw(self, rng: np.random.Generator, name: str, group: Ints) -> Ints:
        starts, sizes = self._groups[name]
        drawn: Ints = starts[group] + (rng.random(len(group)) ** 1.5 * sizes[group]).astype(int)
        return drawn

    def write(
        self, rng: np.random.Generator, scores: pl.DataFrame, family: Ints, season: Ints
    ) -> pl.Series:
        rows = scores.height
        rounds = self._rounds * rng.gamma(40, 1 / 40, (rows, 1))
        counts = (rounds + rng.random((rows, len(_SENTENCES)))).astype(np.int64)
        counts[counts.sum(axis=1) == 0, -1] = 1
        review, kinds = np.divmod(
            np.repeat(np.arange(counts.size), counts.ravel()), len(_SENTENCES)
        )
        phrases = np.empty((len(review), 3), np.int64)
        for number, kind in enumerate(_SENTENCES[1:], start=1):
            of = review[kinds == number]
            felt = scores[kind].to_numpy()[of] + rng.normal(0, 0.4, len(of))
            level = np.digitize(felt, _LEVEL_EDGES)
            phrases[kinds == number] = self._opinions(rng, kind, family[of], level)
        of = review[kinds == 0]
        # Zipf's law over endless names keeps the vocabulary growing with the number of rows.
        distinct, name = np.unique(rng.zipf(1.15, len(of)) % 2**25, return_inverse=True)
        told = np.where(rng.random(len(of)) < 0.4, season[of], len(word_lists.SEASONS))
        outing = self._draw(rng, "outing", np.zeros_like(of))
        phrases[kinds == 0] = np.column_stack(
            [outing, len(self._phrases) + name, self._draw(rng, "season", told)]
        )
        pieces = pl.concat([pl.Series(self._phrases), invented_names(distinct)])
        drawn = pl.DataFrame({"review": review.repeat(3), "text": pieces.gather(phrases.ravel())})
        notes = drawn.set_sorted("review").group_by("review", maintain_order=True).agg("text")
        return notes["text"].list.join("").str.slice(1)

    def _opinions(self, rng: np.random.Generator, kind: str, family: Ints, level: Ints) -> Ints:
        only = np.zeros_like(level)
        verdict = self._draw(rng, f"{kind} verdict", level)
        if kind == "rating":
            opening, stop = self._draw(rng, "summing up", only), self._draw(rng, "stop", only)
            return np.column_stack([opening, verdict, stop])
        if kind in ("aroma", "taste"):
            faulty = rng.random(len(level)) < 0.8 - 0.4 * level
            detail = self._draw(rng, "note", np.where(faulty, len(word_lists.FAMILIES), family))
        else:
            detail = self._draw(rng, "head" if kind == "appearance" else "carbonation", only)
        return np.column_stack([self._draw(rng, f"{kind} opening", family), detail, verdict])
