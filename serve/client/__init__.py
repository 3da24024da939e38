"""Labelling through a server, with neither torch nor onnxruntime."""
