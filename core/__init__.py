"""What training and serving agree on: reading images, the model folder, scores and errors."""

from .telemetry import opt_out

opt_out()  # every other package imports this one before any library that reports its use
