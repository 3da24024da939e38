"""A trained model becomes a folder of ONNX encoders and centroid tables."""

from .exporter import export_model
from .weights import load_model

__all__ = ["export_model", "load_model"]
