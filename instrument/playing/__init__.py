"""Keyboard play in a window, saved as a replay."""
