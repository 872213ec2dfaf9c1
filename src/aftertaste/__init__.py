"""Turn a file of reviews into a model that predicts ratings, explains them and recommends items."""

import importlib
from typing import TYPE_CHECKING, Any

from aftertaste._core import forks as _forks  # noqa: F401  It must see every fork from now on.
from aftertaste._core.version import __version__ as __version__
from aftertaste.errors import AftertasteError, InputError, ModelFileError, OptionError, OutputError

if TYPE_CHECKING:
    from aftertaste._core.json import to_json
    from aftertaste.analysis import insights
    from aftertaste.data.reviews import Reviews
    from aftertaste.data.synthetic.generator import generate
    from aftertaste.evaluation.results import Evaluation
    from aftertaste.io import ReadOptions, convert, read, write_table
    from aftertaste.model.evaluate import evaluate
    from aftertaste.model.loading import load
    from aftertaste.model.model import Model
    from aftertaste.model.train import train
    from aftertaste.parallel import use_threads
    from aftertaste.reports import report
    from aftertaste.server import serve
    from aftertaste.studies import study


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
    "model.evaluate": ["evaluate"],
    "model.loading": ["load"],
    "model.model": ["Model"],
    "evaluation.results": ["Evaluation"],
    "model.train": ["train"],
    "_core.json": ["to_json"],
    "reports": ["report"],
    "data.reviews": ["Reviews"],
    "data.synthetic.generator": ["generate"],
    "io": ["ReadOptions", "convert", "read", "write_table"],
    "server": ["serve"],
    "parallel": ["use_threads"],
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
