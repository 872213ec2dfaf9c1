"""The trained model that users hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias, Unpack

import numpy as np
import polars as pl

from aftertaste.errors import InputError, OptionError
from aftertaste.features.evidence import Evidence
from aftertaste.features.rows import Features
from aftertaste.files import PathLike
from aftertaste.model.calibration import LEVEL, check_level
from aftertaste.model.explanation import Explanation, explain_row
from aftertaste.model.fingerprints import Fingerprints
from aftertaste.model.predictor import Predictions, Predictor
from aftertaste.model.recommending.catalogue import Filters, Range, Wanted
from aftertaste.model.recommending.given import Candidates, Ratings
from aftertaste.model.recommending.lists import Id, Lists, Wish
from aftertaste.model.recommending.recommender import RankBy, Recommender
from aftertaste.model.recommending.sharing import without_users
from aftertaste.model.results import Evaluation
from aftertaste.model.storage import load_state, save_state
from aftertaste.reviews import ReadOptions, Schema, Source, clean_rows, read_batches
from aftertaste.shards import use_threads
from aftertaste.state import State

Values: TypeAlias = Sequence[str | None] | Sequence[Mapping[str, object]]
Rows: TypeAlias = "str | Mapping[str, object] | Values | Source"

_FLAGS = ("", " (new user)", " (new item)", " (new user, new item)")
_EVIDENCE_LABELS = pl.Series("evidence", [Evidence(k).label + f for f in _FLAGS for k in range(8)])


@dataclass(frozen=True, eq=False, repr=False)
class Model(State):
    name: str
    """The learner, as `--model` names it."""
    settings: dict[str, Any]
    """The options that were given, and those that validation chose."""
    rows: int
    schema: Schema
    predictor: Predictor
    fingerprints: Fingerprints
    recommender: Recommender | None = None
    evaluation: Evaluation | None = field(default=None, metadata={"saved": False})
    """How it did on held-out rows. Only a model fresh from `train` has this."""

    def __repr__(self) -> str:
        return f"<aftertaste.Model {self.name}: {self.rows:,} reviews, {', '.join(self.evidence)}>"

    @property
    def evidence(self) -> list[str]:
        """The mixes of evidence that it can answer from."""
        return [kind.label for kind in self.predictor.router.kinds]

    def predict(
        self,
        rows: Rows,
        *,
        level: float = LEVEL,
        probabilities: bool = False,
        aspect_scores: bool = False,
        threads: int | None = None,
        **reading: Unpack[ReadOptions],
    ) -> pl.DataFrame:
        """The rows, in order, with `prediction`, `low`, `high` and `evidence`.

        `rows` is a text, a dict of column values, a list of either, a frame, or the `Path` of a
        file. `probabilities` adds a column `p_<class>` for each rating class, and
        `aspect_scores` a column `predicted_<aspect>` for each aspect, from the text alone.
        """
        with use_threads(threads):
            batches = list(
                self.predict_batches(rows, level, probabilities, aspect_scores, **reading)
            )
        return batches[0] if len(batches) == 1 else pl.concat(batches, how="diagonal_relaxed")

    def predict_batches(
        self,
        rows: Rows,
        level: float = LEVEL,
        probabilities: bool = False,
        aspect_scores: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> Iterator[pl.DataFrame]:
        """As `predict`, a piece at a time, in memory that does not grow with the file."""
        check_level(level)
        answers = partial(self._answers, level, probabilities, aspect_scores)
        if (values := _plain_values(rows)) is not None:
            clean = clean_rows(values, self.schema)
            yield _beside(clean, answers(clean))
            return
        for batch in read_batches(rows, like=self.schema, **reading):
            yield _beside(batch.raw, answers(batch.clean))

    def explain(
        self,
        text: str | Mapping[str, object] | None = None,
        *,
        level: float = LEVEL,
        **values: object,
    ) -> Explanation:
        """Split one prediction into contributions. Give a text, column values, or both."""
        check_level(level)
        given = dict(text) if isinstance(text, Mapping) else {"text": text}
        clean = clean_rows([given | values], self.schema)
        cleaned_text = (clean["text"][0] if "text" in clean.columns else None) or ""
        row = Features.of(clean, self.schema, spans=True)
        return explain_row(self.predictor, row, cleaned_text, level)

    @property
    def can_recommend(self) -> bool:
        return self.recommender is not None

    def recommend(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: "Ratings | None" = None,
        candidates: "Candidates | None" = None,
        aspect: str | None = None,
        style: Wanted = None,
        maker: Wanted = None,
        abv: Range | None = None,
        rank_by: RankBy | None = None,
        reading: ReadOptions | None = None,
        scale: tuple[float, float] | None = None,
    ) -> pl.DataFrame:
        """The best `n` items that a person has not rated, with `prediction`, `reason` and `flag`.

        The person is a `user` of the model, or anyone whose `ratings` are given: as a file, a
        frame, `{item: rating}` or a list of dicts. `candidates` ranks a menu in place of the
        model's items. `rank_by="pick"`, the default with no aspect and no menu, also weighs what
        the person is likely to try. `reading` says how to read the ratings, or else the menu.
        """
        wish = Wish(n, Filters(style, maker, abv), aspect, rank_by)
        options: ReadOptions = {**(reading or {}), "scale": scale} if scale else reading or {}
        return self._lists().for_person(user, ratings, candidates, wish, options)

    def recommend_all(
        self,
        n: int = 10,
        *,
        aspect: str | None = None,
        style: Wanted = None,
        maker: Wanted = None,
        abv: Range | None = None,
        rank_by: RankBy | None = None,
    ) -> Iterator[pl.DataFrame]:
        """Every user's list, with `user` and `rank`, a few thousand users to a frame."""
        return self._lists().for_everyone(Wish(n, Filters(style, maker, abv), aspect, rank_by))

    def similar(
        self,
        item: Id,
        n: int = 10,
        *,
        style: Wanted = None,
        maker: Wanted = None,
        abv: Range | None = None,
    ) -> pl.DataFrame:
        """The items most like one, given by id or name, in their public, style and maker."""
        return self._lists().similar(item, n, Filters(style, maker, abv))

    def neighbors(self, user: Id, n: int = 10) -> pl.DataFrame:
        """The users whose ratings agree most with this one's."""
        return self._lists().neighbors(user, n)

    def find_items(self, query: str = "", n: int = 10) -> pl.DataFrame:
        """The most rated items whose id, name, maker and style hold every word of `query`."""
        return self._lists().find(query, n)

    def without_histories(self) -> "Model":
        """A model to pass on, which holds no user's id, taste or ratings."""
        predictor, recommender = without_users(self.predictor, self.recommender, self.schema)
        no_rows = Fingerprints(self.fingerprints.hashes[:0].copy())
        return replace(self, predictor=predictor, recommender=recommender, fingerprints=no_rows)

    def _lists(self) -> Lists:
        if self.recommender is None:
            raise InputError(
                f"This {self.name} model cannot recommend. That takes the default model, or "
                "--model factors, trained on reviews that say which item each is about (--item)."
            )
        return Lists(self.recommender, self.predictor)

    def save(self, path: PathLike) -> None:
        save_state(self, path)

    def _answers(
        self, level: float, probabilities: bool, aspect_scores: bool, clean: pl.DataFrame
    ) -> list[pl.Series]:
        features = Features.of(clean, self.schema)
        result = self.predictor.predict(features, level)
        columns = [pl.Series(name, getattr(result, name)) for name in ("prediction", "low", "high")]
        columns.append(self._evidence_column(features, result))
        if probabilities:
            shares = zip(
                self.predictor.classes.names, self.predictor.probabilities(result).T, strict=True
            )
            columns += [pl.Series(f"p_{name}", share) for name, share in shares]
        if aspect_scores:
            if not (scores := self.predictor.aspects_from_text(features)):
                raise OptionError("Aspect scores need a default model trained on text and aspects.")
            columns += [pl.Series(f"predicted_{n}", v, nan_to_null=True) for n, v in scores.items()]
        return columns

    def _evidence_column(self, features: Features, result: Predictions) -> pl.Series:
        """What each row was answered from, with a flag for an id that training never met."""
        codes, known = result.evidence.astype(np.uint32), self.predictor.known
        for flag, name in ((8, "user"), (16, "item")):
            if name in features.label_columns and name in known.labels:
                codes[features.known(name) & ~known.knows(features, name)] += flag
        return _EVIDENCE_LABELS.gather(codes)


def load(path: PathLike) -> Model:
    """Open a model that `Model.save` or `aftertaste train` wrote."""
    model: Model = load_state(path, Model)
    return model


def _plain_values(rows: Any) -> Values | None:
    """Texts or dicts as a list; None for anything that has to be read."""
    if isinstance(rows, str | Mapping):
        return [rows]  # type: ignore[return-value]
    if getattr(rows, "ndim", None) == 1 or isinstance(rows, pl.Series):
        return list(rows)
    is_plain = isinstance(rows, list | tuple) and (
        not rows or isinstance(rows[0], str | Mapping | None)
    )
    return rows if is_plain else None


def _beside(table: pl.DataFrame, answers: list[pl.Series]) -> pl.DataFrame:
    """Add our columns. One of the input's that has the same name is kept as `input_<name>`."""
    ours, renamed = {answer.name for answer in answers}, {}
    for name in ours.intersection(table.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in table.columns:
            renamed[name] = f"input_{renamed[name]}"
    return (table.rename(renamed) if renamed else table).hstack(answers)
