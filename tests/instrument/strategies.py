import numpy as np
from hypothesis import strategies as st

from affordmap.instrument.patterns import name_patterns
from affordmap.instrument.scene import PLACEMENT, UNCLIPPED, Layer, Scene

SHAPE = (20, 27)


def random_placements(rng, count):
    """Tiles and sprites with every flag and clip, on and off a frame of SHAPE."""
    placements = np.zeros(count, PLACEMENT)
    for field in ("low", "high", "block"):
        placements[field] = rng.integers(1 << 64, size=count, dtype=np.uint64)
    placements["colours"] = rng.integers(1 << 24, size=(count, 4))
    limits = {"layer": len(Layer), "palette": 8, "flags": 16, "corner": 4, "slot": 64, "confidence": 256}
    for field, limit in limits.items():
        placements[field] = rng.integers(limit, size=count)
    for field, size in zip("yx", SHAPE, strict=True):
        placements[field] = rng.integers(-10, size + 3, size=count)
    for field in ("rows", "columns"):
        placements[field] = np.where(rng.random(count) < 0.7, UNCLIPPED, rng.integers(256, size=count))
    name_patterns(placements)
    return placements


seeds = st.integers(0, 1 << 32).map(np.random.default_rng)
scenes = st.builds(lambda rng, count: Scene(random_placements(rng, count), SHAPE), seeds, st.integers(0, 60))
