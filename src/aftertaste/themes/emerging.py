"""Complaints that are new in one group of reviews, found from its wording.

Themes are learned from the whole file, where a new complaint is small: its wordings fall under
several themes or none, and one without a word of blame is read as neutral. Set against an earlier
group, its words and word pairs stand out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import bdtrc

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.text.clauses import MARK, clause_roles
from aftertaste.text.sentiment import negation_roles, token_valences, word_valences
from aftertaste.text.word_vectors import unit_rows, word_frequencies, word_vectors
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.find import SAMPLE_BYTES, SCHEMA, Themes, read_in_shards, sampled_rows
from aftertaste.themes.naming import usual_phrase
from aftertaste.themes.word_profile import WordProfile, informativeness, profile_words

_FEWEST_USES, _LEAST_RATIO = 8, 4
_CHANCE = 0.05
"""That any term of two like groups is tried as a complaint. It must then pass the other tests."""
_TERM_CHANCE = 0.002
"""The same for one term, which can only join a complaint."""
_RELATED = 0.28
"""The mean cosine above which two clusters of terms are one complaint."""
_LEAST_ODDS = 2
"""Clauses are taken in while the lower rated group has this many times as many."""
_PRAISE = 0.8
"""A clause this warm praises the subject of the complaint."""
_LEAST_SHARE, _LEAST_Z = 0.03, 3.0
_MOST_TERMS, _MOST_COMPLAINTS, _LISTED_WORDS = 400, 4, 8


@dataclass(frozen=True)
class _Complaint:
    words: list[str]
    """A name for it, and then its commonest subjects."""
    terms: list[tuple[str, str]]
    """Each word with the next, or with "" where any may follow."""
    centre: Floats
    direction: Floats
    """What tells its clauses from others, once the file's `centre` is taken off their words."""
    least_scores: list[float]
    """How far along `direction` a clause must lie: without one of the terms, and with one."""


def with_new_complaints(themes: Themes, table: pl.DataFrame, first: Mask, second: Mask) -> Themes:
    """Gather the complaints that the lower rated of two groups makes in words of its own.

    `table` is the one that gave `themes`. The masks hold rated reviews, and no copies.
    """
    if not (first.any() and second.any()):
        return themes
    ratings = table["rating"].to_numpy()
    worse = first if ratings[first].mean() < ratings[second].mean() else second
    sides = (np.flatnonzero(side) for side in (first, second))
    rows = np.concatenate([s[sampled_rows(table["text"][s], 0, SAMPLE_BYTES // 2)] for s in sides])
    if 0 < worse[rows].sum() < len(rows):
        for complaint in _new_complaints(table[rows], worse[rows]):
            themes = _with_complaint(themes, complaint, _passages(table["text"], complaint))
    return themes


def _new_complaints(sample: pl.DataFrame, worse: Mask) -> Iterator[_Complaint]:
    bags = ClauseBags.of(sample["text"])
    keys, clauses = _terms(bags)
    new, is_sure = _new_terms(keys, bags.clauses.rows[clauses], worse, sample)
    if not is_sure.any() or not (profile := profile_words(bags, sample)).is_english:
        return
    # A term needs a word that says something, and is no name of an item or a person.
    pairs = np.column_stack(np.divmod(new, len(bags.words) + 1))
    kept = np.append(profile.salience > 0, False)[pairs].any(axis=1)
    kept &= ~np.append(profile.is_name, False)[pairs].any(axis=1)
    pairs, holders = pairs[kept], _holders(new[kept], keys, clauses, len(bags.clauses))
    groups = _complaining_terms(bags, holders, is_sure[kept], _relative_ratings(sample), worse)
    clauses_of = [holders[members].sum(axis=0) > 0 for members in groups]
    centre = np.average(word_vectors(bags.words), axis=0, weights=_rarity(bags) * bags.counts)
    meanings, matrix, cool = _meanings(bags, centre), _words(bags), _tones(bags) <= _PRAISE
    for members, said in zip(groups, clauses_of, strict=True):
        if words := _subjects(bags, profile, said @ matrix, meanings):
            # The other complaints mark where this one ends, as the other group's clauses do.
            own = worse[bags.clauses.rows] & (said | ~np.any(clauses_of, axis=0))
            rule = _discriminant(unit_rows(matrix[cool] @ meanings), said[cool], own[cool])
            spelled = [*bags.words, ""]
            terms = [(spelled[a], spelled[b]) for a, b in pairs[members]]
            yield _Complaint(words, terms, centre, *rule)


def _relative_ratings(sample: pl.DataFrame) -> Floats:
    """Less the rating of the item's other reviews."""
    ratings = sample["rating"].to_numpy()
    if "item" not in sample.columns:
        return ratings
    return np.asarray(ratings - _among_others(ratings, np.ones(len(sample)), sample["item"]))


def _complaining_terms(
    bags: ClauseBags, holders: sparse.csr_array, is_sure: Mask, ratings: Floats, worse: Mask
) -> list[Ints]:
    """Cluster the terms by what their clauses mean, and give the clusters that are complaints."""
    rows, tones = bags.clauses.rows, _tones(bags)
    found: list[Ints] = []
    low = np.flatnonzero(holders @ ((ratings - ratings[worse].mean()) * worse)[rows] < 0)
    vectors = unit_rows((holders[low] @ _words(bags)) @ _meanings(bags, np.zeros(1)))
    for cluster in _clusters(vectors):
        said = holders[low[cluster]].sum(axis=0) > 0
        says = np.isin(np.arange(len(worse)), rows[said])
        # Low ratings alone would make a complaint of any new feature of a poor item.
        is_blame = is_sure[low[cluster]].any() and tones[said].mean() < 0
        if is_blame and _matters(ratings[worse], says[worse]):
            found.append(low[cluster])
    return sorted(found, key=min)[:_MOST_COMPLAINTS]


def _terms(bags: ClauseBags) -> tuple[Ints, Ints]:
    """A number for each use of a word or of a pair of words, and the clause that has it."""
    ids, blank = bags.tokens.ids.astype(np.int64), len(bags.words)
    is_word = clause_roles(bags.words)[ids] < MARK
    clauses = np.searchsorted(bags.clauses.starts, np.arange(len(ids)), side="right") - 1
    paired = np.flatnonzero(is_word[:-1] & is_word[1:] & (np.diff(clauses) == 0))
    keys = ids[is_word] * (blank + 1) + blank, ids[paired] * (blank + 1) + ids[paired + 1]
    return np.concatenate(keys), np.concatenate([clauses[is_word], clauses[paired]])


def _new_terms(keys: Ints, rows: Ints, worse: Mask, sample: pl.DataFrame) -> tuple[Ints, Mask]:
    """The terms that many more of the `worse` reviews use, surest first, and which are clear.

    The test is binomial, on that group's share of the words: in all, or in the other reviews of the
    same items or reviewers if that is greater. So a new item's or reviewer's words are not new.
    """
    sizes = np.bincount(rows, minlength=len(worse))
    shares = {"all": np.full(len(worse), worse[rows].mean())}
    shares |= {role: _among_others(worse, sizes, sample[role]) for role in _roles(sample)}
    used = pl.Series(keys * len(worse) + rows).unique().sort().to_numpy()
    uses = pl.DataFrame(shares | {"inside": worse})[used % len(worse)]
    counts = (
        uses.group_by(pl.Series("term", used // len(worse)), maintain_order=True)
        .agg(pl.sum("inside"), pl.len(), pl.mean(*shares))
        .filter(pl.col("len") >= _FEWEST_USES)
    )
    terms, inside, total = counts.select("term", "inside", "len").to_numpy().T
    share = counts.select(*shares).max_horizontal().to_numpy()
    chances = bdtrc(inside - 1, total, share)
    is_new = inside * (1 - share) >= _LEAST_RATIO * (total - inside) * share
    new = np.flatnonzero(is_new & (chances < _TERM_CHANCE))
    new = new[np.argsort(chances[new], kind="stable")][:_MOST_TERMS]
    return terms[new], chances[new] * len(terms) < _CHANCE


def _roles(sample: pl.DataFrame) -> list[str]:
    return [role for role in ("item", "user") if role in sample.columns]


def _among_others(values: Floats | Mask, weights: Floats | Ints, groups: pl.Series) -> Floats:
    """Each row's weighted mean over the rest of its group, and one average row."""
    codes, weighted = groups.rank("dense").fill_null(0).to_numpy(), values * weights
    total, weight = (np.bincount(codes, v)[codes] - v + v.mean() for v in (weighted, weights))
    return np.asarray(total / weight)


def _holders(terms: Ints, keys: Ints, clauses: Ints, count: int) -> sparse.csr_array:
    """Terms by clauses."""
    found, order = np.flatnonzero(np.isin(keys, terms)), np.argsort(terms)
    places = order[np.searchsorted(terms, keys[found], sorter=order)], clauses[found]
    return sparse.csr_array((np.ones(len(found), np.float32), places), (len(terms), count))


def _words(bags: ClauseBags) -> sparse.csr_array:
    return bags.word_matrix(clause_roles(bags.words) < MARK)


def _rarity(bags: ClauseBags) -> Floats:
    frequencies = word_frequencies(bags.words)
    return np.asarray(informativeness(frequencies) * (frequencies > 0))


def _meanings(bags: ClauseBags, centre: Floats) -> Floats:
    """Each word's vector less what the whole file shares, and shorter for an everyday word."""
    return np.asarray((word_vectors(bags.words) - centre) * _rarity(bags)[:, None], np.float32)


def _tones(bags: ClauseBags) -> Floats:
    roles, valences = negation_roles(bags.words), word_valences(bags.words)
    return bags.sums(token_valences(bags.tokens, roles, valences))


def _clusters(vectors: Floats) -> list[Ints]:
    """By average linkage, which does not let two complaints grow alike as they grow large."""
    from scipy.cluster.hierarchy import fcluster, linkage

    labels = np.zeros(len(vectors))
    if len(vectors) > 1:
        distances = (1 - vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].clip(0)
        labels = fcluster(linkage(distances, "average"), 1 - _RELATED, "distance")
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _discriminant(vectors: Floats, said: Mask, worse: Mask) -> tuple[Floats, list[float]]:
    """Fisher's direction for the clauses that have a term, and `_Complaint.least_scores`."""
    covariance = vectors.T @ vectors / len(vectors)
    covariance += np.eye(len(covariance)) * np.diag(covariance).mean()
    direction = unit_rows(np.linalg.solve(covariance, vectors[said & worse].sum(axis=0)))
    scores, least = vectors @ direction.astype(vectors.dtype), []
    gains = np.where(worse, 1 / worse.mean(), -_LEAST_ODDS / (1 - worse.mean()))
    for chosen in (~said, said):
        order = np.flatnonzero(chosen)[np.argsort(-scores[chosen], kind="stable")]
        # Less two standard errors, so that a lucky run of clauses is not taken in.
        steps = np.append(0, gains[order])
        taken = (np.cumsum(steps) - 2 * np.sqrt(np.cumsum(steps**2))).argmax()
        least.append(float(scores[order[taken - 1]]) - 1e-4 if taken else np.inf)
    return direction, least


def _matters(ratings: Floats, says: Mask) -> bool:
    """Whether enough of the reviews say it, and those are clearly rated below the rest."""
    shortfall = (ratings.mean() - ratings[says]).sum()
    error = ratings.std() * np.sqrt(says.sum() * (1 - says.mean()))
    return bool(says.mean() >= _LEAST_SHARE and shortfall > _LEAST_Z * error)


def _subjects(
    bags: ClauseBags, profile: WordProfile, counts: Floats, meanings: Floats
) -> list[str]:
    """The nouns that a complaint uses most, and that are central to its meaning."""
    cosines = meanings @ unit_rows(counts @ meanings)
    merits = counts * (counts > 2) * profile.nameable**0.5 * np.maximum(cosines, 0) ** 2
    merits *= np.abs(word_valences(bags.words)) < _PRAISE
    best = [word for word in np.argsort(-merits, kind="stable")[:_LISTED_WORDS] if merits[word]]
    names = [usual_phrase(bags, profile, word) for word in best[:1]]
    return names + [bags.words[word] for word in best]


def _passages(texts: pl.Series, complaint: _Complaint) -> pl.DataFrame:
    """The mentions of a complaint in the whole file, without their `theme`."""
    return read_in_shards(partial(_read_shard, complaint), texts)


def _read_shard(complaint: _Complaint, texts: pl.Series) -> pl.DataFrame:
    bags = ClauseBags.of(texts, spans=True)
    if not len(bags.clauses):
        return pl.DataFrame(schema=SCHEMA).drop("theme")
    ids = {word: number for number, word in enumerate([*bags.words, ""])}
    wanted = [ids[a] * len(ids) + ids[b] for a, b in complaint.terms if a in ids and b in ids]
    keys, clauses = _terms(bags)
    has_term = np.isin(np.arange(len(bags.clauses)), clauses[np.isin(keys, wanted)])
    scores = unit_rows(_words(bags) @ _meanings(bags, complaint.centre)) @ complaint.direction
    found = np.flatnonzero(scores >= np.take(complaint.least_scores, has_term))
    tones, (starts, ends) = _tones(bags)[found], bags.clauses.character_spans(bags.tokens)
    strengths = np.where(tones > _PRAISE, tones, np.minimum(tones, 0) - _PRAISE)
    columns = {"row": bags.clauses.rows[found], "start": starts[found], "end": ends[found]}
    columns |= {"polarity": np.sign(strengths), "strength": strengths}
    columns["typicality"] = scores[found].clip(0, 1)
    return pl.DataFrame(columns).cast({name: SCHEMA[name] for name in columns})


def _with_complaint(themes: Themes, complaint: _Complaint, passages: pl.DataFrame) -> Themes:
    """The passages move to one theme: one whose complaints they mostly make up, or a new one."""
    old = themes.mentions.with_row_index("place")
    shared = old.join(passages, on="row", suffix="_new").filter(
        pl.col("start") < pl.col("end_new"), pl.col("start_new") < pl.col("end")
    )
    old = old.with_columns(is_taken=pl.col("place").is_in(shared["place"].implode()))
    complaints = (pl.col("polarity") < 0).sum()
    hosts = old.group_by("theme").agg(pl.sum("is_taken"), complaints).sort("is_taken", "theme")
    hosts = hosts.filter(2 * pl.col("is_taken") > pl.max_horizontal("polarity", len(passages) / 2))
    unused = [word for word in complaint.words if word not in themes.words]
    subjects = set(complaint.words)
    fitting = [
        name
        for name in hosts["theme"].reverse()
        if all(subjects.intersection(part.split()) for part in name.split(" and "))
    ]
    name = [*fitting, *unused, *complaint.words][0]
    added = passages.with_columns(theme=pl.lit(name)).select(themes.mentions.columns)
    kept = old.filter(~pl.col("is_taken")).drop("place", "is_taken")
    mentions = pl.concat([kept, added]).sort("row", "start", maintain_order=True)
    words = themes.words | {
        name: [*dict.fromkeys([*themes.words.get(name, []), *complaint.words[1:]])]
    }
    return Themes(mentions, words).without_rare()
