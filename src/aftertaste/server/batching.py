"""Predicting for many clients at once.

A call to the model costs nearly the same for ten rows as for one. Single requests that arrive
together therefore share a call on the event loop, and long batches go to a thread in short slices.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aftertaste.data.schema import COLUMNS
from aftertaste.errors import AftertasteError
from aftertaste.model.model import Model
from aftertaste.server.error_responses import FieldError
from aftertaste.server.schemas import Row

Values = dict[str, Any]

_Waiting = tuple["PredictOptions", Values, "asyncio.Future[Values]"]

_SLICE_ROWS, _SLICE_CHARACTERS = 100, 100_000
_OUTPUTS = ("prediction", "low", "high", "evidence")


@dataclass(frozen=True, eq=False)
class PredictOptions:
    model: Model
    level: float
    probabilities: bool

    def predict(self, rows: Sequence[Values]) -> list[Values]:
        frame = self.model.predict(rows, level=self.level, probabilities=self.probabilities)
        columns = [frame.get_column(name).to_list() for name in _OUTPUTS]
        results = [dict(zip(_OUTPUTS, row, strict=True)) for row in zip(*columns, strict=True)]
        if self.probabilities:
            shares = frame[:, frame.get_column_index("evidence") + 1 :]
            names = [name.removeprefix("p_") for name in shares.columns]
            for result, row in zip(results, shares.iter_rows(), strict=True):
                result["probabilities"] = dict(zip(names, row, strict=True))
        return results

    def check_fields(self, values: Values, prefix: str = "") -> None:
        """Raise the error of the first field that the model refuses when given alone."""
        schema = self.model.schema
        for name, value in values.items():
            try:
                self.model.predict({name: value})
            except AftertasteError as error:
                group = "aspects." * (name in schema.aspects) + "features." * (
                    name in schema.features
                )
                raise FieldError(f"{prefix}{group}{name}", str(error)) from error


def row_values(row: Row, model: Model, prefix: str = "") -> Values:
    """A request's row as `Model.predict` takes it."""
    values = {name: v for name, v in vars(row).items() if name in COLUMNS and v is not None}
    schema = model.schema
    texts = dict.fromkeys(("headline", "pros", "cons", *schema.sources.get("text", ())))
    groups: dict[str, Mapping[str, object]] = {
        "aspects": schema.aspects,
        "features": schema.features,
        "texts": texts,
    }
    for group, known in groups.items():
        given = getattr(row, group) or {}
        if unknown := [name for name in given if name not in known]:
            has = f"has only these: {', '.join(known)}" if known else "has none"
            raise FieldError(f"{prefix}{group}.{unknown[0]}", f"of {group}, this model {has}.")
        values |= given
    return {"text": None} | values


class MicroBatcher:
    def __init__(self) -> None:
        self._waiting: list[_Waiting] = []

    async def predict(self, options: PredictOptions, values: Values) -> Values:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._gather, 0)
        future: asyncio.Future[Values] = loop.create_future()
        self._waiting.append((options, values, future))
        try:
            return await future
        except AftertasteError:
            options.check_fields(values)
            raise

    def _gather(self, earlier: int) -> None:
        """Let the loop read its sockets again, for as long as that brings more requests."""
        if earlier < len(self._waiting) < _SLICE_ROWS:
            asyncio.get_running_loop().call_soon(self._gather, len(self._waiting))
        else:
            self._predict_waiting()

    def _predict_waiting(self) -> None:
        alike = defaultdict(list)
        for entry in self._waiting:
            options, values, _ = entry
            # The same fields too: a field that is absent may mean other than one that is null.
            alike[options.model, options.level, options.probabilities, *values].append(entry)
        self._waiting = []
        for entries in alike.values():
            self._predict_together([entry for entry in entries if not entry[2].done()])

    def _predict_together(self, entries: list[_Waiting]) -> None:
        try:
            results = entries[0][0].predict([values for _, values, _ in entries]) if entries else []
        except Exception as error:
            if len(entries) == 1:
                entries[0][2].set_exception(error)
            else:
                # One client's bad row must not fail the others'.
                for entry in entries:
                    self._predict_together([entry])
        else:
            for (_, _, future), result in zip(entries, results, strict=True):
                future.set_result(result)


def slices(rows: Sequence[Row]) -> Iterator[range]:
    start = characters = 0
    for stop, row in enumerate(rows, 1):
        characters += sum(len(text or "") for text in (row.text, *(row.texts or {}).values()))
        if stop - start == _SLICE_ROWS or characters >= _SLICE_CHARACTERS or stop == len(rows):
            yield range(start, stop)
            start, characters = stop, 0


def predict_slice(options: PredictOptions, rows: Sequence[Row], indices: range) -> list[Values]:
    values = [row_values(rows[at], options.model, f"rows[{at}].") for at in indices]
    try:
        return options.predict(values)
    except AftertasteError:
        for at, each in zip(indices, values, strict=True):
            options.check_fields(each, f"rows[{at}].")
        raise
