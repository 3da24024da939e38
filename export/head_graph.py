"""The heads in ONNX's own words, since tracing takes seconds. Every export compares the two."""

import numpy as np
import onnx
from onnx import parser
from torch import Tensor

from ..train.networks.cut_head import CutHead
from ..train.networks.head import Head
from ..train.networks.taught_head import PINNED_LOGIT, TaughtHead
from ..train.networks.tracing import IR_VERSION, OPSET, add_constants

_CENTRING = """
    offset = Sub(features, centre)
    length = ReduceL2(offset, last_axis)
    divisor = Max(length, tiny)
    embedding = Div(offset, divisor)
"""
_KERNELS = {
    "softmax": "cost = Identity(scaled)",
    "student": "spread = Add(scaled, one)  cost = Log(spread)",
}
_BY_CENTROIDS = """
    scaled = Div(distances, temperature)
    {kernel}
    logits = Sub(bias, cost)
    each_centroid = Shape(logits)
    owners = Expand(centroid_cluster, each_centroid)
    count = Shape <end = 1> (logits)
    each_cluster = Concat <axis = 0> (count, n_clusters)
    lowest = Expand(minus_infinity, each_cluster)
    best = ScatterElements <axis = 1, reduction = "max"> (lowest, owners, logits)
"""
_TAUGHT = """
    scaled = Div(distances, temperature)
    closeness = Neg(scaled)
    nearness = Softmax <axis = 1> (closeness)
    evidence = Concat <axis = 1> (embedding, nearness)
    weighed = MatMul(evidence, weight)
    learned = Add(weighed, offset_of_cluster)

    sketched = MatMul(embedding, sketch)
    place = Cast <to = 11> (sketched)
    exact_pins = Cast <to = 11> (turned_pins)
    pin_squares = Mul(exact_pins, exact_pins)
    pin_lengths = ReduceSum(pin_squares, first_axis)
    place_squares = Mul(place, place)
    place_length = ReduceSum(place_squares, last_axis)
    overlaps = MatMul(place, exact_pins)
    to_pin = Sub(pin_lengths, overlaps)
    from_place = Sub(place_length, overlaps)
    exact_gaps = Add(to_pin, from_place)
    signed_gaps = Cast <to = 1> (exact_gaps)
    gaps = Relu(signed_gaps)
    pin = ArgMin <axis = 1> (gaps)
    gap = ReduceMin(gaps, last_axis)
    reach = Gather(pin_reach, pin)
    is_pinned = Less(gap, reach)
    answer = Gather(pin_cluster, pin)
    is_answer = Equal(answer, clusters)
    answered = Where(is_answer, pinned_logit, zero)
    best = Where(is_pinned, answered, learned)
"""
_CUT = """
    leaf_products = MatMul(embedding, doubled_leaves)
    leaf_and_own = Add(own_lengths, leaf_lengths)
    leaf_distances = Sub(leaf_and_own, leaf_products)
    leaf_nearness = Div(leaf_distances, minus_leaf_temperature)
    each_leaf = Shape(leaf_nearness)
    batch = Shape <end = 1> (leaf_nearness)

    origins = Expand(leaf_origin, each_leaf)
    each_origin = Shape(best)
    no_leaf = Expand(minus_infinity, each_origin)
    nearest_leaf = ScatterElements <axis = 1, reduction = "max"> (no_leaf, origins, leaf_nearness)
    nearest_sibling = Gather <axis = 1> (nearest_leaf, leaf_origin)
    shortfall = Sub(leaf_nearness, nearest_sibling)
    coarse = Gather <axis = 1> (best, leaf_origin)
    leaf_logits = Add(coarse, shortfall)

    parts = Expand(leaf_cluster, each_leaf)
    each_part = Concat <axis = 0> (batch, n_parts)
    no_part = Expand(minus_infinity, each_part)
    final = ScatterElements <axis = 1, reduction = "max"> (no_part, parts, leaf_logits)
"""
_HEAD = """
    own_lengths = ReduceSumSquare(embedding, last_axis)
    both_lengths = Add(own_lengths, centroid_lengths)
    products = MatMul(embedding, doubled_centroids)
    differences = Sub(both_lengths, products)
    distances = Relu(differences)
    {logits}
    scores = Softmax <axis = 1> ({final})
    cluster = ArgMax <axis = 1, keepdims = 0> (scores)
    confidence = ReduceMax <keepdims = 0> (scores, last_axis)

    least = ReduceMin <keepdims = 0> (distances, last_axis)
    nearest = Sqrt(least)
    outlier_score = Div(nearest, outlier_distance)
"""


def head_graph(head: Head, centre: Tensor | None) -> onnx.ModelProto:
    """From `features` if there is a centre to take from them, and else from `embedding`."""
    size, count, cut = head.centroids.shape[1], head.n_clusters, None
    if isinstance(head, CutHead):
        cut, head = head, head.uncut
    k, is_taught = head.n_clusters, isinstance(head, TaughtHead)
    logits = _TAUGHT if is_taught else _BY_CENTROIDS.format(kernel=_KERNELS[head.kernel])
    model = parser.parse_model(f"""
        <ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>
        head (float[N, {size}] {"embedding" if centre is None else "features"}) => (
            int64[N] cluster, float[N] confidence, float[N, {count}] scores,
            float[N, {size}] embedding, float[N] outlier_score
        ) {{
            {"" if centre is None else _CENTRING}
            {_HEAD.format(logits=logits + _CUT * bool(cut), final="final" if cut else "best")}
        }}
    """)
    constants = {
        "centre": centre,
        "centroid_lengths": head.centroids.square().sum(1),
        "doubled_centroids": 2 * head.centroids.T,
        "centroid_cluster": head.centroid_cluster,
        "bias": head.bias,
        "outlier_distance": head.outlier_distance,
        "temperature": float(head.temperature),
        "n_clusters": [k],
        "last_axis": [1],
        "one": 1.0,
        "tiny": 1e-12,
        "minus_infinity": -np.inf,
    }
    if isinstance(head, TaughtHead):
        constants |= {
            "weight": head.weight,
            "offset_of_cluster": head.offset,
            "sketch": head.sketch,
            "turned_pins": head.pins.T,
            "pin_reach": head.pin_reach,
            "pin_cluster": head.pin_cluster,
            "pinned_logit": PINNED_LOGIT,
            "clusters": list(range(k)),
            "first_axis": [0],
            "zero": 0.0,
        }
    if cut:
        constants |= {
            "doubled_leaves": 2 * cut.leaves.T,
            "leaf_lengths": cut.leaves.square().sum(1),
            "minus_leaf_temperature": -float(cut.temperature),
            "leaf_origin": cut.leaf_origin,
            "leaf_cluster": cut.leaf_cluster,
            "n_parts": [count],
        }
    add_constants(model, constants)
    return model
