"""What people know of their data: examples, pairs and true classes."""
