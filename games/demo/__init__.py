"""Ember Keep, the demo game: its source, and a reader for its memory."""
