"""What a model holds, and the steps that its public methods share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from aftertaste._core.caller import option
from aftertaste._core.forks import check_not_forked
from aftertaste._core.serialization import State
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.evaluation.results import Evaluation
from aftertaste.io import ReadOptions
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.model.anonymize import rarely_rated, without_labels
from aftertaste.model.fingerprints import Fingerprints
from aftertaste.model.newcomer import for_newcomer
from aftertaste.recommend.catalog import Catalog
from aftertaste.recommend.flavour.profiles import FlavourProfiles
from aftertaste.recommend.inputs import Ratings
from aftertaste.recommend.lookup import Id
from aftertaste.recommend.person import Person, nobody
from aftertaste.recommend.queries import (
    RecommendationService,
)
from aftertaste.recommend.recommender import Recommender


class CannotRecommendError(InputError):
    """The model did not learn who likes what, so no request for a list would do."""


@dataclass(frozen=True, eq=False, repr=False)
class ModelState(State):
    """The fields of `Model`, which documents them."""

    name: str
    settings: dict[str, Any]
    rows: int
    schema: Schema
    predictor: CalibratedModel
    fingerprints: Fingerprints
    recommender: Recommender | None = None
    evaluation: Evaluation | None = field(default=None, metadata={"saved": False})
    flavours: FlavourProfiles | None = None

    def __post_init__(self) -> None:
        if self.flavours is not None:
            items = len(self.recommender.catalog) if self.recommender else None
            self.require(len(self.flavours.reviews) == items, "a flavour profile for each item")

    @cached_property
    def _catalog(self) -> Catalog:
        """Its items, even if it cannot recommend them."""
        if self.recommender:
            return self.recommender.catalog
        items = self.predictor.known.items
        return Catalog(items, self.schema, np.ones(len(items.index), np.intp))

    def _predictor_for(self, ratings: "Ratings | None") -> CalibratedModel:
        if ratings is None:
            return self.predictor
        return for_newcomer(self.predictor, self._lists().recommender, ratings, self.rows)

    def _someone(
        self, user: Id | None, ratings: "Ratings | None", reading: ReadOptions | None
    ) -> Person:
        person = Person.of(self._lists().recommender, user, ratings, reading or {})
        if ratings is None and not person.is_known:
            raise InputError(f"{nobody(user)}. Give {option('user')} or {option('ratings')}.")
        return person

    def _lists(self) -> RecommendationService:
        check_not_forked()
        if self.recommender is None:
            raise CannotRecommendError(
                f"This {self.name} model cannot recommend. That takes the default model, or "
                f"{option('model', 'factors')}, "
                f"trained on reviews that say which item each is about ({option('item')})."
            )
        return RecommendationService(self.recommender, self.predictor, self.flavours)

    def _anonymized(self) -> Self:
        if self.schema.personal or len(self.predictor.known.labels.get("user", ())) == 1:
            raise InputError(
                "All these reviews are one person's, so what the model knows of items is that "
                "person's history. It cannot be left out."
            )
        predictor = self.predictor.without_users()
        recommender = self.recommender and self.recommender.without_users(predictor)
        no_rows = Fingerprints(self.fingerprints.hashes[:0].copy())
        flavours = self.flavours and self.flavours.without_users()
        shared = replace(
            self,
            predictor=predictor,
            recommender=recommender,
            fingerprints=no_rows,
            flavours=flavours,
        )
        counts = recommender.catalog.counts if recommender else None
        return without_labels(shared, rarely_rated(predictor, counts))
