"""The endpoints."""

import asyncio
import base64
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar
from weakref import WeakKeyDictionary

import orjson
import polars as pl
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.routing import APIRoute

from aftertaste._core.json import to_json
from aftertaste.errors import AftertasteError, InputError
from aftertaste.io import ReadOptions
from aftertaste.model.explain import Explanation
from aftertaste.model.model import Model
from aftertaste.model.novelty import Asked
from aftertaste.model.state import CannotRecommendError
from aftertaste.recommend.flavour.item_description import ItemDescription
from aftertaste.recommend.flavour.taste import Taste
from aftertaste.recommend.lookup import UnknownItemError
from aftertaste.recommend.request_notes import collected_remarks
from aftertaste.server import schemas
from aftertaste.server.batching import (
    MicroBatcher,
    PredictOptions,
    Values,
    predict_slice,
    row_values,
    slices,
)
from aftertaste.server.error_responses import FieldError
from aftertaste.server.metrics import MEDIA_TYPE
from aftertaste.server.reload import LiveModel, LoadedModel

T = TypeVar("T")

_Count = Annotated[int, Query(ge=1, le=schemas.MAX_RESULTS, description="How many to return.")]
_Name = Annotated[str, Query(max_length=schemas.MAX_NAME_CHARACTERS)]
_NAMING_AN_ITEM = ("/recommend", "/similar", "/describe")
_FLAVOURS_LISTED = 24


class _StrictRequest(Request):
    async def json(self) -> Any:
        # Unlike the standard parser, this refuses NaN, half a surrogate pair and endless nesting.
        return orjson.loads(await self.body())


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            response = await handle(_StrictRequest(request.scope, request.receive))
            # Read last, so that no answer of a new model bears the old one's version.
            response.headers[schemas.VERSION_HEADER] = request.app.state.live.current.version
            return response

        return handle_strictly


class _SerialRunner:
    """Runs calls off the event loop, one at a time.

    More at once would only queue for the interpreter, ahead of single requests.
    """

    def __init__(self) -> None:
        # A lock belongs to one event loop, and an application may outlive its loop.
        self._locks: WeakKeyDictionary[object, asyncio.Lock] = WeakKeyDictionary()

    async def run(self, work: Callable[..., T], *args: Any, **named: Any) -> T:
        loop = asyncio.get_running_loop()
        async with self._locks.setdefault(loop, asyncio.Lock()):
            return await loop.run_in_executor(None, partial(work, *args, **named))


class Endpoints:
    def __init__(self, live: LiveModel) -> None:
        self._live, self._batcher = live, MicroBatcher()
        self._batches, self._others = _SerialRunner(), _SerialRunner()

    def add_to(self, router: APIRouter) -> set[str]:
        """Add the endpoints, and return their paths."""
        refused: Any = {"4XX": {"model": schemas.Problem, "description": "The request is refused."}}
        unknown: Any = {404: {"model": schemas.NoSuchItem, "description": "No such item."}}
        endpoints = (
            ("POST", "/predict", self.predict, schemas.Prediction),
            ("POST", "/predict/batch", self.predict_batch, schemas.BatchResponse),
            ("POST", "/explain", self.explain, Explanation),
            ("POST", "/recommend", self.recommend, schemas.RecommendedItems),
            ("GET", "/similar", self.similar, schemas.SimilarItems),
            ("GET", "/items", self.items, schemas.FoundItems),
            ("GET", "/describe", self.describe, ItemDescription),
            ("POST", "/taste", self.taste, Taste),
            ("POST", "/matches", self.matches, schemas.MatchedRatings),
            ("GET", "/health", self.health, schemas.Health),
            ("GET", "/metrics", self.metrics, None),
        )
        for method, path, endpoint, response in endpoints:
            router.add_api_route(
                path,
                endpoint,
                methods=[method],
                response_model=response,
                response_class=JSONResponse if response else PlainTextResponse,
                responses=refused | (unknown if path in _NAMING_AN_ITEM else {}),
                operation_id=endpoint.__name__,
                route_class_override=_StrictRoute,
            )
        return {path for _, path, *_ in endpoints}

    async def predict(self, request: schemas.PredictRequest) -> Response:
        """A rating and its interval, from whatever the row carries."""
        current = self._live.current
        options = PredictOptions(current.model, request.level, request.probabilities)
        prediction = await self._batcher.predict(options, row_values(request, options.model))
        self._count(current, [request], [prediction])
        return _json(prediction)

    async def predict_batch(self, request: schemas.BatchRequest) -> Response:
        """The same for many rows, in their order."""
        current, predictions = self._live.current, []
        options = PredictOptions(current.model, request.level, request.probabilities)
        for indices in slices(request.rows):
            predictions += await self._batches.run(predict_slice, options, request.rows, indices)
        self._count(current, request.rows, predictions)
        return _json({"predictions": predictions})

    def _count(
        self, loaded: LoadedModel, rows: Sequence[schemas.Row], predictions: list[Values]
    ) -> None:
        asked = [
            Asked(each["evidence"], row.user not in (None, ""), row.item not in (None, ""))
            for row, each in zip(rows, predictions, strict=True)
        ]
        loaded.tally.count(asked)
        self._live.metrics.count_predictions(asked)

    async def explain(self, request: schemas.ExplainRequest) -> Response:
        """One prediction, split into what each word and each other part adds.

        Offsets count Unicode code points in the answer's `text`.
        """
        model = self._live.current.model
        values = row_values(request, model)
        try:
            return _json(await self._others.run(model.explain, values, level=request.level))
        except AftertasteError:
            PredictOptions(model, request.level, False).check_fields(values)
            raise

    async def recommend(self, request: schemas.RecommendRequest) -> Response:
        """What to try next, with reasons, for a known user, a list of ratings, or anyone.

        `find`, `like`, `more` and `less` steer it by flavour. `candidates` ranks a menu instead.
        """
        model, asked = self._live.current.model, _one_person(request)
        if request.aspect is not None and request.aspect not in model.schema.aspects:
            raise FieldError("aspect", "the model has no such aspect. /health lists them.")
        # Which field is at fault is known only where few were given.
        suspects = ("find", "more", "less", "ratings", "candidates", "style", "maker", "abv")
        field = next((name for name in (*suspects, "user") if name in asked), None)
        return await self._answer(field, partial(_with_notes, model.recommend, **asked), "like")

    async def similar(self, item: _Name, n: _Count = 10) -> Response:
        """The items most like one item, which is given by id or by name."""
        model = self._live.current.model
        return await self._answer("item", lambda: {"items": model.similar(item, n=n)})

    async def items(self, query: _Name = "", n: _Count = 10) -> Response:
        """Search for items by name, maker or style. With no query, the most reviewed."""
        found = await self._others.run(self._live.current.model.find_items, query, n=n)
        return _json({"items": found})

    async def describe(self, item: _Name) -> Response:
        """What an item tastes like, what is praised and faulted, and its standing."""
        return await self._answer("item", partial(self._live.current.model.describe, item))

    async def taste(self, request: schemas.TasteRequest) -> Response:
        """A person's likes and dislikes, and where they differ from the crowd."""
        describe = partial(self._live.current.model.describe, **_one_person(request))
        return await self._answer("user" if request.ratings is None else "ratings", describe)

    async def matches(self, request: schemas.MatchRequest) -> Response:
        """Which of the model's items a person's ratings are of. Nothing is stored.

        The rows, less `asked`, `confidence` and `flag`, serve as `ratings` in other requests. With
        an empty body, a model of one person's ratings lists those.
        """
        model, ratings = (
            self._live.current.model,
            request.model_dump(exclude_none=True).get("ratings"),
        )
        reading: ReadOptions = (
            {"scale": (request.scale[0], request.scale[1])} if request.scale else {}
        )
        if (export := request.export) is None:
            return await self._answer(
                "ratings", partial(_with_notes, model.match_ratings, ratings, reading=reading)
            )
        if ratings is not None:
            raise FieldError("export", "give either ratings or an export, not both.")
        return await self._answer(
            "export", partial(_with_notes, _match_export, model, export, reading)
        )

    async def _answer(
        self, field: str | None, work: Callable[[], object], item: str = "item"
    ) -> Response:
        """A refusal names `field`, or for an unknown item, the field `item`."""
        try:
            return _json(await self._others.run(work))
        except UnknownItemError as error:
            refusal = {"error": f"{item}: {error}", "field": item, "suggestions": error.suggestions}
            return _json(refusal, 404)
        except AftertasteError as error:
            # No field is at fault where the model could answer no such request.
            if field is None or isinstance(error, CannotRecommendError):
                raise
            raise FieldError(field, str(error)) from error

    async def health(self) -> Response:
        """Which model is being served, what it can answer, and how much of its input is new."""
        live, current = self._live, self._live.current
        model, schema = current.model, current.model.schema
        users = model.recommender.histories.users.names if model.recommender else []
        assert schema.scale is not None
        return _json(
            schemas.Health(
                status="ok",
                model=live.path.name.encode(errors="replace").decode(),
                learner=model.name,
                rows=model.rows,
                loaded=current.time.isoformat(timespec="milliseconds"),
                version=current.version,
                evidence=model.evidence,
                scale=schemas.Range(**asdict(schema.scale)),
                aspects={name: schemas.Range(**asdict(s)) for name, s in schema.aspects.items()},
                features=schema.features,
                recommends=model.can_recommend,
                flavours=model.flavours.commonest(_FLAVOURS_LISTED) if model.flavours else [],
                sole_user=users[0] if len(users) == 1 else None,
                synthetic=schema.synthetic,
                reload_error=live.reload_error,
                predictions=current.tally.rows,
                novelty={
                    flag: schemas.Novelty(**asdict(each))
                    for flag, each in current.tally.shares().items()
                },
            ).model_dump()
        )

    async def metrics(self) -> Response:
        """Requests, their times, and predictions of what is new, in Prometheus' text format."""
        return Response(self._live.metrics.exposition(), media_type=MEDIA_TYPE)


def _one_person(request: schemas.TasteRequest) -> dict[str, Any]:
    """The fields that were given."""
    if request.user is not None and request.ratings is not None:
        raise FieldError("ratings", "give either a user or ratings, not both.")
    return request.model_dump(exclude_none=True)


def _with_notes(work: Callable[..., pl.DataFrame], *args: Any, **named: Any) -> dict[str, object]:
    with collected_remarks() as notes:
        return {"items": work(*args, **named), "notes": notes}


def _match_export(model: Model, export: str, reading: ReadOptions) -> pl.DataFrame:
    try:
        content = base64.b64decode(export, validate=True)
    except ValueError:
        raise InputError("this is not Base64.") from None
    with TemporaryDirectory(prefix="aftertaste-") as folder:
        path = Path(folder, "export")
        path.write_bytes(content)
        try:
            matches = model.match_ratings(path, reading=reading)
        except AftertasteError as error:
            raise InputError(str(error).replace(str(path), "The file")) from None
    if matches.height > schemas.MAX_RATINGS:
        raise InputError(f"it has more than {schemas.MAX_RATINGS:,} items. Use the command.")
    return matches


def _json(content: object, status: int = 200) -> Response:
    return Response(to_json(content, indent=False), status, media_type="application/json")
