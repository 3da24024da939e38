"""Adding to a manifest without changing those that exist.

`model_id` and `revision` are hashes of the manifest's JSON. So released fields keep their order,
and every later one is declared with `added_later`.
"""

from typing import Any

from pydantic import Field


def added_later(default: Any) -> Any:
    """A field that is written only where it is not at its default."""
    return Field(default, exclude_if=lambda value: value == default)
