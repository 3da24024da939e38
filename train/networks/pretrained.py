"""A frozen image model from Hugging Face, or from a folder, as an encoder."""

import hashlib
import json
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from ...core.errors import InputError, first_line
from ..data.training_set import TrainingSet
from .encoder import Encoder
from .encoder_files import EncoderFiles


class PretrainedEncoder(Encoder):
    """The class token, or else the mean of the last layer, as a direction from their centre.

    Images of one domain point nearly the same way, and only what is left tells them apart.
    """

    kind = "pretrained"

    mean: Tensor
    std: Tensor
    centre: Tensor
    remark = ""  # for the user, from loading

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
        files = EncoderFiles.of(name)
        network = files.load_network()
        config = json.loads(network.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)  # a path of this machine
        try:
            encoder = cls(files.name, config, side or files.side, network, bands)
        except Exception as error:  # each architecture fails in its own way
            inner = config.get("vision_config", config)
            if (own := inner.get("image_size")) in (None, side or files.side):
                raise files.unusable(first_line(error)) from error
            raise InputError(
                f"{name} cannot take images of {side or files.side} pixels ({first_line(error)}). "
                f"Give --size {own}, which it was made for."
            ) from error
        encoder.mean.view(3).copy_(torch.tensor(files.mean))
        encoder.std.view(3).copy_(torch.tensor(files.std))
        encoder.remark = files.remark
        return encoder

    def fingerprint(self) -> str:
        """Of all that `features` depends on."""
        digest = hashlib.sha256(json.dumps(self._architecture(), sort_keys=True).encode())
        for values in (self.mean, self.std, *self.network.state_dict().values()):
            digest.update(values.cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def forward(self, images: Tensor) -> Tensor:
        return self.centred(self.features(images))

    def encode(self, data: TrainingSet, view: int = 0) -> Tensor:
        """The training set holds its features, and not the pixels."""
        return self.centred(data.values(view))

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

    def _architecture(self) -> dict[str, Any]:
        return {n: one for n, one in self.config["network"].items() if n != "transformers_version"}

    def _patch_order(self, images: Tensor) -> dict[str, Tensor]:
        """ViT-MAE shuffles its patches by random noise, unless it is given some."""
        if self.config["network"].get("model_type") != "vit_mae":
            return {}
        patches = (self.config["side"] // self.config["network"]["patch_size"]) ** 2
        order = torch.arange(patches, dtype=torch.float32, device=images.device)
        return {"noise": order.expand(images.shape[0], -1)}

    def _of_three(self, images: Tensor) -> Tensor:
        scaled = ((images + 1) / 2 - self.mean) / self.std  # a grey image becomes three channels
        hidden = self.network(pixel_values=scaled, **self._patch_order(images)).last_hidden_state
        if hidden.ndim == 4:
            return functional.normalize(hidden.mean((2, 3)))
        return functional.normalize(hidden[:, 0] if self._has_class_token else hidden.mean(1))
