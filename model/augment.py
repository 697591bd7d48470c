"""New frames from old ones, with labels that stay exact."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from affordmap.instrument.painter import paint
from affordmap.instrument.patterns import SIZE
from affordmap.instrument.scene import Layer, Placements
from affordmap.labeler.frame import Frame
from affordmap.labeler.images import RGB
from affordmap.labeler.masks import pixel_labels
from affordmap.labeler.schema import Affordance, Labels
from affordmap.model.cutouts import Cutouts
from affordmap.model.settings import Augmentation

FOR_RECORDINGS = (Augmentation.PASTE,)
FOR_SCREENSHOTS = (Augmentation.PASTE, Augmentation.MIRROR)
CHANCE = 0.5
PIXELS_A_PASTE = 3500
"""A frame gets up to one pasted thing for this many of its pixels."""
PALETTE_SLOTS = 8
COLOUR_NOISE = 12


def swap_palettes(placements: Placements, random: np.random.Generator) -> Placements:
    """Shuffles red, green and blue in each palette, and nudges each colour, as another emulator would."""
    placements = placements.copy()
    palette = placements["palette"] % PALETTE_SLOTS + PALETTE_SLOTS * (placements["layer"] == Layer.SPRITE)
    orders = random.permuted(np.tile(np.arange(3), (2 * PALETTE_SLOTS, 1)), axis=1)
    if random.random() < CHANCE:
        orders[:] = np.arange(3)
    # A colour that tiles share, such as the backdrop, has to stay one colour.
    colours, first, number = np.unique(placements["colours"], return_index=True, return_inverse=True)
    channels = colours[:, None] >> 8 * orders[palette[first // 4]] & 0xFF
    channels = (channels + random.normal(0, COLOUR_NOISE, channels.shape)).clip(0, 255).astype(np.uint32)
    placements["colours"] = (channels @ np.array([1, 1 << 8, 1 << 16]))[number].reshape(-1, 4)
    return placements


def _scrolled(frame: Frame, placements: Placements, random: np.random.Generator) -> tuple[RGB, Labels]:
    """The world moves and the interface stays. The strip that this uncovers is unknown."""
    is_world = frame.placement_labels != Affordance.UI
    # The interface goes last, over any tile that slides beneath it.
    order = np.argsort(~is_world, kind="stable")
    placements = placements[order]
    for axis in "xy":
        placements[axis][: is_world.sum()] += int(random.integers(-SIZE, SIZE + 1))
    image, owner = paint(replace(frame.scene, placements=placements))
    return image, pixel_labels(frame.placement_labels[order], owner)


def augment(
    frame: Frame, kinds: Collection[Augmentation], cutouts: Cutouts, random: np.random.Generator
) -> tuple[RGB, Labels]:
    chosen = {kind for kind in Augmentation if kind in kinds and random.random() < CHANCE}
    can_repaint = frame.exact and len(frame.placements)
    placements = frame.placements
    if can_repaint and Augmentation.PALETTE in chosen:
        placements = swap_palettes(placements, random)
    if can_repaint and Augmentation.SCROLL in chosen:
        image, labels = _scrolled(frame, placements, random)
    elif placements is frame.placements:
        image, labels = frame.image.copy(), frame.labels.copy()
    else:
        image, labels = paint(replace(frame.scene, placements=placements))[0], frame.labels.copy()
    if Augmentation.PASTE in kinds:
        cutouts.paste(image, labels, int(random.integers(labels.size // PIXELS_A_PASTE + 2)), random)
    if Augmentation.MIRROR in chosen:
        return cv2.flip(image, 1), cv2.flip(labels, 1)
    return image, labels
