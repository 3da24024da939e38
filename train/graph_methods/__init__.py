"""The published methods that learn from edges, given or between neighbours. One a file."""
