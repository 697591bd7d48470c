"""Proposes parts of sprites wherever the tiles leave pixels unexplained. All pictures here are padded."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.intrinsics import inlined, lowest_bit
from affordmap.instrument.patterns import SIZE
from affordmap.labeler.matching.bits import (
    AREA,
    NONE,
    ONE,
    ROW,
    Words,
    boundary_length,
    count_bits,
    pairs_across,
    pairs_down,
    window,
)
from affordmap.labeler.matching.colours import Calibration, Colours
from affordmap.labeler.matching.sprite_index import SpriteTables

Rows = NDArray[np.uint8]
"""From `row_bytes`."""

CANDIDATE = np.dtype(
    [
        ("x", "i8"),
        ("y", "i8"),
        ("shape", "i8"),
        ("look", "i8"),
        ("pixels", "u8"),  # those that are opaque and not hidden
        ("explained", "i8"),  # how many of them the tiles did not explain
        ("edges", "i8"),  # between its own colours
        ("score", "f4"),
        ("support", "f4"),  # from the parts that usually come with it
        ("familiar", "?"),  # its colours are those expected
        ("doubtful", "?"),  # a part with other labels fits as well
        ("behind", "?"),
        ("colours", "f4", (4, 3)),
    ],
    align=True,
)
MOST_CANDIDATES = 20_000
LEAST_SHARE = 0.1
"""Of a part's pixels, how many must be unexplained."""
OUTLIER, MEAN_MISFIT = 110.0, 7.0
"""Squared distances in units of the noise: of two pixels of one colour, and of all from their mean."""
STRANGE_COLOUR_COST = 14.0
TELLING_EDGES, STRANGE_TELLING_EDGES = 10, 22
"""With this many edges a part stands by itself: in its own colours, and in others."""


class Evidence(NamedTuple):
    pixels: Colours
    """In units of the noise."""
    noise: Colours
    steps: Rows
    """(4, H, W): where a pixel surely differs from the next across and down, and then surely does not."""
    visible: Rows
    unexplained: Rows
    calibration: Calibration
    shapes: Words
    """A bit for each shape that is sought."""
    strange: bool
    """Whether parts are sought in colours that the pack has not seen them in."""


@inlined
def _fit(pixels: Colours, x: int, y: int, shape: Words, visible: np.uint64, means: Colours) -> float:
    """Sets the mean of each of the shape's colours. Returns the squared misfit, or -1 for a gross one."""
    misfit = 0.0
    for number in range(1, 4):
        left = shape[number] & visible
        means[number, 0] = means[number, 1] = means[number, 2] = 0
        if not left:
            continue
        count, first = count_bits(left), lowest_bit(left)
        start = pixels[y + (first >> 3), x + (first & 7)]
        luma = blue = red = squares = np.float32(0)
        while left:
            pixel = lowest_bit(left)
            left &= left - ONE
            here = pixels[np.uint64(y + (pixel >> 3)), np.uint64(x + (pixel & 7))]
            steps = here[0] - start[0], here[1] - start[1], here[2] - start[2]
            square = steps[0] * steps[0] + steps[1] * steps[1] + steps[2] * steps[2]
            if square > OUTLIER:
                return -1.0
            luma, blue, red, squares = luma + steps[0], blue + steps[1], red + steps[2], squares + square
        means[number, 0], means[number, 1] = start[0] + luma / count, start[1] + blue / count
        means[number, 2] = start[2] + red / count
        misfit += max(squares - (luma * luma + blue * blue + red * red) / count, 0)
    return misfit


@inlined
def _own_edges(shape: Words, visible: np.uint64, means: Colours) -> int:
    """The length of the edges between the shape's colours, counting only those that can be seen."""
    edges = 0
    for number in range(2, 4):
        for other in range(1, number):
            gap = 0.0
            for axis in range(3):
                gap += (means[number, axis] - means[other, axis]) ** 2
            if gap > 9:
                edges += boundary_length(shape[number] & visible, shape[other] & visible)
    return edges


@inlined
def _strangeness(
    look: np.void, shape: Words, visible: np.uint64, means: Colours, evidence: Evidence
) -> float:
    """How far the furthest of the colours is from the look's, as a share of how far it may be."""
    worst, noise = 0.0, evidence.noise
    for number in range(1, 4):
        if shape[number] & visible:
            colour, gap = look["colours"][number], 0.0
            for axis in range(3):
                step = means[number, axis] * noise[axis] - evidence.calibration.expected[colour, axis]
                gap += (step / (evidence.calibration.reach[colour] + 2.5 * noise[axis])) ** 2
            worst = max(worst, gap)
    return float(np.sqrt(worst))


@inlined
def _fitting_shapes(
    x: int, y: int, visible: np.uint64, evidence: Evidence, allowed: Words, fitting: Words
) -> None:
    everything, steps = evidence.shapes, evidence.steps
    for word in range(len(fitting)):
        fitting[word] = everything[word]
    for kind in range(4):
        both_seen = pairs_down(visible, visible) if kind & 1 else pairs_across(visible, visible)
        pairs = window(steps[kind], x, y) & both_seen
        for row in range(SIZE):
            bits = pairs >> np.uint64(SIZE * row) & np.uint64(0xFF)
            if bits:
                shapes = allowed[SIZE * kind + row, bits]
                for word in range(len(fitting)):
                    fitting[word] &= shapes[word]


@inlined
def _around(pixels: np.uint64) -> np.uint64:
    beside = pairs_across(~NONE, pixels) | pairs_across(pixels, ~NONE) << ONE
    return (beside | pixels << ROW | pixels >> ROW) & ~pixels


@numba.njit(cache=True, fastmath=True, _nrt=False)
def propose(
    evidence: Evidence,
    tables: SpriteTables,
    places: NDArray[np.bool_],
    fitting: Words,
    found: NDArray[np.void],
) -> int:
    """Fills `found` with the parts that fit at each of the `places`. Returns how many there are."""
    count = 0
    for place, wanted in enumerate(places.flat):
        if not wanted:
            continue
        y, x = divmod(place, places.shape[1])
        visible = window(evidence.visible, x, y)
        unexplained = window(evidence.unexplained, x, y) & visible
        if not unexplained:
            continue
        _fitting_shapes(x, y, visible, evidence, tables.allowed, fitting)
        for word in range(len(fitting)):
            left = fitting[word]
            while left:
                number = AREA * word + lowest_bit(left)
                left &= left - ONE
                shape = tables.shapes[number]
                pixels = shape[0] & visible
                size, explained = count_bits(pixels), count_bits(pixels & unexplained)
                if not explained or explained < LEAST_SHARE * size or count >= len(found) - 1:
                    continue
                means = found[-1]["colours"]
                misfit = _fit(evidence.pixels, x, y, shape, visible, means)
                if misfit < 0 or misfit > MEAN_MISFIT * size:
                    continue
                edges = _own_edges(shape, visible, means)
                spilt = count_bits(_around(shape[0]) & unexplained)
                hidden = count_bits(shape[0]) - size
                score = explained + 0.15 * (size - explained) + 0.4 * edges - 0.5 * spilt - 0.03 * hidden
                for look in range(tables.look_starts[number], tables.look_starts[number + 1]):
                    strangeness = _strangeness(tables.looks[look], shape, visible, means, evidence)
                    if (
                        strangeness > 1 and (edges < STRANGE_TELLING_EDGES or not evidence.strange)
                    ) or count >= len(found) - 1:
                        continue
                    part = found[count]
                    part["x"], part["y"], part["shape"], part["look"] = x, y, number, look
                    part["pixels"], part["explained"], part["edges"] = pixels, explained, edges
                    part["familiar"], part["doubtful"], part["support"] = strangeness <= 1, False, 0
                    colour_cost = (
                        4 * strangeness if strangeness <= 1 else STRANGE_COLOUR_COST + min(strangeness, 9)
                    )
                    part["score"] = score - misfit / 12 - colour_cost - tables.looks[look]["cost"]
                    for colour in range(4):
                        for axis in range(3):
                            part["colours"][colour, axis] = (
                                means[colour, axis] * evidence.noise[axis] if colour else 0
                            )
                    count += 1
    return count


@numba.njit(cache=True)
def add_support(parts: NDArray[np.void], tables: SpriteTables, height: int, width: int) -> None:
    """Credits each part with those of its usual neighbours that are proposed too."""
    latest, earlier = (
        np.full((height + 2 * SIZE, width + 2 * SIZE), -1, np.int16),
        np.empty(len(parts), np.int32),
    )
    for number, part in enumerate(parts):
        at = part["y"] + SIZE, part["x"] + SIZE
        earlier[number], latest[at] = latest[at], number
    for part in parts:
        identity, support = tables.looks[part["look"]]["identity"], 0.0
        for partner in tables.partners[tables.partner_starts[identity] : tables.partner_starts[identity + 1]]:
            if max(abs(partner["dx"]), abs(partner["dy"])) > SIZE:
                continue
            other = latest[part["y"] + SIZE + partner["dy"], part["x"] + SIZE + partner["dx"]]
            while other >= 0 and tables.looks[parts[other]["look"]]["identity"] != partner["identity"]:
                other = earlier[other]
            if other >= 0 and parts[other]["edges"] >= TELLING_EDGES // 2:
                support += partner["share"] * min(parts[other]["edges"] / (2 * TELLING_EDGES), 1)
        part["support"] = support
