"""The user's cache: what dcspc can make again, shared by all of their commands."""

import os
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "DCSPC_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("dcspc"))
