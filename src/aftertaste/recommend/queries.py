"""The lists that a model hands out, as tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import get_args

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.progress import log, track
from aftertaste._core.wording import quoted
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Labels
from aftertaste.io import ReadOptions, clean_rows
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.recommend.catalog import Filters
from aftertaste.recommend.inputs import (
    Candidates,
    MatchedItems,
    Ratings,
    read_candidates,
    read_ratings,
)
from aftertaste.recommend.reasons import item_similarity, reasons
from aftertaste.recommend.recommender import RankBy, Recommender, UserProfile, top_k

Id = str | int

MAX_LENGTH = 10_000
_ROWS_A_FRAME = 20_000


@dataclass(frozen=True)
class RecommendQuery:
    """What kind of list is asked for."""

    n: int
    filters: Filters
    aspect: str | None
    rank_by: RankBy | None

    def __post_init__(self) -> None:
        check_length(self.n)
        if self.rank_by not in (None, *get_args(RankBy)):
            raise OptionError(f"rank_by is pick or rating, not {self.rank_by!r}.")

    @property
    def order(self) -> RankBy:
        """Whoever asks for the best aroma means just that."""
        return self.rank_by or ("rating" if self.aspect else "pick")


def check_length(n: int) -> None:
    if not isinstance(n, Integral) or not 1 <= n <= MAX_LENGTH:
        raise OptionError(f"n must be a whole number from 1 to {MAX_LENGTH:,}, not {n!r}.")


@dataclass(frozen=True)
class RecommendationService:
    recommender: Recommender
    predictor: CalibratedModel

    def for_person(
        self,
        user: Id | None,
        ratings: "Ratings | None",
        candidates: "Candidates | None",
        query: RecommendQuery,
        reading: ReadOptions,
    ) -> pl.DataFrame:
        self._check_aspect(query.aspect)
        recommender, catalog = self.recommender, self.recommender.catalog
        if ratings is None:
            profile = recommender.known_user(self._find_user(user))
            name_of = self._namer(profile, None)
            if profile.user < 0:
                whom = (
                    "No user was named"
                    if user is None
                    else f"There is no user {quoted([str(user)])}"
                )
                log.info(f"{whom}, so this list is for anyone. Give --user or --ratings.")
        elif user is not None:
            raise OptionError("Give either a user of the model or someone's ratings, not both.")
        else:
            own, values = read_ratings(ratings, catalog, recommender.factors.mean, reading)
            profile = recommender.new_user(own.features, own.indices, values)
            name_of = self._namer(profile, own)
        if candidates is None:
            table = self._from_catalog(profile, name_of, query)
        else:
            matched = read_candidates(candidates, catalog, reading if ratings is None else {})
            table = self._from_candidates(profile, name_of, matched, query)
        if not table.height:
            log.info(self._why_empty(query, has_candidates=candidates is not None))
        return table

    def for_everyone(self, query: RecommendQuery) -> Iterator[pl.DataFrame]:
        self._check_aspect(query.aspect)
        recommender, users = self.recommender, self.recommender.histories.users
        if not len(users):
            raise InputError("This model holds no users. Give someone's --ratings instead.")
        allowed = query.filters.passed_by(recommender.catalog.features)
        step = max(_ROWS_A_FRAME // query.n, 1)

        def frame(start: int) -> pl.DataFrame:
            chosen, texts = [], []
            for profile in map(recommender.known_user, range(start, min(start + step, len(users)))):
                indices = recommender.best(profile, query.n, allowed, query.order, query.aspect)
                embeddings = recommender.embeddings.take(indices)
                texts += reasons(
                    recommender, profile, indices, embeddings, self._namer(profile, None)
                )
                chosen.append(indices)
            user_codes = np.repeat(np.arange(len(chosen)) + start, [len(each) for each in chosen])
            indices = np.concatenate(chosen)
            predictions = self._predict(recommender.catalog.take(indices), user_codes, query.aspect)
            table = recommender.catalog.rows(indices).with_columns(
                prediction=predictions, reason=pl.Series(texts, dtype=pl.String)
            )
            if query.order == "rating":
                table = table[np.lexsort((-predictions, user_codes))]
            ranks = np.arange(len(user_codes)) - np.searchsorted(user_codes, user_codes) + 1
            names = pl.Series(Labels(users.names, user_codes).values(), dtype=pl.String)
            return pl.DataFrame({"user": names, "rank": ranks}).hstack(table)

        starts = range(0, len(users), step)
        return map(frame, track(starts, "Recommending", len(starts)))

    def similar(self, item: Id, n: int, filters: Filters) -> pl.DataFrame:
        check_length(n)
        recommender, catalog = self.recommender, self.recommender.catalog
        own, allowed = self._find_item(item), filters.passed_by(catalog.features)
        if is_known := len(own):
            embeddings = recommender.embeddings
            scores = item_similarity(recommender, own, embeddings.take(own), None, embeddings)[:, 0]
            allowed[own] = False
            indices = top_k(np.where(allowed, scores, -np.inf), n)
            similarity = scores[indices]
        else:
            log.info(f"The model has no item {quoted([str(item)])}, so this list is for anyone.")
            indices = recommender.best(recommender.known_user(-1), n, allowed, "pick")
            similarity = np.full(len(indices), np.nan)
        return catalog.rows(indices).hstack(
            [
                pl.Series("similarity", similarity.astype(np.float64), nan_to_null=True),
                pl.Series("prediction", self._predict(catalog.take(indices), -1, None)),
                pl.Series("flag", [None if is_known else "new item"] * len(indices), pl.String),
            ]
        )

    def neighbors(self, user: Id, n: int) -> pl.DataFrame:
        check_length(n)
        histories, index = self.recommender.histories, self._find_user(user)
        if index < 0:
            raise InputError(f"The model has no user {quoted([str(user)])} to find neighbours for.")
        if not len(histories.of_user(index)[0]):
            raise InputError(f"The user {quoted([str(user)])} has rated no item that has an id.")
        return self.recommender.neighbors.nearest(histories.users.names[index], n)

    def find(self, query: str, n: int) -> pl.DataFrame:
        check_length(n)
        catalog = self.recommender.catalog
        indices = catalog.search(str(query), n)
        return catalog.rows(indices).hstack([pl.Series("ratings", catalog.counts[indices])])

    def _from_catalog(
        self, profile: UserProfile, name_of: Callable[[int], str], query: RecommendQuery
    ) -> pl.DataFrame:
        recommender = self.recommender
        allowed = query.filters.passed_by(recommender.catalog.features)
        indices = recommender.best(profile, query.n, allowed, query.order, query.aspect)
        embeddings = recommender.embeddings.take(indices)
        predictions = self._predict_for(
            profile, recommender.catalog.take(indices), embeddings, query.aspect
        )
        if query.order == "rating":
            order = np.argsort(-predictions, kind="stable")
            indices, predictions = indices[order], predictions[order]
            embeddings = embeddings.take(order)
        texts = reasons(recommender, profile, indices, embeddings, name_of)
        table = recommender.catalog.rows(indices)
        return _with_answers(table, predictions, texts, [_flags(profile)] * len(indices))

    def _from_candidates(
        self,
        profile: UserProfile,
        name_of: Callable[[int], str],
        matched: MatchedItems,
        query: RecommendQuery,
    ) -> pl.DataFrame:
        recommender = self.recommender
        embeddings = ItemEmbeddings.of(recommender.factors, matched.features)
        predictions = scores = self._predict_for(
            profile, matched.features, embeddings, query.aspect
        )
        if query.rank_by == "pick":
            chances = recommender.chances(profile)
            chances = np.append(chances, chances.min())[matched.indices]
            scores = chances * recommender.liking(profile.embedding.predict(embeddings))
        table = matched.described()
        allowed = query.filters.passed_by(Dataset.of(table, matched.features.schema))
        rows = top_k(np.where(allowed, scores, -np.inf), query.n)
        indices = matched.indices[rows]
        texts = reasons(recommender, profile, indices, embeddings.take(rows), name_of)
        tried = set(profile.tried.tolist())
        flags = [
            _flags(
                profile, "new item" if index < 0 else "already rated" if index in tried else None
            )
            for index in indices.tolist()
        ]
        return _with_answers(table[rows], predictions[rows], texts, flags)

    def _predict_for(
        self, profile: UserProfile, items: Dataset, embeddings: ItemEmbeddings, aspect: str | None
    ) -> Floats:
        if profile.user >= 0 or not len(profile.tried):
            return self._predict(items, profile.user, aspect)
        return self._finish(profile.embedding.predict(embeddings).astype(np.float64), items, aspect)

    def _predict(self, items: Dataset, users: Ints | int, aspect: str | None) -> Floats:
        """What `Model.predict` gives for these users and items."""
        codes = np.broadcast_to(users, len(items))
        labels = {
            **items.label_columns,
            "user": Labels(self.recommender.histories.users.names, codes),
        }
        rows = replace(items, label_columns=labels)
        return self._finish(self.predictor.predict(rows).prediction, rows, aspect)

    def _finish(self, overall: Floats, rows: Dataset, aspect: str | None) -> Floats:
        if aspect is None:
            return overall.clip(self.predictor.scale.low, self.predictor.scale.high)
        scale = rows.schema.aspects[aspect]
        return self.recommender.aspects[aspect].apply(overall, rows).clip(scale.low, scale.high)

    def _find_user(self, user: Id | None) -> int:
        """Negative for an unknown user. A model of one person's ratings needs no name."""
        users = self.recommender.histories.users
        if user is None:
            return 0 if len(users) == 1 else -1
        return int(users.find(clean_rows([{"user": user}], Schema())["user"])[0])

    def _find_item(self, item: Id) -> Ints:
        """One index, or none."""
        catalog = self.recommender.catalog
        indices = read_candidates([item], catalog, {}).indices
        if (indices >= 0).any() or not any(map(str.isalpha, str(item))):
            return indices[indices >= 0]
        indices = catalog.search(str(item), 1, whole_words=True)
        for row in catalog.rows(indices).select(pl.col(pl.String)).rows():
            log.info(f"Took {quoted([str(item)])} to mean {quoted([*filter(None, row)])}.")
        return indices

    def _namer(self, profile: UserProfile, own: MatchedItems | None) -> Callable[[int], str]:
        def name_of(position: int) -> str:
            index = int(profile.tried[position])
            if own is None or index >= 0:
                return self.recommender.catalog.titles[index]
            row = own.table.row(position, named=True)
            return str(row.get("item_name") or row.get("item") or row.get("maker"))

        return name_of

    def _check_aspect(self, aspect: str | None) -> None:
        if aspect is not None and aspect not in self.recommender.aspects:
            known = ", ".join(self.recommender.aspects) or "none"
            raise OptionError(
                f"There is no aspect {quoted([str(aspect)])}. The model has: {known}."
            )

    def _why_empty(self, query: RecommendQuery, *, has_candidates: bool) -> str:
        if query.filters != Filters():
            return "Nothing is left to recommend within these filters."
        if has_candidates:
            return "Nothing is left to recommend: there are no candidates."
        return (
            "Nothing is left to recommend: every item that the model knows has been rated. "
            "Give a menu or a wish list with --candidates."
        )


def _flags(profile: UserProfile, of_item: str | None = None) -> str | None:
    is_unknown = profile.user < 0 and not len(profile.tried)
    return ", ".join(filter(None, ["new user" if is_unknown else None, of_item])) or None


def _with_answers(
    table: pl.DataFrame, predictions: Floats, texts: list[str], flags: list[str | None]
) -> pl.DataFrame:
    return table.hstack(
        [
            pl.Series("prediction", predictions),
            pl.Series("reason", texts, pl.String),
            pl.Series("flag", flags, pl.String),
        ]
    )
