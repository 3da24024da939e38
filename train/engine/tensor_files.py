"""Tensors and some JSON in one safetensors file, which appears whole or not at all."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from ...core.files import replacing

_FACTS = "progress"  # the name in 0.2.0's checkpoints
_SAME = "same"


class Contents(NamedTuple):
    tensors: dict[str, Tensor]
    facts: dict[str, Any]


def write_contents(path: Path, contents: Contents) -> None:
    """A tensor with several names is written once."""
    firsts: dict[int, str] = {}
    names = {name: firsts.setdefault(id(one), name) for name, one in contents.tensors.items()}
    tensors = {name: contents.tensors[name].contiguous() for name in firsts.values()}
    others = {name: first for name, first in names.items() if name != first}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as out:
        out.write(save(tensors, {_FACTS: as_json(contents.facts), _SAME: as_json(others)}))


def read_facts(path: Path) -> dict[str, Any]:
    with safe_open(path, "pt") as file:
        return dict(json.loads(file.metadata()[_FACTS]))


def read_contents(path: Path, device: str = "cpu") -> Contents:
    with safe_open(path, "pt", device) as file:
        # Copied, since on Windows a file cannot be replaced while it is mapped.
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        others = json.loads(file.metadata().get(_SAME, "{}"))
        tensors |= {name: tensors[first] for name, first in others.items()}
        return Contents(tensors, json.loads(file.metadata()[_FACTS]))


def nested(folder: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{folder}/{name}": one for name, one in tensors.items()}


def under(folder: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return starting_with(f"{folder}/", tensors)


def starting_with(start: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Give the tensors whose names start so, under the rest of their names."""
    return {n.removeprefix(start): one for n, one in tensors.items() if n.startswith(start)}


def digest(value: object) -> str:
    return hashlib.sha256(as_json(value, sort_keys=True).encode()).hexdigest()


def as_json(value: object, sort_keys: bool = False) -> str:
    """A search over settings gives NumPy's numbers."""
    return json.dumps(value, sort_keys=sort_keys, default=lambda number: number.tolist())
