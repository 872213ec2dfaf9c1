"""The lists that a model hands out, as tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import get_args

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.caller import option
from aftertaste._core.progress import log, track
from aftertaste._core.wording import quoted
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Labels
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.recommend.attribution import Listed
from aftertaste.recommend.catalog import Filters
from aftertaste.recommend.flavour.profiles import FlavourProfiles
from aftertaste.recommend.inputs import MatchedItems
from aftertaste.recommend.lookup import Id, find_item
from aftertaste.recommend.menu_table import menu_table
from aftertaste.recommend.person import Person, find_user
from aftertaste.recommend.ranker import RankBy, UserProfile
from aftertaste.recommend.reasons import Reasons
from aftertaste.recommend.recommender import Recommender
from aftertaste.recommend.selection import top_k
from aftertaste.recommend.steering import Steering, similarity_to

DEFAULT_LENGTH = 10
MAX_LENGTH = 10_000
_ROWS_A_FRAME = 20_000
_LIKING_WEIGHTS = {True: 0.5, False: 0.2}
"""Beside the fit to a wish, for someone whose taste is known and for anyone."""


@dataclass(frozen=True)
class RecommendQuery:
    """What kind of list is asked for."""

    n: int
    filters: Filters
    aspect: str | None
    rank_by: RankBy | None
    steering: Steering | None = None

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
    flavours: FlavourProfiles | None

    def for_person(
        self, person: Person, menu: MatchedItems | None, query: RecommendQuery
    ) -> pl.DataFrame:
        query = self._checked(query)
        if menu is None:
            table = self._from_catalog(person, query)
        else:
            table = self._from_menu(person, menu, query)
        if not table.height:
            log.info(self._why_empty(query, has_candidates=menu is not None))
        return table

    def for_everyone(self, query: RecommendQuery) -> Iterator[pl.DataFrame]:
        query = self._checked(query)
        recommender, users = self.recommender, self.recommender.histories.users
        if not len(users):
            raise InputError(
                f"This model holds no users. Give someone's {option('ratings')} instead."
            )
        allowed = query.filters.passed_by(recommender.catalog.features)
        step = max(_ROWS_A_FRAME // query.n, 1)

        def frame(start: int) -> pl.DataFrame:
            profiles = [*map(recommender.known_user, range(start, min(start + step, len(users))))]
            chosen = recommender.ranker.best_for_each(
                profiles, query.n, allowed, query.order, query.aspect
            )
            embeddings = map(recommender.embeddings.take, chosen)
            texts = self._reasons.for_users(
                [*map(Listed, profiles, chosen, embeddings)], query.order
            )
            user_codes = np.repeat(np.arange(len(chosen)) + start, [len(each) for each in chosen])
            indices = np.concatenate(chosen)
            predictions = self._predict(recommender.catalog.take(indices), user_codes, query.aspect)
            table = recommender.catalog.rows(indices).with_columns(
                prediction=self._shown(predictions), reason=pl.Series(texts, dtype=pl.String)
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
        catalog = self.recommender.catalog
        own, allowed = find_item(catalog, item), filters.passed_by(catalog.features)
        scores = similarity_to(self.recommender, own)
        allowed[own] = False
        indices = top_k(np.where(allowed, scores, -np.inf), n)
        return catalog.rows(indices).hstack(
            [
                pl.Series("similarity", scores[indices].astype(np.float64)),
                self._shown(self._predict(catalog.take(indices), -1, None)),
                pl.Series("flag", [None] * len(indices), pl.String),
            ]
        )

    def neighbors(self, user: Id, n: int) -> pl.DataFrame:
        check_length(n)
        histories, index = self.recommender.histories, find_user(self.recommender, user)
        if index < 0:
            raise InputError(f"The model has no user {quoted([str(user)])} to find neighbours for.")
        if not len(histories.of_user(index)[0]):
            raise InputError(f"The user {quoted([str(user)])} has rated no item that has an id.")
        return self.recommender.neighbors.nearest(histories.users.names[index], n)

    def _from_catalog(self, person: Person, query: RecommendQuery) -> pl.DataFrame:
        recommender, profile, steering = self.recommender, person.profile, query.steering
        allowed = query.filters.passed_by(recommender.catalog.features)
        allowed[person.may_have_had()] = False
        if steering:
            indices = self._steered(person, *steering.shortlist(allowed, 5 * query.n), query)
        else:
            indices = recommender.ranker.best(profile, query.n, allowed, query.order, query.aspect)
        items, embeddings = recommender.catalog.take(indices), recommender.embeddings.take(indices)
        predictions = self._predict_for(profile, items, embeddings, query.aspect)
        if query.order == "rating":
            order = np.argsort(-predictions, kind="stable")[: query.n]
            indices, predictions = indices[order], predictions[order]
            embeddings = embeddings.take(order)
        texts = steering.reasons(indices) if steering else [""] * len(indices)
        if not all(texts):
            # Taste enters a steered list only through the predicted rating.
            usual = self._reasons.for_person(
                person, indices, embeddings, "rating" if steering else query.order
            )
            texts = [text or other for text, other in zip(texts, usual, strict=True)]
        flags = [None if person.is_known else "new user"] * len(indices)
        return recommender.catalog.rows(indices).hstack(
            [
                self._shown(predictions),
                pl.Series("reason", texts, pl.String),
                pl.Series("flag", flags, pl.String),
            ]
        )

    def _steered(self, person: Person, indices: Ints, fits: Floats, query: RecommendQuery) -> Ints:
        """Of the items that fit best, those that they would like. By rating, a few to spare."""
        if query.order == "rating":
            return indices[: 3 * query.n]
        liking = self._liking(person, self.recommender.embeddings.take(indices))
        weight = _LIKING_WEIGHTS[person.is_known]
        return indices[top_k(fits + weight * np.log(liking), query.n)]

    def _from_menu(self, person: Person, menu: MatchedItems, query: RecommendQuery) -> pl.DataFrame:
        recommender, indices, steering = self.recommender, menu.indices, query.steering
        embeddings = ItemEmbeddings.of(recommender.factors, menu.features)
        predictions = self._predict_for(person.profile, menu.features, embeddings, query.aspect)
        scores = None
        if steering:
            is_listed = np.isin(np.arange(len(recommender.catalog)), indices)
            scores = np.append(steering.scores(is_listed, len(indices)), -np.inf)[indices]
            scores += _LIKING_WEIGHTS[person.is_known] * np.log(self._liking(person, embeddings))
        elif query.rank_by == "pick":
            chances = recommender.ranker.chances(person.profile)
            scores = np.append(chances, chances.min())[indices] * self._liking(person, embeddings)
        order = "rating" if steering else query.rank_by or "rating"
        texts = self._reasons.for_person(person, indices, embeddings, order)
        if steering and scores is not None:
            (fitting,) = np.nonzero(np.isfinite(scores))
            for row, text in zip(fitting, steering.reasons(indices[fitting]), strict=True):
                texts[row] = text or texts[row]
        table = menu_table(person, menu, embeddings, predictions, scores, texts, query.aspect)
        table = table.with_columns(self._shown(table["prediction"]))
        allowed = query.filters.passed_by(Dataset.of(table, menu.features.schema))
        return table.filter(allowed)

    def _liking(self, person: Person, embeddings: ItemEmbeddings) -> Floats:
        return self.recommender.ranker.liking(person.profile.embedding.predict(embeddings))

    @property
    def _reasons(self) -> Reasons:
        return Reasons(self.recommender, self.flavours)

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

    def _shown(self, predictions: Floats | pl.Series) -> pl.Series:
        """A model with no ratings has no predictions to show."""
        column = pl.Series("prediction", predictions)
        return column.clear(len(column)) if self.recommender.catalog.schema.implicit else column

    def _checked(self, query: RecommendQuery) -> RecommendQuery:
        self._check_aspect(query.aspect)
        schema = self.recommender.catalog.schema
        if query.rank_by == "rating":
            schema.require_ratings("rank by rating")
        return replace(query, rank_by="pick") if schema.implicit else query

    def _check_aspect(self, aspect: str | None) -> None:
        if aspect is not None and aspect not in self.recommender.aspects:
            known = ", ".join(self.recommender.aspects) or "none"
            raise OptionError(
                f"There is no aspect {quoted([str(aspect)])}. The model has: {known}."
            )

    def _why_empty(self, query: RecommendQuery, *, has_candidates: bool) -> str:
        if query.filters != Filters():
            return "Nothing is left to recommend within these filters."
        if query.steering and not has_candidates:
            return "Nothing is left to recommend that has these flavours and has not been rated."
        if has_candidates:
            return "Nothing is left to recommend: there are no candidates."
        return (
            "Nothing is left to recommend: every item that the model knows has been rated. "
            f"Give a menu or a wish list with {option('candidates')}."
        )
