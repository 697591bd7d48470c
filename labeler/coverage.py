"""How many of some frames' pixels are known, and what they are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from affordmap.instrument.scene import Layer
from affordmap.labeler.frame import Frame
from affordmap.labeler.masks import visible_pixels
from affordmap.labeler.schema import AFFORDANCES, CHANNELS, UNKNOWN


@dataclass(frozen=True)
class Coverage:
    frames: int
    known: float
    """The share of all pixels."""
    sprites_known: float | None
    """The share of sprites' pixels. None if there are none."""
    affordances: dict[str, float]
    """The share of all pixels that has each."""


def measure_coverage(frames: Iterable[Frame]) -> Coverage:
    pixels_by_label = np.zeros(UNKNOWN + 1)
    count = pixels = sprite_pixels = known_sprite_pixels = 0
    for frame in frames:
        count, pixels = count + 1, pixels + frame.owner.size
        if not len(frame.placements):
            pixels_by_label += np.bincount(frame.labels.ravel(), minlength=UNKNOWN + 1)
            continue
        visible = visible_pixels(frame.owner, len(frame.placements))
        pixels_by_label += np.bincount(frame.placement_labels, visible, UNKNOWN + 1)
        visible[frame.placements["layer"] != Layer.SPRITE.value] = 0
        sprite_pixels += int(visible.sum())
        known_sprite_pixels += int(visible[frame.placement_labels != UNKNOWN].sum())
    return Coverage(
        count,
        float(pixels_by_label[:UNKNOWN].sum() / max(pixels, 1)),
        known_sprite_pixels / sprite_pixels if sprite_pixels else None,
        dict(zip(AFFORDANCES, (pixels_by_label @ CHANNELS / max(pixels, 1)).tolist(), strict=True)),
    )
