"""A frozen image model from Hugging Face, or from a folder, as an encoder."""

import hashlib
import json
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from ...core.errors import InputError, first_line
from ..checkpoint_names import TOWER, checkpoint_of, from_checkpoint
from ..data.training_set import TrainingSet
from ..devices import DeviceName
from .encoder import Encoder
from .encoder_files import EncoderFiles, check_timm

_NETWORK = "network."  # before its weights' names


class PretrainedEncoder(Encoder):
    """The class token, or else the mean of the last layer, as a direction from their centre.

    Images of one domain point nearly the same way, and only what is left tells them apart.
    """

    kind = "pretrained"

    mean: Tensor
    std: Tensor
    centre: Tensor
    remark = ""  # for the user, from loading
    wanted_device: DeviceName = "cpu"  # it may run elsewhere than the rest of a fit

    def __init__(
        self,
        name: str,
        network: dict[str, Any],
        side: int,
        loaded: Any,
        bands: int = 3,
        channels_last: bool | None = None,
    ) -> None:
        """`channels_last` is of the network's output, and None finds that out."""
        super().__init__(name=name, network=network, side=side)
        self.network = getattr(loaded, TOWER, loaded)
        self._has_class_token = any(
            name.endswith(("cls_token", "class_embedding")) for name, _ in self.named_parameters()
        )
        self.register_buffer("mean", torch.zeros(1, 3, 1, 1))
        self.register_buffer("std", torch.ones(1, 3, 1, 1))
        self.requires_grad_(False).eval()
        # Each is stored only where it is unusual, or the ids of released models would change.
        if bands not in (1, 3):
            self.config["bands"] = bands
        if channels_last or (channels_last is None and self._has_channels_last()):
            self.config["channels_last"] = True
        self.register_buffer("centre", self.features(torch.zeros(1, bands, side, side))[0].zero_())

    @classmethod
    def load(cls, name: str, side: int | None, bands: int = 3) -> Self:
        files = EncoderFiles.of(name)
        network, missing = files.load_network()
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
        if encoder._depends_on(missing):
            raise files.unusable(f"its file lacks weights, such as {next(iter(missing))}")
        encoder.mean.view(3).copy_(torch.tensor(files.mean))
        encoder.std.view(3).copy_(torch.tensor(files.std))
        encoder.remark = files.remark
        return encoder

    def stored_weights(self) -> dict[str, Tensor]:
        network = {_NETWORK + name: one for name, one in checkpoint_of(self.network).items()}
        return network | dict(self.named_buffers(recurse=False))

    @classmethod
    def from_stored(cls, config: dict[str, Any], weights: dict[str, Tensor]) -> Self:
        name, network = config["name"], config["network"]
        if network.get("model_type") == "timm_wrapper":
            check_timm(name)
        inner = {n.removeprefix(_NETWORK): w for n, w in weights.items() if n.startswith(_NETWORK)}
        try:
            loaded, missing = from_checkpoint(network, inner)
            bands, channels_last = config.get("bands", 3), "channels_last" in config
            encoder = cls(name, network, config["side"], loaded, bands, channels_last)
            if encoder._depends_on(missing):
                raise LookupError(f"it looks for {next(iter(missing))}")
        except Exception as error:  # each architecture fails in its own way
            raise InputError(
                f"This release of transformers cannot rebuild the model's encoder, {name} "
                f"({first_line(error)[:200]}). The model still labels. To export or replace it, "
                f"pip install transformers=={network.get('transformers_version')}."
            ) from error
        for own, buffer in encoder.named_buffers(recurse=False):
            buffer.copy_(weights[own])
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
        network = {
            n: one for n, one in self.config["network"].items() if n != "transformers_version"
        }
        return self.config | {"name": "", "network": network}

    def _patch_order(self, images: Tensor) -> dict[str, Tensor]:
        """ViT-MAE shuffles its patches by random noise, unless it is given some."""
        if self.config["network"].get("model_type") != "vit_mae":
            return {}
        patches = (self.config["side"] // self.config["network"]["patch_size"]) ** 2
        order = torch.arange(patches, dtype=torch.float32, device=images.device)
        return {"noise": order.expand(images.shape[0], -1)}

    def _depends_on(self, weights: dict[str, Tensor]) -> bool:
        """Say whether any of them reaches the features. A pooler or a mask token does not."""
        if not (floats := [one for one in weights.values() if one.is_floating_point()]):
            return False
        before = [one.clone() for one in floats]
        for one in floats:
            one.fill_(torch.nan)
        features = self._of_three(self._blank())
        for one, values in zip(floats, before, strict=True):
            one.copy_(values)
        return bool(features.isnan().any())

    def _has_channels_last(self) -> bool:
        """A square image gives a square map. Where all three sizes tie, timm can tell."""
        shape = self._last_layer(self._blank()).shape
        if len(shape) == 4 and shape[1] == shape[2] == shape[3]:
            return any(getattr(one, "output_fmt", "") == "NHWC" for one in self.network.children())
        return len(shape) == 4 and shape[1] == shape[2]

    def _blank(self) -> Tensor:
        return self.mean.new_zeros(1, 3, self.config["side"], self.config["side"])

    def _last_layer(self, images: Tensor) -> Tensor:
        scaled = ((images + 1) / 2 - self.mean) / self.std  # a grey image becomes three channels
        hidden: Tensor = self.network(
            pixel_values=scaled, **self._patch_order(images)
        ).last_hidden_state
        return hidden

    def _of_three(self, images: Tensor) -> Tensor:
        hidden = self._last_layer(images)
        if hidden.ndim == 4:
            places = (1, 2) if "channels_last" in self.config else (2, 3)
            return functional.normalize(hidden.mean(places))
        return functional.normalize(hidden[:, 0] if self._has_class_token else hidden.mean(1))
