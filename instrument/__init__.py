"""Emulators, the Scenes that they draw, and recordings of them."""
