"""Images and labels to and from the service's messages. Client and server both use these."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.intake import Intake, Prepared
from ..core.labels import Labels
from ..core.preparation import Items
from ..core.reading import Pixels
from ..protos import labeler_pb2 as pb
from .limits import Limits
from .unpacking import Sent, items_of, unpack_pixels, unpack_vectors


def pack_pixels(pixels: Pixels, prepared: bool = False, into: pb.Images | None = None) -> pb.Images:
    """Filled in place, since a message that is put into another is copied."""
    view = pb.Images() if into is None else into
    packed = view.pixels
    packed.count, packed.height, packed.width, packed.channels = pixels.shape
    packed.data, packed.prepared = pixels.tobytes(), prepared
    return view


def pack_prepared(prepared: Prepared, intake: Intake) -> pb.AssignRequest:
    request = pb.AssignRequest()
    for index, (name, has) in enumerate(zip(intake.names, prepared.present.T, strict=True)):
        values = prepared.view(index)
        if len(has) and not len(values):
            continue
        view = request.views.add(view=name)
        if values.ndim == 2:
            view.vectors.data, view.vectors.size = values.astype("<f4").tobytes(), values.shape[1]
        else:
            pack_pixels(values, prepared=True, into=view)
        if len(values) < len(has):
            view.present.extend(has.tolist())
    return request


def pack_files(files: list[bytes]) -> pb.AssignRequest:
    request = pb.AssignRequest()
    request.views.add().files.contents.extend(files)
    return request


def unpack_views(views: Sequence[pb.Images], intake: Intake, limits: Limits) -> Items:
    if len(intake) > 1:
        intake.indices_of(view.view for view in views)  # before any is unpacked
    elif len(views) != 1 or views[0].view not in ("", *intake.names):
        raise InputError(
            f"The model has one view, {intake.names[0]!r}. Send exactly that one in `views`."
        )
    return items_of([_unpack_view(view, limits) for view in views], intake, limits)


def _unpack_view(view: pb.Images, limits: Limits) -> Sent:
    limits.check_count(len(view.present))
    present = np.array(view.present[:], bool) if view.present else None
    match view.WhichOneof("form"):
        case "files":
            return Sent(view.view, list(view.files.contents), present)
        case "vectors":
            return Sent(view.view, unpack_vectors(view.vectors.data, view.vectors.size), present)
        case "pixels":
            pixels = view.pixels
            shape = pixels.count, pixels.height, pixels.width, pixels.channels
            return Sent(view.view, unpack_pixels(pixels.data, shape, pixels.prepared), present)
    raise InputError("The request has no images. Set `files`, `pixels` or `vectors`.")


def pack_vectors(vectors: NDArray[np.float32] | None) -> pb.Vectors | None:
    if vectors is None:
        return None
    return pb.Vectors(data=vectors.astype("<f4", copy=False).tobytes(), size=vectors.shape[1])


def pack_labels(labels: Labels) -> pb.AssignReply:
    reply = pb.AssignReply(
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
    if labels.runner_up is not None and labels.runner_up_score is not None:
        reply.runner_up.extend(labels.runner_up.tolist())
        reply.runner_up_score.extend(labels.runner_up_score.tolist())
    return reply


def unpack_labels(reply: pb.AssignReply, ids: list[str], runner_up: bool) -> Labels:
    embedding = None
    if reply.HasField("embeddings"):
        flat = np.frombuffer(reply.embeddings.data, "<f4")
        embedding = flat.reshape(len(ids), reply.embeddings.size).astype(np.float32)
    return Labels(
        id=ids,
        cluster=np.array(reply.cluster, np.int64),
        name=reply.name[:] or [""] * len(ids),
        confidence=np.array(reply.confidence, np.float32),
        outlier_score=np.array(reply.outlier_score, np.float32),
        outlier=np.array(reply.outlier, bool),
        error=reply.error[:] or [""] * len(ids),
        embedding=embedding,
        model_id=reply.model_id,
        revision=reply.revision,
        runner_up=np.array(reply.runner_up, np.int64) if runner_up else None,
        runner_up_score=np.array(reply.runner_up_score, np.float32) if runner_up else None,
    )
