"""Every refusal has one shape: `{"error": ..., "field": ...}`."""

from collections.abc import Mapping

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from aftertaste.errors import AftertasteError, InputError
from aftertaste.server.schemas import MAX_BODY_BYTES

_TYPE_NAMES = {
    "[key]",
    "str",
    "int",
    "float",
    "constrained-str",
    "constrained-int",
    "constrained-float",
}


class FieldError(InputError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}")
        self.field = field


def refusal(
    status: int, error: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    return JSONResponse({"error": error[:1000], "field": field and field[:200]}, status, headers)


def too_large() -> JSONResponse:
    limit = f"body: larger than {MAX_BODY_BYTES >> 20} MB. Send it in smaller batches."
    return refusal(413, limit, "body")


async def handle_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return _invalid(request, error)
    if isinstance(error, HTTPException):
        return refusal(error.status_code, f"{error.detail}. See /docs.", headers=error.headers)
    return refusal(422, str(error), getattr(error, "field", None))


HANDLED = (RequestValidationError, HTTPException, AftertasteError)


def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return refusal(400, f"body: not valid JSON ({first['ctx']['error']}).", "body")
    if isinstance(first.get("input"), bytes):
        return refusal(415, "Content-Type: send the body as application/json.", "Content-Type")
    where, *path = first["loc"]
    # Pydantic ends a path with the member of a union that it tried.
    if len(path) > 1 and path[-1] in _TYPE_NAMES and first["type"] != "extra_forbidden":
        path.pop()
    field = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".") or where
    message = "there is no such field" if first["type"] == "extra_forbidden" else first["msg"]
    return refusal(422, f"{field[:200]}: {message}.", field)
