"""From codes to neighbours, centroids and heads. Nothing here reads an image."""
