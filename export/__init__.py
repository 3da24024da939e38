"""A trained model becomes a folder of ONNX encoders and centroid tables."""

from .cutting import cut_model
from .exporter import export_model
from .matching import match_clusters
from .trial import check_exportable
from .weights import load_model
from .workflow import Training, train_model

__all__ = [
    "Training",
    "check_exportable",
    "cut_model",
    "export_model",
    "load_model",
    "match_clusters",
    "train_model",
]
