"""From an image or a vector to network input, the same way in training and serving."""
