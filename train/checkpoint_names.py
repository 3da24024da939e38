"""A pretrained network's weights, under the names of its published checkpoints.

transformers renames its modules between releases, but goes on reading what it has ever saved.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load
from torch import Tensor

TOWER = "vision_model"  # of an image-and-text model

# Models of format 3 hold the inner names of whichever release wrote them: DINOv2's and ViT's here.
_LAYER = r"^(?:encoder\.layer|layers)\.(\d+)\."
_FROM_INNER_NAMES = (
    (_LAYER + r"attention\.q_proj", r"encoder.layer.\1.attention.attention.query"),
    (_LAYER + r"attention\.k_proj", r"encoder.layer.\1.attention.attention.key"),
    (_LAYER + r"attention\.v_proj", r"encoder.layer.\1.attention.attention.value"),
    (_LAYER + r"attention\.o_proj", r"encoder.layer.\1.attention.output.dense"),
    (r"^layers\.(\d+)\.mlp\.fc1", r"encoder.layer.\1.intermediate.dense"),
    (r"^layers\.(\d+)\.mlp\.fc2", r"encoder.layer.\1.output.dense"),
    (r"^layers\.", "encoder.layer."),
)


class Loaded(NamedTuple):
    model: Any
    missing: dict[str, Tensor]  # its weights that the checkpoint lacks, left as they were drawn


def from_pretrained(kind: Any, folder: Path | None, **options: Any) -> Loaded:
    with _quietly(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model, found = kind.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **options
        )
    weights = model.state_dict()
    return Loaded(model, {name: weights[name] for name in sorted(found["missing_keys"])})


def checkpoint_of(network: Any) -> dict[str, Tensor]:
    if not hasattr(network, "save_pretrained"):  # a tower, in early releases of transformers 5
        return dict(network.state_dict())
    with _quietly(), tempfile.TemporaryDirectory() as folder:
        network.save_pretrained(folder)
        shards = [load(path.read_bytes()) for path in Path(folder).glob("*.safetensors")]
    return {name.removeprefix(f"{TOWER}."): one for shard in shards for name, one in shard.items()}


def from_checkpoint(config: dict[str, Any], weights: dict[str, Tensor]) -> Loaded:
    """Rebuild what `checkpoint_of` was given, or a network whose inner names were stored."""
    from transformers import MODEL_MAPPING, AutoConfig

    with _quietly():
        settings = AutoConfig.for_model(**config)
        kind = MODEL_MAPPING[type(settings)]
        with torch.device("meta"):
            prefix = f"{TOWER}." * hasattr(kind(settings), TOWER)

    def loaded(named: dict[str, Tensor]) -> Loaded:
        whole = {prefix + name: one for name, one in named.items()}
        model, missing = from_pretrained(kind, None, config=settings, state_dict=whole)
        return Loaded(model, {n: one for n, one in missing.items() if n.startswith(prefix)})

    if not (found := loaded(weights)).missing:
        return found
    renamed = loaded({_checkpoint_name(name): one for name, one in weights.items()})
    return min(found, renamed, key=lambda one: len(one.missing))


def _checkpoint_name(name: str) -> str:
    for inner, published in _FROM_INNER_NAMES:
        name = re.sub(inner, published, name)
    return name


@contextmanager
def _quietly() -> Iterator[None]:
    """Leave out transformers' reports and bars, and then put the program's own choices back."""
    from transformers import logging

    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
