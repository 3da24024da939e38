"""Every kind of network, by the name under which it is stored."""

from typing import Any

from torch import Tensor

from ...core.errors import ModelError
from .autoencoder import Autoencoder
from .compact_encoder import CompactDenseEncoder, CompactEncoder
from .conv_autoencoder import ConvAutoencoder, ConvEncoder
from .cut_head import CutHead
from .dense_autoencoder import DenseAutoencoder, DenseEncoder
from .encoder import Encoder
from .head import Head
from .plain_encoders import DirectionEncoder, FlatEncoder
from .pretrained import PretrainedEncoder
from .taught_head import TaughtHead

KINDS: dict[str, type[Encoder]] = {
    one.kind: one
    for one in (
        CompactEncoder,
        CompactDenseEncoder,
        ConvEncoder,
        DenseEncoder,
        DirectionEncoder,
        FlatEncoder,
        PretrainedEncoder,
    )
}
_AUTOENCODERS = {one.kind: one for one in (ConvAutoencoder, DenseAutoencoder)}


def encoder_from(config: dict[str, Any], weights: dict[str, Tensor] | None = None) -> Encoder:
    arguments = dict(config)
    if (kind := arguments.pop("kind")) not in KINDS:
        raise ModelError(f"This release has no encoder of kind {kind!r}. Upgrade dcspc.")
    return (
        KINDS[kind](**arguments) if weights is None else KINDS[kind].from_stored(arguments, weights)
    )


def head_from(config: dict[str, Any]) -> Head:
    arguments = {name: one for name, one in config.items() if name != "kernel"}
    if config["kernel"] == "cut":
        sizes = (config[name] for name in ("n_leaves", "n_clusters", "temperature"))
        return CutHead(head_from(config["uncut"]), *sizes)
    return TaughtHead(**arguments) if config["kernel"] == "taught" else Head(**config)


def network_from(config: dict[str, Any]) -> Encoder | Autoencoder:
    """Saved steps keep decoders too."""
    arguments = dict(config)
    made = _AUTOENCODERS.get(arguments.pop("kind"))
    return made(**arguments) if made else encoder_from(config)
