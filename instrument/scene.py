"""A frame as a table of placements. Nothing here knows a console."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Layer(IntEnum):
    BACKGROUND = 0
    WINDOW = 1
    """A second plane of tiles, drawn in place of the background."""
    BACKDROP = 2
    """A flat cell where the console drew no tiles: a switched-off screen, or a blanked margin."""
    SPRITE = 3


# Bits of a placement's `flags`.
FLIP_X = 1
FLIP_Y = 2
BEHIND = 4
"""A sprite that shows only where the tile has colour 0, or a tile that puts every sprite behind it."""
BLOCKS_SPRITES = 8
"""A sprite that hides the sprites beneath it even where a tile hides the sprite itself."""

PLACEMENT = np.dtype(
    [
        # The look: what is drawn.
        ("low", "<u8"),  # bit 0 of the 64 colour numbers: byte r is row r, and its top bit the left pixel
        ("high", "<u8"),  # bit 1, likewise
        ("pattern", "<u8"),  # `pattern_id(low, high)`
        ("block", "<u8"),  # `block_id` of the 16×16 block that a tile is part of, or 0
        ("colours", "<u4", (4,)),  # for each colour number: red | green << 8 | blue << 16
        ("layer", "u1"),
        ("palette", "u1"),  # the palette slot
        ("flags", "u1"),
        ("corner", "u1"),  # in the block: 0 top left, 1 top right, 2 bottom left, 3 bottom right
        # The spot: where it is drawn.
        ("x", "<i2"),  # of the top left pixel, which may lie off the frame
        ("y", "<i2"),
        ("rows", "u1"),  # the clip: bit r is set if line y + r is drawn
        ("columns", "u1"),  # likewise bit c for x + c
        ("slot", "u1"),  # a sprite's number in the console's sprite table
        ("confidence", "u1"),  # CERTAIN from a tap, less from the matcher
    ],
    align=True,
)
Placements = NDArray[np.void]

UNCLIPPED = 0xFF
CERTAIN = 255
MAX_PLACEMENTS = 32767
NO_OWNER = -1


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    placements: Placements
    """Tiles in any order, and sprites from back to front."""
    shape: tuple[int, int]
    """Height and width."""
    correction: NDArray[np.uint8] | None = None
    """(H, W, 4), where the placements miss the true picture: the RGB to XOR, and 1 for an unknown pixel."""

    @property
    def exact(self) -> bool:
        return self.correction is None
