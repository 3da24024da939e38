"""Joining or starting a Ray cluster, and sharing a machine's memory among its workers."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from filelock import FileLock

from ...core.decoding.memory import process_budget
from ...core.errors import ServerError, first_line
from ...core.machine import usable_cores


def connect(address: str) -> None:
    options = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            _start_local(options)
        else:
            ray.init(address, **options)
    except (ConnectionError, ValueError) as error:
        raise ServerError(
            f"Cannot join Ray at {address} ({first_line(error)}). Check it, or use --ray local."
        ) from error
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)


def _start_local(options: dict[str, Any]) -> None:
    """Left to itself, Ray listens on every interface, and its API server asks the cloud metadata
    addresses where it runs, even with usage statistics off. Neither has a public switch."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with (
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, **options)


def share_memory(cores: int) -> None:
    """In a worker. An image that is too large for its share waits for the machine's one turn."""
    budget = process_budget()
    budget.shared = budget.shared * min(cores, usable_cores()) // (2 * usable_cores())
    node = ray.get_runtime_context().get_node_id()
    budget.beyond_shared = FileLock(Path(tempfile.gettempdir(), f"dcspc-{node[:16]}.lock"))
