"""An export of the encoder alone, so that one which cannot be exported costs no training."""

import numpy as np
import torch

from ..core.errors import ModelError, first_line
from ..core.inputs.images import Preparation
from ..core.model.manifest import Precision
from ..train.auto.encoder_choice import SCRATCH
from ..train.engine.estimator import Clusterer
from ..train.networks.encoder_files import DEFAULT_NAME
from ..train.networks.head import Head
from ..train.networks.pretrained import PretrainedEncoder
from ..train.networks.view_model import ViewModel
from .checking import Graph
from .graphs import whole_graph
from .quantising import to_int8


def check_exportable(estimator: Clusterer, precision: Precision = "fp32") -> None:
    """Raises if `export_model` would fail on the estimator's encoder. It need not be fitted."""
    name = estimator.get_params().get("encoder")
    if name in (None, SCRATCH, DEFAULT_NAME):
        return
    encoder = PretrainedEncoder.load(name, estimator.size)
    side, codes = encoder.config["side"], torch.eye(2, len(encoder.centre))
    view = ViewModel("", Preparation(height=side, width=side, channels=3), encoder, Head.of(codes))
    images = np.random.default_rng(0).integers(0, 256, (3, side, side, 3), np.uint8)
    try:
        graph = whole_graph(view, half=precision == "fp16")  # the store keeps fp32 for the fit
        Graph(to_int8(graph, images)[0] if precision == "int8" else graph).run(images, 1)
    except Exception as error:  # torch's, onnx's or onnxruntime's, with no common base
        cause = first_line(error.__cause__ or error)[:300].partition(". ")[0].rstrip(".")
        raise ModelError(
            f"{name} cannot be exported in {precision} ({cause}), so nothing was trained. "
            "Choose another --encoder."
        ) from error
