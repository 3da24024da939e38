"""The model folder, and the labels and tables that come from it."""
