"""The training set, and what the user says of it."""
