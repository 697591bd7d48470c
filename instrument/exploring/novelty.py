"""Describes a frame as a set of features, and counts how often each has been seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.patterns import BLOCK_SIZE
from affordmap.instrument.scene import Layer, Scene

TABLE_BITS = 23
GRID_MARGIN = 2
SPRITE_CELL = 32
# Odd numbers, one for each part of a feature, so that the order of the parts counts.
SALTS = np.random.default_rng(0).integers(1 << 62, size=16, dtype=np.uint64) * np.uint64(2) + np.uint64(1)

Hashes = NDArray[np.uint64]
Slots = NDArray[np.int32]


class Features(NamedTuple):
    """Slots of the table of counts."""

    patterns: Slots
    terrain: Slots
    """Squares of four blocks, wherever they are on the screen: new ones mean a new part of the world."""
    positions: Slots
    """Where sprites are, by the terrain around them and by their place on the screen."""


def _combine(*parts: NDArray[np.integer]) -> Hashes:
    total = sum(part.astype(np.uint64) * salt for part, salt in zip(parts, SALTS, strict=False))
    assert isinstance(total, np.ndarray)
    return total ^ total >> np.uint64(29)


def _slots(hashes: Hashes) -> Slots:
    return np.unique((hashes * SALTS[-1] >> np.uint64(64 - TABLE_BITS)).astype(np.int32))


def _cells(placements: NDArray[np.void]) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    return placements["y"] // BLOCK_SIZE + GRID_MARGIN, placements["x"] // BLOCK_SIZE + GRID_MARGIN


def describe(scene: Scene) -> Features:
    placements = scene.placements
    is_sprite = placements["layer"] == Layer.SPRITE
    sprites = placements[is_sprite]
    blocks = placements[(placements["corner"] == 0) & ~is_sprite]
    grid = np.zeros([side // BLOCK_SIZE + 3 * GRID_MARGIN for side in scene.shape], np.uint64)
    grid[_cells(blocks)] = blocks["block"]
    squares = _combine(grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:])
    rows, columns = _cells(sprites)
    positions = _combine(
        squares[rows - 1, columns - 1],
        squares[rows + 1, columns + 1],
        sprites["x"] // SPRITE_CELL,
        sprites["y"] // SPRITE_CELL,
        sprites["palette"],
    )
    return Features(_slots(placements["pattern"]), _slots(squares.ravel()), _slots(positions))


def layout(scene: Scene) -> int:
    """A hash of what is drawn where, whatever its colours and order."""
    placements = scene.placements
    return int(_combine(placements["pattern"], placements["x"], placements["y"]).sum())


class Novelty:
    """A table of fixed size: two features that share a slot only seem a little more familiar."""

    def __init__(self) -> None:
        self._counts = np.zeros(1 << TABLE_BITS, np.uint32)

    def see(self, features: Features) -> Features:
        """Counts the features, and returns those that are new."""
        new = Features(*(slots[self._counts[slots] == 0] for slots in features))
        for slots in features:
            self._counts[slots] += 1
        return new

    def rarity(self, features: Features) -> float:
        """Never grows."""
        return sum(float(np.sqrt((1 / self._counts[slots] ** 2.0).sum())) for slots in features)
