"""The model being served, which follows its file."""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from aftertaste._core.progress import log
from aftertaste.errors import OptionError
from aftertaste.model.loading import load
from aftertaste.model.model import Model
from aftertaste.model.novelty import NoveltyTally
from aftertaste.server.metrics import Metrics

CHECK_SECONDS = 0.5
_SAMPLE = "A short review, to warm up."


@dataclass(frozen=True)
class LoadedModel:
    model: Model
    time: datetime
    version: str
    """Changes with the file, and is the same in every worker."""
    tally: NoveltyTally
    """Of this model's predictions alone: what was new to the last one may be known to it."""

    @classmethod
    def of(cls, path: Path) -> "LoadedModel":
        version = hashlib.sha256(repr(_stamp(path)).encode()).hexdigest()[:16]
        model = load(path)
        return cls(model, datetime.now(UTC), version, NoveltyTally(model))


def warm_up_model(model: Model) -> None:
    """Use the model once, so that no request waits for a kernel or an index."""
    assert model.schema.scale is not None
    known = model.find_items("", n=1)["item"].to_list() if model.can_recommend else []
    if not model.schema.implicit:
        model.predict([{"text": _SAMPLE}, {"text": _SAMPLE, "user": "0", "item": [*known, "0"][0]}])
        model.predict(_SAMPLE)
        with suppress(OptionError):  # Not every learner can explain itself.
            model.explain(_SAMPLE)
    for item in known:
        model.recommend(ratings=[{"item": item, "rating": model.schema.scale.high}], n=1)


class LiveModel:
    """A request takes `current` once, so a swap never changes the model under it."""

    def __init__(self, path: Path, metrics: Metrics) -> None:
        self.path, self.metrics, self._seen = path, metrics, _stamp(path)
        self._take_up(LoadedModel.of(path))

    def _take_up(self, loaded: LoadedModel) -> None:
        self.metrics.describe_model(loaded.model.rows, loaded.tally)
        self.current = loaded
        self.reload_error: str | None = None

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            await asyncio.to_thread(self.refresh)

    def refresh(self) -> None:
        if (stamp := _stamp(self.path)) == self._seen:
            return
        self._seen = stamp
        try:
            loaded = LoadedModel.of(self.path)
            warm_up_model(loaded.model)
            self._take_up(loaded)
            log.warning(f"Loaded the new {self.path.name}.")
        except Exception as error:  # Whatever is wrong with the new file, the old model serves on.
            self.metrics.reload_failed.set(1)
            self.reload_error = str(error).replace(str(self.path), self.path.name)
            log.warning(f"Still serving the earlier model: {error}")


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
