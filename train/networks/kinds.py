"""Every kind of encoder, by the name under which models store it."""

from typing import Any

from ...core.errors import ModelError
from .compact_encoder import CompactDenseEncoder, CompactEncoder
from .conv_autoencoder import ConvEncoder
from .dense_autoencoder import DenseEncoder
from .encoder import Encoder
from .flat_encoder import FlatEncoder
from .pretrained import PretrainedEncoder

KINDS: dict[str, type[Encoder]] = {
    one.kind: one
    for one in (
        CompactEncoder,
        CompactDenseEncoder,
        ConvEncoder,
        DenseEncoder,
        FlatEncoder,
        PretrainedEncoder,
    )
}


def encoder_from(config: dict[str, Any]) -> Encoder:
    arguments = dict(config)
    if (kind := arguments.pop("kind")) not in KINDS:
        raise ModelError(f"This release has no encoder of kind {kind!r}. Upgrade dcspc.")
    return KINDS[kind](**arguments)
