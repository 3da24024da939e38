"""How far a graph's features are spread, and along which of its edges."""
