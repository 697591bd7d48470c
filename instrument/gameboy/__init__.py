"""The Game Boy and Game Boy Color tap, on PyBoy."""
