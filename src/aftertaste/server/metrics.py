"""Metrics for Prometheus. Every label's values come from a fixed set, and none from a request."""

import math
import os
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aftertaste.model.novelty import Asked, NoveltyTally
from aftertaste.model.predict_io import FLAGS

MEDIA_TYPE = prometheus.CONTENT_TYPE_PLAIN_0_0_4
_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    """One application's metrics. Counters run on when the model is replaced."""

    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(name, meaning, labels, "aftertaste", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> prometheus.Gauge:
            return prometheus.Gauge(
                name, meaning, labels, "aftertaste", registry=registry,
                multiprocess_mode="mostrecent",
            )  # fmt: skip

        seconds = prometheus.Histogram(
            "request_seconds", "The time to answer.", ["route"], "aftertaste", registry=registry,
            buckets=_SECONDS,
        )  # fmt: skip
        # Finding a label's series takes longer than adding to it.
        self._seconds = cache(seconds.labels)
        self._requests = cache(counter("requests", "Answers given.", "route", "status").labels)
        self._predictions = cache(counter("predictions", "Rows predicted.", "evidence").labels)
        checked = counter("checked_predictions", "Rows with a text, a user or an item.", "flag")
        self._checked = {flag: checked.labels(flag) for flag in FLAGS}
        flagged = counter("flagged_predictions", "Rows in which it was new.", "flag")
        self._flagged = {flag: flagged.labels(flag) for flag in FLAGS}
        self._training = gauge("training_flagged_ratio", "That share of training's rows.", "flag")
        self._rows = gauge("model_rows", "Reviews that the model has learned from.")
        self._loaded = gauge("model_loaded_timestamp_seconds", "When the model was loaded.")
        self.reload_failed = gauge("model_reload_failed", "1 while a newer file is not taken up.")

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def count_predictions(self, predictions: Iterable[Asked]) -> None:
        for asked, rows in Counter(predictions).items():
            self._predictions(asked.evidence.partition(" (")[0]).inc(rows)
            for flag in filter(asked.could_have, FLAGS):
                self._checked[flag].inc(rows)
                if flag in asked.evidence:
                    self._flagged[flag].inc(rows)

    def describe_model(self, rows: int, tally: NoveltyTally) -> None:
        """Take note of a model that has just been loaded."""
        shares = {flag: each.training for flag, each in tally.shares().items()}
        for flag in FLAGS:
            share = shares.get(flag)
            self._training.labels(flag).set(math.nan if share is None else share)
        self._rows.set(rows)
        self._loaded.set_to_current_time()
        self.reload_failed.set(0)

    def exposition(self) -> bytes:
        """Prometheus' text format, summed over the workers if there are several."""
        shared = _SHARED_FOLDER in os.environ
        return prometheus.generate_latest(MultiProcessCollector(None) if shared else self._registry)  # type: ignore[no-untyped-call]


class Measured:
    """Counts and times every request. Any path but `routes` is counted as "other"."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        started = time.perf_counter()

        def count(status: int) -> None:
            route = path if path in self._routes else "other"
            self._metrics.count_request(route, status, time.perf_counter() - started)

        async def send_counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_counted)
        except Exception:
            count(500)  # Starlette sends that answer from further out.
            raise


@contextmanager
def shared_by_workers() -> Iterator[None]:
    """Processes that start within this block keep their metrics where each can read them all."""
    if _SHARED_FOLDER in os.environ:
        yield
        return
    with TemporaryDirectory(prefix="aftertaste-") as folder:
        os.environ[_SHARED_FOLDER] = folder
        try:
            yield
        finally:
            del os.environ[_SHARED_FOLDER]
