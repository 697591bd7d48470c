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
    painted, true = canvas.reshape(-1), screen.reshape(-1)
    for pixel in range(len(true)):
        painted[pixel] = ~true[pixel]  # A pixel that nothing paints must differ.
    paint_onto(placements, canvas, np.empty((0, 0), np.int16))
    # A narrow type and no early exit, so that the loop becomes vector instructions.
    differences = screen.dtype.type(0)
    for pixel in range(len(true)):
        differences = screen.dtype.type(differences | painted[pixel] ^ true[pixel])
    return not differences & RGB_BITS


def corrected(placements: Placements, picture: Image, unknown: NDArray[np.bool_] | None = None) -> Scene:
    """The Scene that paints exactly `picture`.

    Its unknown pixels are those without an owner, and those in `unknown`: by default, all that the
    placements paint wrongly.
    """
    shape = (picture.shape[0], picture.shape[1])
    painted, owner = paint(Scene(placements, shape))
    difference = painted ^ picture
    if unknown is None:
        unknown = (difference[..., 0] | difference[..., 1] | difference[..., 2]) != 0
    correction = np.dstack([difference, unknown | (owner == NO_OWNER)])
    return Scene(placements, shape, correction if correction.any() else None)
