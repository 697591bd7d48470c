"""Replay files, one module a format."""
