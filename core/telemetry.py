"""The switches that stop libraries from reporting their use to their makers."""

import os

ONNXRUNTIME, HUGGING_FACE = "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"
_OFF = {ONNXRUNTIME: "1", HUGGING_FACE: "1", "RAY_USAGE_STATS_ENABLED": "0"}


def opt_out() -> None:
    """Set each switch that the user has not. Libraries read them once, and workers inherit them."""
    for variable, value in _OFF.items():
        if not os.environ.get(variable):
            os.environ[variable] = value


def is_off(variable: str) -> bool:
    """Say whether to tell a library directly, since a program may have loaded it before dcspc."""
    return os.environ.get(variable) == _OFF[variable]
