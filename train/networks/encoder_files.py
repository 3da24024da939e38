"""A pretrained model's files, in a folder or from Hugging Face, and what they say of its input."""

import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from ...core import telemetry
from ...core.errors import InputError, first_line
from ..checkpoint_names import Loaded, from_pretrained

DEFAULT_NAME = "facebook/dinov2-small"
DEFAULT_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # or results would follow upstream
DEFAULT_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
LONGEST_WAIT = 24 * 3600  # seconds; the hub's HTTP client overflows past 24 days
USUAL_SIDE = 224
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CHOICES = (
    "Check the name and the connection, give --encoder a folder with config.json and "
    "model.safetensors, or train from scratch with --encoder cae."
)


@dataclass
class EncoderFiles:
    name: str  # as the model records it, so never a path of this machine
    folder: Path
    side: int = USUAL_SIDE
    mean: Any = IMAGENET_MEAN
    std: Any = IMAGENET_STD
    remark: str = ""

    @classmethod
    def of(cls, name: str) -> Self:
        folder = Path(name).expanduser()
        files = (
            cls(folder.resolve().name, folder) if folder.is_dir() else cls(name, _download(name))
        )
        try:
            files._read_preparation()
        except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise files.unusable(f"its settings cannot be read: {first_line(error)}") from error
        return files

    def load_network(self) -> Loaded:
        """Only safetensors are read, and none of the model's own code is run."""
        from transformers import AutoModel

        config = self._json("config.json")
        if "pretrained_cfg" in config:
            check_timm(self.name)
        options: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False}
        options |= {"mask_ratio": 0.0} if config.get("model_type") == "vit_mae" else {}
        try:
            return from_pretrained(AutoModel, self.folder, **options)
        except Exception as error:  # each architecture fails in its own way
            raise self.unusable(first_line(error)) from error

    def unusable(self, cause: str) -> InputError:
        return InputError(f"Cannot use {self.name} as an image encoder ({cause}). {CHOICES}")

    def _read_preparation(self) -> None:
        """In the order in which transformers looks."""
        config = self._json("config.json")
        usage = self._json("processor_config.json").get("image_processor")
        usage = usage or self._json("preprocessor_config.json")
        if not usage and (timm := config.get("pretrained_cfg")):
            usage = {
                "image_mean": timm["mean"],
                "image_std": timm["std"],
                "size": timm["input_size"][-1],
            }
        size = usage.get("crop_size") or usage.get("size") or USUAL_SIDE
        self.side = int(
            size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
        )
        self.mean, self.std = usage.get("image_mean", self.mean), usage.get("image_std", self.std)
        if "image_mean" not in usage:
            self.remark = (
                f"{self.name} does not say how to scale images, so ImageNet's mean is used."
            )

    def _json(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}


def check_timm(name: str) -> None:
    if not find_spec("timm"):
        raise InputError(f"{name} is a timm model, and needs that library: pip install timm.")


def _download(name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download, snapshot_download

    if telemetry.is_off(telemetry.HUGGING_FACE):
        constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_WAIT)
    repository, _, revision = name.partition("@")
    wanted = ["config.json", "*processor_config.json", "model*.safetensors*"]
    try:
        if repository == DEFAULT_NAME and not revision:  # once fetched, these need no network
            paths = [
                hf_hub_download(repository, n, revision=DEFAULT_REVISION) for n in DEFAULT_FILES
            ]
            return Path(paths[0]).parent
        return Path(snapshot_download(repository, revision=revision or None, allow_patterns=wanted))
    except Exception as error:  # from the hub's client or the network's, with no common base
        raise InputError(
            f"{name} is not a folder, and cannot be fetched from Hugging Face "
            f"({first_line(error)[:200]}). {CHOICES}"
        ) from error
