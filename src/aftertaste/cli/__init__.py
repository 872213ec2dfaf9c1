"""The `aftertaste` command. Each command is a function in the module of the same name."""

import importlib
import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from aftertaste._core.caller import naming_flags
from aftertaste._core.files import unwinding_when_stopped
from aftertaste.cli.startup import collecting_garbage, lasting_objects
from aftertaste.cli.terminal import logging_to_stderr, progress_bars, say, standard_output
from aftertaste.errors import AftertasteError

COMMANDS = (
    "demo",
    "inspect",
    "convert",
    "train",
    "update",
    "predict",
    "explain",
    "recommend",
    "describe",
    "evaluate",
    "insights",
    "study",
    "serve",
)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A usage error quotes the misplaced argument, which may be a URL with a password."""
        try:
            with naming_flags():
                return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := vars(error).get("message"), str):
                from aftertaste.io.databases.url import without_secrets

                vars(error)["message"] = without_secrets(message)
            raise


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        help="Turn a file of reviews into a model that predicts ratings, explains them and "
        "recommends items.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS:
        command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        app.command()(collecting_garbage(command))
    return app


def main() -> None:
    # Our own threads share the cores. BLAS threads that spin beside them only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with (
            lasting_objects(),
            unwinding_when_stopped(),
            standard_output(),
            logging_to_stderr(),
            progress_bars(),
        ):
            build_app()(prog_name="aftertaste")
    except AftertasteError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        place = error.filename or "the disk or standard output"
        say(f"Error: Could not use {place}: {error.strerror or error}.")
        sys.exit(1)
    except MemoryError:
        say("Error: there is not enough memory. Use fewer rows, or --model ridge with --memory.")
        sys.exit(1)
