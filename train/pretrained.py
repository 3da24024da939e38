"""A frozen image model from Hugging Face, or from a folder, as an encoder."""

import hashlib
import json
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import InputError, first_line
from .encoder import Encoder

DEFAULT_NAME = "facebook/dinov2-small"
USUAL_SIDE = 224
IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CHOICES = (
    "Check the name and the connection, give --encoder a folder with config.json and "
    "model.safetensors, or train from scratch with --encoder cae."
)


class PretrainedEncoder(Encoder):
    """The class token, or else the mean of the last layer, as a direction from their centre.

    Images of one domain point nearly the same way, and only what is left tells them apart.
    """

    kind = "pretrained"

    mean: Tensor
    std: Tensor
    centre: Tensor

    def __init__(
        self, name: str, network: dict[str, Any], side: int, loaded: Any = None, bands: int = 3
    ) -> None:
        super().__init__(name=name, network=network, side=side)
        if bands not in (1, 3):  # or the ids of released models would change
            self.config["bands"] = bands
        if loaded is None:
            from transformers import AutoConfig, AutoModel

            loaded = AutoModel.from_config(AutoConfig.for_model(**network), dtype=torch.float32)
        self.network = getattr(loaded, "vision_model", loaded)  # of an image-and-text model
        self._has_class_token = any(
            name.endswith(("cls_token", "class_embedding")) for name, _ in self.named_parameters()
        )
        self.register_buffer("mean", torch.zeros(1, 3, 1, 1))
        self.register_buffer("std", torch.ones(1, 3, 1, 1))
        self.requires_grad_(False).eval()
        self.register_buffer("centre", self.features(torch.zeros(1, bands, side, side))[0].zero_())

    @classmethod
    def load(cls, name: str, side: int | None, bands: int = 3) -> Self:
        """Only safetensors are read, and none of the model's own code is run."""
        from transformers import AutoModel, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        folder = Path(name).expanduser()
        is_local = folder.is_dir()
        folder = folder if is_local else _download(name)
        try:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(0)  # for unused layers that the file lacks
                loaded = AutoModel.from_pretrained(
                    folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
                )
            network = json.loads(loaded.config.to_json_string(use_diff=False))
            network.pop("_name_or_path", None)  # a path of this machine
            usage_file = folder / "preprocessor_config.json"
            usage = json.loads(usage_file.read_bytes()) if usage_file.exists() else {}
            side = side or _side_in(usage)
            encoder = cls(folder.resolve().name if is_local else name, network, side, loaded, bands)
            encoder.mean.view(3).copy_(torch.tensor(usage.get("image_mean", IMAGENET_MEAN)))
            encoder.std.view(3).copy_(torch.tensor(usage.get("image_std", IMAGENET_STD)))
        except Exception as error:  # each architecture fails in its own way
            raise InputError(
                f"Cannot use {name} as an image encoder ({first_line(error)}). {CHOICES}"
            ) from error
        return encoder

    def fingerprint(self) -> str:
        """Of all that `features` depends on."""
        digest = hashlib.sha256(str(self.config["network"].get("model_type")).encode())
        for values in (self.mean, self.std, *self.network.state_dict().values()):
            digest.update(values.cpu().numpy().tobytes())
        return digest.hexdigest()

    def forward(self, images: Tensor) -> Tensor:
        return self.centred(self.features(images))

    def centred(self, features: Tensor) -> Tensor:
        return functional.normalize(features - self.centre)

    def recode(self, codes: Tensor, their_encoder: Encoder) -> Tensor | None:
        if not isinstance(their_encoder, type(self)):
            return None
        if their_encoder.fingerprint() != self.fingerprint():
            return None
        # A feature lies where the ray from their centre along its code meets the unit sphere.
        centre = their_encoder.centre.to(codes)
        along = codes @ centre
        reach = (along.square() + 1 - centre @ centre).sqrt() - along
        return self.centred(centre + reach[:, None] * codes)

    def features(self, images: Tensor) -> Tensor:
        """At unit length. Bands are encoded in threes, and each counts the same."""
        if "bands" not in self.config:
            return self._of_three(images)
        bands = self.config["bands"]
        starts = range(0, bands, 3)
        order = [min(band, bands - 1) for band in range(3 * len(starts))]
        threes = images[:, order].reshape(-1, 3, *images.shape[2:])
        features = self._of_three(threes)
        shares = features.new_tensor([[min(3, bands - start) / bands] for start in starts])
        return (features.reshape(-1, len(starts), features.shape[1]) * shares.sqrt()).flatten(1)

    def _of_three(self, images: Tensor) -> Tensor:
        scaled = ((images + 1) / 2 - self.mean) / self.std  # a grey image becomes three channels
        hidden = self.network(pixel_values=scaled).last_hidden_state
        if hidden.ndim == 4:
            return functional.normalize(hidden.mean((2, 3)))
        return functional.normalize(hidden[:, 0] if self._has_class_token else hidden.mean(1))


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
    try:
        return Path(snapshot_download(name, allow_patterns=wanted))
    except Exception as error:  # from the hub's client or the network's, with no common base
        raise InputError(
            f"{name} is not a folder, and cannot be fetched from Hugging Face "
            f"({first_line(error)[:200]}). {CHOICES}"
        ) from error


def _side_in(usage: dict[str, Any]) -> int:
    size = usage.get("crop_size") or usage.get("size") or USUAL_SIDE
    return int(size if isinstance(size, int) else size.get("height") or size["shortest_edge"])
