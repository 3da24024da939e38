"""Encoders, decoders, the head and their losses."""
