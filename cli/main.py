"""The `dcspc` command: its sub-commands, and how a failure is shown."""

import logging
import os
import sys
from importlib import metadata
from typing import Annotated, NoReturn

import typer

from ..core.errors import DcspcError
from ..core.process import keep_pictures_in_one_block, quieten_decoders
from .answers import answers
from .correct import correct
from .cut import cut
from .demo import demo
from .doctor import doctor
from .evaluate import evaluate
from .export import export
from .info import info
from .label import label
from .name import name
from .report import report
from .review import review
from .serve import serve
from .train import train

# The first import of each that the base install lacks.
EXTRA_OF = {"ray": "ray"} | dict.fromkeys(
    ("torch", "onnx", "onnxscript", "safetensors", "transformers", "starlette", "uvicorn"),
    "train",
)
COMMANDS = (
    *(demo, train, review, cut, name, correct, answers, label, serve),
    *(report, evaluate, export, info, doctor),
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dcspc {metadata.version('dcspc')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn unlabelled images into named groups, a portable model and a labelling service."""


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # failures are reported once, by dcspc
    keep_pictures_in_one_block()
    quieten_decoders()
    logging.getLogger("dcspc").handlers = [logging.StreamHandler()]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except DcspcError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if (extra := EXTRA_OF.get(error.name or "")) is None:
            raise
        _fail(f'This needs {error.name}. Install dcspc with its extra: pip install ".[{extra}]".')
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        _fail(f"{error.strerror or error}{place}. Mend that, and run the same command again.")


def _fail(message: str) -> NoReturn:
    print("Error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(1)
