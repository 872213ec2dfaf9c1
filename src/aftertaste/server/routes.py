"""The endpoints."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, TypeVar
from weakref import WeakKeyDictionary

import orjson
from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute

from aftertaste._core.json import to_json
from aftertaste.errors import AftertasteError
from aftertaste.model.explain import Explanation
from aftertaste.server import schemas
from aftertaste.server.batching import (
    MicroBatcher,
    PredictOptions,
    predict_slice,
    row_values,
    slices,
)
from aftertaste.server.error_responses import FieldError
from aftertaste.server.reload import LiveModel

T = TypeVar("T")

_Count = Annotated[int, Query(ge=1, le=schemas.MAX_RESULTS, description="How many to return.")]
_Name = Annotated[str, Query(max_length=schemas.MAX_NAME_CHARACTERS)]


class _StrictRequest(Request):
    async def json(self) -> Any:
        # Unlike the standard parser, this refuses NaN, half a surrogate pair and endless nesting.
        return orjson.loads(await self.body())


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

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

    def add_to(self, router: APIRouter) -> None:
        refused: Any = {"4XX": {"model": schemas.Problem, "description": "The request is refused."}}
        for method, path, endpoint, response in (
            ("POST", "/predict", self.predict, schemas.Prediction),
            ("POST", "/predict/batch", self.predict_batch, schemas.BatchResponse),
            ("POST", "/explain", self.explain, Explanation),
            ("POST", "/recommend", self.recommend, schemas.Items),
            ("GET", "/similar", self.similar, schemas.Items),
            ("GET", "/items", self.items, schemas.Items),
            ("GET", "/health", self.health, schemas.Health),
        ):
            router.add_api_route(
                path,
                endpoint,
                methods=[method],
                response_model=response,
                responses=refused,
                operation_id=endpoint.__name__,
                route_class_override=_StrictRoute,
            )

    async def predict(self, request: schemas.PredictRequest) -> Response:
        """A rating and its interval, from whatever the row carries."""
        options = PredictOptions(self._live.current.model, request.level, request.probabilities)
        return _json(await self._batcher.predict(options, row_values(request, options.model)))

    async def predict_batch(self, request: schemas.BatchRequest) -> Response:
        """The same for many rows, in their order."""
        options = PredictOptions(self._live.current.model, request.level, request.probabilities)
        predictions = []
        for indices in slices(request.rows):
            predictions += await self._batches.run(predict_slice, options, request.rows, indices)
        return _json({"predictions": predictions})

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
        """What to try next, with reasons, for a known user or from a list of ratings."""
        if request.user is not None and request.ratings is not None:
            raise FieldError("ratings", "give either a user or ratings, not both.")
        model, asked = self._live.current.model, request.model_dump(exclude_none=True)
        if request.aspect is not None and request.aspect not in model.schema.aspects:
            raise FieldError("aspect", "the model has no such aspect. /health lists them.")
        try:
            return _json({"items": await self._others.run(model.recommend, **asked)})
        except AftertasteError as error:
            raise FieldError(
                "user" if request.ratings is None else "ratings", str(error)
            ) from error

    async def similar(self, item: _Name, n: _Count = 10) -> Response:
        """The items most like one item."""
        try:
            found = await self._others.run(self._live.current.model.similar, item, n=n)
        except AftertasteError as error:
            raise FieldError("item", str(error)) from error
        return _json({"items": found})

    async def items(self, query: _Name = "", n: _Count = 10) -> Response:
        """Search for items by name, maker or style. With no query, the most reviewed."""
        found = await self._others.run(self._live.current.model.find_items, query, n=n)
        return _json({"items": found})

    async def health(self) -> Response:
        """Which model is being served, and what it can answer."""
        live, current = self._live, self._live.current
        model, schema = current.model, current.model.schema
        assert schema.scale is not None
        return _json(
            schemas.Health(
                status="ok",
                model=live.path.name.encode(errors="replace").decode(),
                learner=model.name,
                rows=model.rows,
                loaded=current.time.isoformat(timespec="milliseconds"),
                evidence=model.evidence,
                scale=schemas.Range(**asdict(schema.scale)),
                aspects={name: schemas.Range(**asdict(s)) for name, s in schema.aspects.items()},
                features=schema.features,
                recommends=model.can_recommend,
                synthetic=schema.synthetic,
                reload_error=live.reload_error,
            ).model_dump()
        )


def _json(content: object) -> Response:
    return Response(to_json(content, indent=False), media_type="application/json")
