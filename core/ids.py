"""The one spelling of a file's id: its relative path, with a few characters percent-encoded."""

import os
import re
from urllib.parse import unquote_to_bytes

_ENCODED = re.compile(
    r"""
      %(?=[0-9A-Fa-f]{2})                # would be read back as an escape
    | [\x00-\x1f\x7f\\\udc80-\udcff]     # control characters, backslash, bytes that are not UTF-8
    | (?:^|(?<=;))[=+\-@]                # would start a formula in a spreadsheet
    | ^[ ] | [ ]$
    """,
    re.VERBOSE,
)


def id_of(relative_path: str | bytes) -> str:
    """`relative_path` has forward slashes."""
    text = os.fsencode(relative_path).decode("utf-8", "surrogateescape")
    return _ENCODED.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", text)


def path_of(image_id: str) -> str:
    """The relative path that an id spells."""
    return os.fsdecode(unquote_to_bytes(image_id))


def spelt(path: str | os.PathLike[str]) -> str:
    """For people to read. Bytes that are not UTF-8 cannot be shown."""
    return os.fsencode(path).decode(errors="replace")
