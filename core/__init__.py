"""What training and serving agree on: reading images, the model folder, scores and errors."""
