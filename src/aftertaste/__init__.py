"""Turn a file of reviews into a model that predicts ratings, explains them and recommends items."""

import importlib
from typing import TYPE_CHECKING, Any

from aftertaste.errors import AftertasteError, InputError, ModelFileError, OptionError, OutputError

if TYPE_CHECKING:
    from aftertaste.analysis import insights
    from aftertaste.model.evaluation import evaluate
    from aftertaste.model.model import Model, load
    from aftertaste.model.results import Evaluation
    from aftertaste.model.training import train
    from aftertaste.plain import to_json
    from aftertaste.reports import report
    from aftertaste.reviews import ReadOptions, Reviews, convert, generate, read, write_table
    from aftertaste.server import serve
    from aftertaste.shards import use_threads
    from aftertaste.studies import study

__version__ = "0.1.0"

__all__ = [
    "AftertasteError",
    "Evaluation",
    "InputError",
    "Model",
    "ModelFileError",
    "OptionError",
    "OutputError",
    "ReadOptions",
    "Reviews",
    "convert",
    "evaluate",
    "generate",
    "insights",
    "load",
    "read",
    "report",
    "serve",
    "study",
    "to_json",
    "train",
    "use_threads",
    "write_table",
]

# Each name is imported on first use, so that `--help` does not wait for Polars and Numba.
_MODULES = {
    "analysis": ["insights"],
    "model.evaluation": ["evaluate"],
    "model.model": ["Model", "load"],
    "model.results": ["Evaluation"],
    "model.training": ["train"],
    "plain": ["to_json"],
    "reports": ["report"],
    "reviews": ["ReadOptions", "Reviews", "convert", "generate", "read", "write_table"],
    "server": ["serve"],
    "shards": ["use_threads"],
    "studies": ["study"],
}


def _import_on_use(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:
    __getattr__ = _import_on_use
