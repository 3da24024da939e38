"""Images and labels to and from the service's messages. Client and server both use these."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.labels import Labels
from ..core.manifest import Manifest
from ..core.preparation import Items, Pixels
from ..protos import labeler_pb2 as pb


def pack_pixels(pixels: Pixels) -> pb.Images:
    count, height, width, channels = pixels.shape
    return pb.Images(
        pixels=pb.Pixels(
            data=pixels.tobytes(), count=count, height=height, width=width, channels=channels
        )
    )


def unpack_images(views: Sequence[pb.Images], manifest: Manifest) -> Items:
    """Bytes or an array, never a path: a request cannot make the server open a file."""
    name = manifest.views[0].name
    if len(views) != 1 or views[0].view not in ("", name):
        raise InputError(f"The model has one view, {name!r}. Send exactly that one in `views`.")
    images = views[0]
    form = images.WhichOneof("form")
    if form == "files":
        return list(images.files.contents)
    if form is None:
        raise InputError("The request has no images. Set `files` or `pixels`.")
    pixels = images.pixels
    return unpack_pixels(pixels.data, (pixels.count, pixels.height, pixels.width, pixels.channels))


def unpack_pixels(data: bytes, shape: Sequence[int]) -> Pixels:
    if len(shape) != 4 or shape[0] < 0 or min(shape[1:]) < 1 or shape[3] not in (1, 3, 4):
        raise InputError(
            f"Pixels of shape {tuple(shape)} are not images. "
            "Send (count, height, width, channels) with 1, 3 or 4 channels."
        )
    if prod(shape) != len(data):
        raise InputError(
            f"Pixels of shape {tuple(shape)} take {prod(shape)} bytes, and {len(data)} came. "
            "Send one byte a value."
        )
    return np.frombuffer(data, np.uint8).reshape(shape if data else (0, 1, 1, 1))


def pack_vectors(vectors: NDArray[np.float32] | None) -> pb.Vectors | None:
    if vectors is None:
        return None
    return pb.Vectors(data=vectors.astype("<f4", copy=False).tobytes(), size=vectors.shape[1])


def pack_labels(labels: Labels) -> pb.AssignReply:
    return pb.AssignReply(
        model_id=labels.model_id,
        revision=labels.revision,
        cluster=labels.cluster.tolist(),
        name=labels.name if any(labels.name) else None,
        confidence=labels.confidence.tolist(),
        outlier_score=labels.outlier_score.tolist(),
        outlier=labels.outlier.tolist(),
        error=labels.error if any(labels.error) else None,
        embeddings=pack_vectors(labels.embedding),
    )


def unpack_labels(reply: pb.AssignReply, ids: list[str]) -> Labels:
    embedding = None
    if reply.HasField("embeddings"):
        flat = np.frombuffer(reply.embeddings.data, "<f4")
        embedding = flat.reshape(len(ids), reply.embeddings.size).astype(np.float32)
    return Labels(
        id=ids,
        cluster=np.array(reply.cluster[:], np.int64),
        name=reply.name[:] or [""] * len(ids),
        confidence=np.array(reply.confidence[:], np.float32),
        outlier_score=np.array(reply.outlier_score[:], np.float32),
        outlier=np.array(reply.outlier[:], bool),
        error=reply.error[:] or [""] * len(ids),
        embedding=embedding,
        model_id=reply.model_id,
        revision=reply.revision,
    )
