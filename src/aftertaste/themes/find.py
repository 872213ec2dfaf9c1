"""From a table of reviews to its themes and their mentions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste.parallel import parallel_map
from aftertaste.text.clauses import CONTINUES
from aftertaste.text.tokens import cut_into_shards
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.discovery import discover_themes
from aftertaste.themes.polarity import PolarityModel, fit_polarity
from aftertaste.themes.scoring import ThemeScorer
from aftertaste.themes.seeded import grow_themes
from aftertaste.themes.word_profile import profile_words

SAMPLE_BYTES = 4_000_000
"""How much text the themes and the weights of polarity are learned from."""
_FEWEST_REVIEWS = 3
_MOST_JOINED = 3
"""How many clauses one passage may hold."""
SCHEMA = pl.Schema(
    {
        "row": pl.Int64(),
        "start": pl.Int32(),
        "end": pl.Int32(),
        "theme": pl.String(),
        "polarity": pl.Int8(),
        "strength": pl.Float32(),
        "typicality": pl.Float32(),
    }
)


@dataclass(frozen=True)
class Themes:
    """The themes of some reviews.

    Attributes
    ----------
    mentions
        A row for each passage and theme: `row` (the position in the table), `start` and `end`
        (characters of its text), `theme`, `polarity` (1, 0 or -1), `strength` (signed) and
        `typicality` (how surely the passage is about the theme, from 0 to 1).
    words
        Each theme's words, commonest first.
    """

    mentions: pl.DataFrame
    words: dict[str, list[str]]

    def without_rare(self) -> "Themes":
        """Only the themes that at least three reviews mention."""
        # The first mentions of a large file nearly always settle it.
        if _common(self.mentions.head(100_000)) >= self.words.keys():
            return self
        common = _common(self.mentions)
        words = {name: own for name, own in self.words.items() if name in common}
        return Themes(self.mentions.filter(pl.col("theme").is_in(list(words))), words)


def _common(mentions: pl.DataFrame) -> set[str]:
    support = mentions.group_by("theme").agg(pl.col("row").n_unique())
    return set(support.filter(pl.col("row") >= _FEWEST_REVIEWS)["theme"])


def find_themes(
    table: pl.DataFrame, *, named: Mapping[str, Sequence[str]] | None = None, seed: int = 0
) -> Themes:
    """Find what the reviews talk about, and where.

    Parameters
    ----------
    table
        A clean table with `text`. A `rating`, if present, helps to tell praise from complaint.
    named
        Themes of your own, each with its seed words, if any. Exactly these are returned.
    seed
        Chooses the sample that a large table's themes are learned from.
    """
    sample = table[sampled_rows(table["text"], seed, SAMPLE_BYTES)]
    bags = ClauseBags.of(sample["text"])
    if not len(bags.clauses):
        return Themes(SCHEMA.to_frame(), {name: [] for name in named or ()})
    profile = profile_words(bags, sample)
    scorer = grow_themes(profile, named) if named else discover_themes(bags, profile)
    read = partial(_read_shard, scorer, fit_polarity(bags, sample, profile))
    themes = Themes(read_in_shards(read, table["text"]), scorer.words())
    return themes if named else themes.without_rare()


def read_in_shards(read: Callable[[pl.Series], pl.DataFrame], texts: pl.Series) -> pl.DataFrame:
    """Join what `read` gives for each shard, with `row` counted from the first text of all."""
    parts, passed = [], 0
    for count, part in parallel_map(lambda own: (len(own), read(own)), cut_into_shards([texts])):
        parts.append(part.with_columns(pl.col("row") + passed))
        passed += count
    return pl.concat(parts)


def sampled_rows(texts: pl.Series, seed: int, size: int) -> Ints:
    """Random rows with text, in order, that hold about `size` bytes."""
    order = np.random.default_rng(seed).permutation(len(texts))
    sizes = texts.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    order = order[sizes[order] > 0]
    return np.sort(order[: np.searchsorted(np.cumsum(sizes[order]), size) + 1])


def _read_shard(scorer: ThemeScorer, polarity: PolarityModel, texts: pl.Series) -> pl.DataFrame:
    """The mentions in some texts.

    Clauses of a sentence that go on about one theme, with one polarity, make one passage.
    """
    bags = ClauseBags.of(texts, spans=True)
    if not len(bags.clauses):
        return SCHEMA.to_frame()
    clauses, themes, typicality = scorer.mentions(bags)
    strengths = polarity.strengths(bags)[clauses]
    signs = np.sign(strengths)
    opens = (np.diff(clauses, prepend=-2) != 1) | (bags.clauses.links[clauses] != CONTINUES)
    opens |= (np.diff(themes, prepend=-1) != 0) | (np.diff(signs, prepend=2) != 0)
    places = np.arange(len(clauses))
    first = np.flatnonzero((places - np.maximum.accumulate(places * opens)) % _MOST_JOINED == 0)
    sizes = np.diff(first, append=len(clauses))
    starts, ends = bags.clauses.character_spans(bags.tokens)
    columns = [
        bags.clauses.rows[clauses[first]],
        starts[clauses[first]],
        ends[clauses[first + sizes - 1]],
        pl.Series(scorer.names, dtype=pl.String).gather(themes[first]),
        signs[first],
        np.add.reduceat(strengths, first) / sizes,
        np.add.reduceat(typicality, first) / sizes,
    ]
    mentions = pl.DataFrame(dict(zip(SCHEMA, columns, strict=True))).cast(SCHEMA)
    return mentions[np.argsort(clauses[first], kind="stable")]
