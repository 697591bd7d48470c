"""Checks placements against the true picture, and keeps that picture wherever they miss it."""

import numba
import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.painter import Canvas, Image, paint, paint_onto
from affordmap.instrument.scene import NO_OWNER, Placements, Scene

RGB_BITS = 0xFFFFFF


@numba.njit(cache=True)
def reproduces(placements: Placements, screen: Canvas) -> bool:
    """Whether the placements own every pixel of an emulator's buffer, each in its colour."""
    canvas = np.empty(screen.shape, screen.dtype)
    owner = np.empty(screen.shape, np.int16)
    paint_onto(placements, canvas, owner)
    painted, true, owners = canvas.ravel(), screen.ravel(), owner.ravel()
    # Narrow types and no early exit, so that the loops become vector instructions.
    differences, unowned = screen.dtype.type(0), np.int16(0)
    for pixel in range(len(true)):
        differences = screen.dtype.type(differences | painted[pixel] ^ true[pixel])
    for pixel in range(len(owners)):
        unowned = np.int16(unowned | owners[pixel])
    return bool(not differences & RGB_BITS and unowned >= 0)


def corrected(placements: Placements, picture: Image, unknown: NDArray[np.bool_] | None = None) -> Scene:
    """The Scene that paints exactly `picture`.

    Its unknown pixels are those without an owner, and those in `unknown`: by default, all that the
    placements paint wrongly.
    """
    shape = (picture.shape[0], picture.shape[1])
    painted, owner = paint(Scene(placements, shape))
    difference = painted ^ picture
    if unknown is None:
        unknown = difference.any(axis=2)
    correction = np.dstack([difference, unknown | (owner == NO_OWNER)])
    return Scene(placements, shape, correction if correction.any() else None)
