"""The user's cache: what dcspc can make again, shared by all of their commands."""

import hashlib
import os
from functools import cache
from importlib import import_module
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "DCSPC_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("dcspc"))


@cache
def code_key(*packages: str) -> str:
    """Of dcspc's source in these packages, such as "core.inputs". Unlike the version, it changes
    with every install from a checkout."""
    digest = hashlib.sha256()
    for package in packages:
        (folder,) = import_module(f"dcspc.{package}").__path__
        for path in sorted(Path(folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
