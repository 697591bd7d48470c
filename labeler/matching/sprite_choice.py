"""Chooses among proposed parts of sprites, from the front to the back. All pictures here are padded.

A part in front is wholly visible. Once it is chosen its pixels are hidden, and what lies behind can fit.
"""

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.intrinsics import inlined, lowest_bit
from affordmap.instrument.patterns import SIZE
from affordmap.labeler.matching.bits import ONE, Mask, count_bits, row_bytes
from affordmap.labeler.matching.colours import Colours, from_words
from affordmap.labeler.matching.grid import WINDOW
from affordmap.labeler.matching.sightings import Lighting
from affordmap.labeler.matching.sprite_index import SpriteIndex
from affordmap.labeler.matching.sprite_search import (
    CANDIDATE,
    MOST_CANDIDATES,
    TELLING_EDGES,
    Evidence,
    add_support,
    propose,
)

Parts = NDArray[np.void]

ROUNDS = 4
SUPPORT_WORTH = 10.0
GOOD_SUPPORT = 0.3
CLOSE_SCORE = 0.5
STEP, LEVEL = 42.0, 14.0
"""Two pixels surely differ over this squared distance in units of the noise, and not under this in luma."""
AROUND = np.ones((3, 3), np.uint8)


@numba.njit(cache=True, fastmath=True)
def _steps(pixels: Colours, level: float) -> Mask:
    height, width, _ = pixels.shape
    steps, flat = np.zeros((4, height * width), np.bool_), pixels.reshape(-1, 3)
    for kind, stride in enumerate((1, width)):
        following, differs, same = flat[stride:], steps[kind], steps[2 + kind]
        for pixel in range(len(following)):
            luma, blue = following[pixel, 0] - flat[pixel, 0], following[pixel, 1] - flat[pixel, 1]
            red = following[pixel, 2] - flat[pixel, 2]
            differs[pixel], same[pixel] = luma * luma + blue * blue + red * red > STEP, abs(luma) < level
    return steps.reshape(4, height, width)


@inlined
def _count_set(mask: Mask, part: np.void) -> int:
    count, left = 0, part["pixels"]
    while left:
        pixel = lowest_bit(left)
        left &= left - ONE
        count += mask[part["y"] + (pixel >> 3), part["x"] + (pixel & 7)]
    return count


@inlined
def _set(mask: Mask, part: np.void, value: bool) -> None:
    left = part["pixels"]
    while left:
        pixel = lowest_bit(left)
        left &= left - ONE
        mask[part["y"] + (pixel >> 3), part["x"] + (pixel & 7)] = value


@numba.njit(cache=True)
def _choose(
    parts: Parts, order: NDArray[np.intp], labels: NDArray[np.uint16], unexplained: Mask, covered: Mask
) -> Mask:
    """Takes each part in turn that still explains most of what it did."""
    chosen = np.zeros(len(parts), np.bool_)
    for rank, number in enumerate(order):
        part = parts[number]
        if 10 * _count_set(unexplained, part) < 7 * part["explained"]:
            continue
        chosen[number] = True
        _set(unexplained, part, False)
        _set(covered, part, True)
        for other in order[rank + 1 :]:
            rival = parts[other]
            if rival["score"] < part["score"] - CLOSE_SCORE:
                break
            if (
                labels[other] != labels[number]
                and abs(rival["x"] - part["x"]) + abs(rival["y"] - part["y"]) < SIZE
            ):
                alike = count_bits(rival["pixels"]) == count_bits(part["pixels"])
                part["doubtful"] |= alike and not _count_set(unexplained, rival)
    return chosen


@numba.njit(cache=True)
def _touching(parts: Parts, mask: Mask) -> Mask:
    return np.array([_count_set(mask, part) > 0 for part in parts], np.bool_)


@numba.njit(cache=True)
def _mark(parts: Parts, mask: Mask, value: bool) -> None:
    for part in parts:
        _set(mask, part, value)


def grown(mask: Mask, kernel: NDArray[np.uint8] = AROUND, anchor: tuple[int, int] = (-1, -1)) -> Mask:
    return cv2.dilate(mask.view(np.uint8), kernel, anchor=anchor).view(bool)


def is_telling(parts: Parts) -> Mask:
    """Whether each is more than a few pixels of one colour, which any sprite or noise could be."""
    telling: Mask = (parts["edges"] >= TELLING_EDGES) | (parts["support"] >= GOOD_SUPPORT)
    return telling


def find_sprites(
    index: SpriteIndex,
    words: NDArray[np.uint32],
    lighting: Lighting,
    visible: Mask,
    unexplained: Mask,
    in_front: Mask,
    clean: bool,
    recognised: bool,
) -> tuple[Parts, Mask]:
    """The parts from front to back, and the pixels that they cover. `in_front` is where tiles could hide one."""
    parts, covered = np.zeros(0, CANDIDATE), np.zeros_like(visible)
    if not len(index.looks) or not unexplained.any():
        return parts, covered
    tables, left = index.tables, unexplained.copy()
    noise, calibration = lighting.noise, lighting.calibration
    pixels = from_words(words, noise)
    steps = row_bytes(_steps(pixels, (1 if clean else LEVEL) / noise[0]).reshape(-1, words.shape[1]))
    steps = steps.reshape(4, *words.shape)
    room, fitting = np.empty(MOST_CANDIDATES, CANDIDATE), np.empty(tables.allowed.shape[2], np.uint64)

    def search(near: Mask, behind: bool, plain: bool) -> Mask:
        """Adds the parts that overlap `near`. Returns the pixels that they cover."""
        nonlocal parts
        shown = visible & ~covered & ~(in_front & ~left) if behind else visible & ~covered
        evidence = Evidence(pixels, noise, steps, row_bytes(shown), row_bytes(left), calibration, 0.12)
        places = np.argwhere(grown(near, WINDOW, (0, 0))[:-SIZE, :-SIZE])
        found = room[: propose(evidence, tables, np.ascontiguousarray(places), fitting, room)]
        both = np.concatenate([found, parts], dtype=CANDIDATE)
        add_support(both, tables, *visible.shape)
        found = both[: len(found)]
        parts["support"] = np.maximum(parts["support"], both["support"][len(found) :])
        found["score"] += SUPPORT_WORTH * np.minimum(found["support"], 2)
        found["behind"] = behind
        worthy = np.flatnonzero((is_telling(found) | plain) & (found["explained"] >= (1 if clean else 3)))
        order = worthy[np.argsort(-found["score"][worthy], kind="stable")]
        before = covered.copy()
        chosen = _choose(found, order, tables.looks["label"][found["look"]], left, covered)
        parts = np.concatenate([parts, found[order[chosen[order]]]], dtype=CANDIDATE)
        return covered & ~before

    for behind in (False, True)[: 1 + bool(index.behind_flags)]:
        near = left
        for _ in range(ROUNDS):
            if near.any():
                near = grown(search(near, behind, False), np.ones((15, 15), np.uint8)) & left
    if left.any() and recognised:
        search(left, False, True)
        # A plain part beside pixels that nothing explains is more likely a piece of an unknown sprite.
        while (stray := ~is_telling(parts) & _touching(parts, grown(left))).any():
            _mark(parts[stray], left, True)
            _mark(parts[stray], covered, False)
            left &= unexplained
            parts = parts[~stray]
    return parts, covered
