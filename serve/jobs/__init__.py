"""Labelling jobs that write tables or sort files, and can be resumed."""
