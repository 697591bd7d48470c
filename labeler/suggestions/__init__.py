"""Finds a first dictionary for a game by playing it."""
