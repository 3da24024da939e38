"""The steps of a fit, and the training loop that all methods share."""
