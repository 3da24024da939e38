"""A view's ONNX graph: its encoder, with the head joined on."""

import copy

import onnx
from torch import Tensor, nn

from ..core.model.encoder_digest import HEAD_PREFIX, NEW_HEAD_PREFIX
from ..core.model.stored_encoder import FEATURES
from ..train.networks.frozen_graph import PixelsToFeatures, frozen_graph
from ..train.networks.head import Head
from ..train.networks.pretrained import PretrainedEncoder
from ..train.networks.tracing import trace
from ..train.networks.unit_encoder import UnitEncoder
from ..train.networks.view_model import ViewModel
from .compact_graph import compact_graph
from .head_graph import head_graph


class _InputsToCodes(nn.Module):
    def __init__(self, view: ViewModel, half: bool) -> None:
        super().__init__()
        self.scaling, self._half = view.scaling, half
        self.encoder = copy.deepcopy(view.encoder).half() if half else view.encoder
        self.eval()

    def forward(self, inputs: Tensor) -> Tensor:
        scaled = self.scaling(inputs)
        codes: Tensor = self.encoder(scaled.half() if self._half else scaled)
        return codes.float()


def whole_graph(view: ViewModel, half: bool = False) -> bytes:
    """With `half`, the encoder is in fp16. A frozen one's features stay an output, the last."""
    return _joined(_encoder_graph(view, half), _head_graph(view), HEAD_PREFIX)


def with_other_head(content: bytes, head: Head) -> bytes:
    """All that follows the embedding is replaced, in a graph of any format and precision."""
    model = onnx.load_from_string(content)
    graph = model.graph
    kept = nodes_before("embedding", graph)
    made = {name for node in kept for name in node.output}
    gone = {name for node in graph.node if made.isdisjoint(node.output) for name in node.input}
    gone -= {name for node in kept for name in node.input}
    for parts, wanted in (
        (graph.node, lambda one: made.intersection(one.output)),
        (graph.initializer, lambda one: one.name not in gone),
        (graph.value_info, lambda one: one.name in made),
    ):
        for at in reversed(range(len(parts))):
            if not wanted(parts[at]):
                del parts[at]
    return _joined(model, head_graph(head, None), NEW_HEAD_PREFIX)


def nodes_before(output: str, graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    needed, nodes = {output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    return nodes


def _joined(model: onnx.ModelProto, head_model: onnx.ModelProto, prefix: str) -> bytes:
    head = onnx.compose.add_prefix_graph(
        head_model.graph, prefix, rename_inputs=False, rename_outputs=False
    )
    graph = model.graph
    graph.node.extend(head.node)
    graph.initializer.extend(head.initializer)
    outputs = [*head.output, *(one for one in graph.output if one.name == FEATURES)]
    graph.ClearField("output")
    graph.output.extend(outputs)
    return model.SerializeToString()


def head_alone(view: ViewModel) -> bytes | None:
    """What labels a frozen encoder's stored features."""
    is_frozen = isinstance(view.encoder, PretrainedEncoder)
    return _head_graph(view).SerializeToString() if is_frozen else None


def _encoder_graph(view: ViewModel, half: bool) -> onnx.ModelProto:
    if isinstance(view.encoder, UnitEncoder) and not half:
        return compact_graph(view)
    if not isinstance(encoder := view.encoder, PretrainedEncoder):
        return trace(_InputsToCodes(view, half), view.preparation, "embedding")
    if half:
        return trace(PixelsToFeatures(copy.deepcopy(encoder).half()), view.preparation, FEATURES)
    return onnx.load_from_string(frozen_graph(encoder, view.preparation))


def _head_graph(view: ViewModel) -> onnx.ModelProto:
    is_frozen = isinstance(view.encoder, PretrainedEncoder)
    return head_graph(view.head, view.encoder.get_buffer("centre") if is_frozen else None)
