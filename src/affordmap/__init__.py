"""Exact per-pixel affordance masks for NES and Game Boy games."""
