"""Small Scenes built from numbered graphics, for what the demo game never does."""

from pathlib import Path

import numpy as np

from affordmap import Affordance, Frame
from affordmap.instrument.patterns import name_patterns
from affordmap.instrument.scene import PLACEMENT, Layer, Scene
from affordmap.labeler.dictionary import KIND_OF_LAYER, Dictionary, Entry, Key
from affordmap.labeler.labeller import Labeller

SHAPE = (144, 160)
COLOURS = (0x101010, 0xFF0000, 0x00FF00, 0x0000FF)


def parts(arts, x, y, layer=Layer.BACKGROUND, **fields):
    """Each number is a graphic of its own, opaque all over."""
    arts, x, y = np.broadcast_arrays(arts, x, y)
    placements = np.zeros(arts.size, PLACEMENT)
    placements["low"], placements["high"] = np.uint64(2**64 - 1), arts.ravel()
    placements["x"], placements["y"], placements["layer"] = x.ravel(), y.ravel(), layer
    placements["rows"], placements["columns"], placements["colours"] = 255, 255, COLOURS
    for field, value in fields.items():
        placements[field] = value
    name_patterns(placements)
    return placements


def sprite(art, x, y, slot=0, size=(2, 2), stride=1, **fields):
    """Its parts are the graphics from `art` up."""
    rows, columns = np.indices(size)
    numbers = np.arange(rows.size).reshape(size)
    slots = (slot + stride * numbers.ravel()) % 64
    return parts(art + numbers, x + 8 * columns, y + 8 * rows, Layer.SPRITE, slot=slots, **fields)


def view_of(world, left=0, top=0, **fields):
    """The tiles of a grid of graphics that are on screen from this pixel."""
    y, x = 8 * np.indices(world.shape) - np.array([top, left])[:, None, None]
    shown = (x > -8) & (x < SHAPE[1]) & (y > -8) & (y < SHAPE[0])
    return parts(world[shown], x[shown], y[shown], **fields)


def random_world(columns=60, rows=18, seed=0, kinds=40):
    return np.random.default_rng(seed).integers(kinds, size=(rows, columns))


def scene(*placements):
    return Scene(np.concatenate(placements, dtype=PLACEMENT), SHAPE)


def labeller(*labelled):
    """From (placements, affordances) or (placements, affordances, name)."""
    entries = [
        Entry(
            Key(KIND_OF_LAYER[Layer(part["layer"])], int(part["pattern"])),
            Affordance(label),
            name="".join(name),
        )
        for placements, label, *name in labelled
        for part in placements
    ]
    return Labeller(None, dictionary=Dictionary.of(entries))


def frame(staged, labels=None, **fields):
    return Frame(staged, labels or Labeller(None), Path("staged"), **fields)
