"""Images and labels to and from the service's messages. Client and server both use these."""

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.inputs.images import Items
from ...core.inputs.intake import Intake, Prepared
from ...core.inputs.reading import Pixels
from ...core.model.labels import Labels
from ...protos import labeler_pb2 as pb
from .graph_messages import SentGraph, checked_graph, graph_preparation, unpack_edges
from .limits import Limits
from .unpacking import Sent, items_of, unpack_pixels, unpack_vectors

Wire = list[bytes | memoryview]  # pieces of a serialised message


def pack_pixels(pixels: Pixels) -> pb.Images:
    count, height, width, channels = pixels.shape
    sizes = {"count": count, "height": height, "width": width, "channels": channels}
    return pb.Images(pixels=pb.Pixels(data=pixels.tobytes(), **sizes))


def pack_prepared(prepared: Prepared, intake: Intake) -> Wire:
    """A request's `views`, serialised. Through a message, the values would be copied four times."""
    wire: Wire = []
    for index, (name, has) in enumerate(zip(intake.names, prepared.present.T, strict=True)):
        values = prepared.view(index)
        if len(has) and not len(values):
            continue
        view = pb.Images(view=name, present=has.tolist() if len(values) < len(has) else None)
        if values.ndim == 2:
            values, form = values.astype("<f4", copy=False), pb.Images.VECTORS_FIELD_NUMBER
            view.vectors.size = values.shape[1]
        else:
            packed, form = view.pixels, pb.Images.PIXELS_FIELD_NUMBER
            packed.count, packed.height, packed.width, packed.channels = values.shape
            packed.prepared = True
        # A message that comes twice is merged, and `data` has one number in both forms.
        data = _field(pb.Pixels.DATA_FIELD_NUMBER, [values.ravel().view(np.uint8).data])
        whole = [view.SerializeToString(), *_field(form, data)]
        wire += _field(pb.AssignRequest.VIEWS_FIELD_NUMBER, whole)
    return wire


def _field(number: int, parts: Wire) -> Wire:
    """Its tag and its length, seven bits at a time, before its content."""
    head, size = bytearray([number << 3 | 2]), sum(map(len, parts))
    while size > 0x7F:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return [bytes([*head, size]), *parts]


def pack_files(files: list[bytes]) -> pb.AssignRequest:
    request = pb.AssignRequest()
    request.views.add().files.contents.extend(files)
    return request


def unpack_input(
    request: pb.AssignRequest | pb.EmbedRequest, intake: Intake, limits: Limits
) -> Items | SentGraph:
    views = request.views
    if len(intake) > 1:
        intake.indices_of(view.view for view in views)  # before any is unpacked
    elif len(views) != 1 or views[0].view not in ("", *intake.names):
        raise InputError(
            f"The model has one view, {intake.names[0]!r}. Send exactly that one in `views`."
        )
    if how := graph_preparation(intake):
        nodes = _unpack_view(views[0], limits).items
        return checked_graph(nodes, unpack_edges(request.edges), how, limits)
    if request.edges:
        raise InputError("The model was not trained on a graph. Leave the edges out.")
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
