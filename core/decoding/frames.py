"""From a stack over depth or time to the one image that the user chose."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ImageError, InputError

AS_BANDS = "bands"  # the pages of a file that does not say what they are
_CHOICE = r"([1-9][0-9]{0,8}|middle|max|min|mean)"
PATTERN = rf"^({AS_BANDS}|{_CHOICE}(,{_CHOICE})*)$"

Axis = tuple[str, int]  # what lies along it, and how many


def checked_frame(frame: int | str | None) -> str | None:
    if frame is None:
        return None
    text = "".join(str(frame).lower().split())
    if not re.match(PATTERN, text):
        raise InputError(
            f"The frame cannot be {frame!r}. Give a number from 1, middle, max, min, mean or bands."
        )
    return text


def choices_for(axes: Sequence[Axis], frame: str | None) -> list[int | str]:
    """For each axis of a stack, an index or a projection."""
    words = frame.split(",") if frame and frame != AS_BANDS else []
    if len(words) == 1 and (not words[0].isdigit() or words[0] == "1"):
        words *= len(axes)
    if axes and len(words) != len(axes):
        raise ImageError(_refusal(axes))
    choices: list[int | str] = []
    for word, (noun, count) in zip(words, axes, strict=False):
        if word.isdigit() and int(word) > count:
            raise ImageError(f"has {count:,} {noun}, so it has no frame {word} (--frame)")
        choices.append(int(word) - 1 if word.isdigit() else {"middle": count // 2}.get(word, word))
    return choices


def reduced(stack: NDArray[Any], choices: Sequence[int | str]) -> NDArray[Any]:
    """Without its leading axes, in its own type."""
    for choice in choices:
        if isinstance(choice, int):
            stack = stack[choice]
        elif choice == "mean":
            mean = stack.mean(0, np.float64)
            stack = (mean if stack.dtype.kind == "f" else np.rint(mean)).astype(stack.dtype)
        else:
            stack = stack.max(0) if choice == "max" else stack.min(0)
    return stack


def _refusal(axes: Sequence[Axis]) -> str:
    found = "is a stack of " + " by ".join(f"{count:,} {noun}" for noun, count in axes)
    if len(axes) > 1:
        return f"{found}: give --frame a number or a projection for each, such as 1,max"
    remedy = "give --frame a number from 1, middle, max, min or mean"
    return f"{found}: {remedy}" + ", or bands if each is a band" * (axes[0][0] == "pages")
