"""Numbers and commands in messages and pages."""

import re
import shlex
import sys


def counted(count: int, plural: str) -> str:
    """Such as "1 image" and "1,200 images"."""
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def quoted(argument: str) -> str:
    """Quote a path for this system's shell. cmd.exe knows only double quotes."""
    if sys.platform != "win32":
        return shlex.quote(argument)
    return argument if re.fullmatch(r"[\w.:\\/-]+", argument) else f'"{argument}"'
