"""Boxes round the things in a predicted mask, to compare with `frame.objects`."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects

from affordmap.instrument.patterns import BLOCK_SIZE, SIZE
from affordmap.labeler.objects import Box
from affordmap.labeler.objects.blocks import THING
from affordmap.labeler.schema import CHANNELS, Affordance, describe
from affordmap.model.predictor import Floats, likeliest_labels

Mask = NDArray[np.bool_]
BRIDGE = np.ones((3, 3), np.uint8)
"""Joins the parts of a sprite that its transparent pixels divide."""
SMALLEST_AREA, SURE_AREA = 6, 48
TILED_SHARE = 0.93


class Detection(NamedTuple):
    box: Box
    label: int
    score: float

    @property
    def name(self) -> str:
        """Its class in COCO and YOLO exports, such as "solid+movable"."""
        return describe(self.label)


def _is_tiled(area: Mask) -> bool:
    """Tiles fill their cells, whereas a sprite has a ragged outline."""
    square = np.ones((min(SIZE - 1, area.shape[0]), min(SIZE - 1, area.shape[1])), np.uint8)
    kept = cv2.morphologyEx(area.view(np.uint8), cv2.MORPH_OPEN, square, borderValue=0)
    return bool(kept.sum() >= TILED_SHARE * area.sum())


def _cuts(span: slice) -> list[int]:
    """Where blocks meet along one side. One that the frame's edge cuts short comes first."""
    first = span.start if span.start else span.stop % BLOCK_SIZE
    inner = range(first, span.stop, BLOCK_SIZE)
    return [span.start, *(cut for cut in inner if span.start + 1 < cut < span.stop - 1), span.stop]


def _things(mask: Mask, label: int) -> Iterator[tuple[int, int, Mask]]:
    """The top, left and pixels of each. A wall of like blocks gives one for each block, but a door is whole."""
    _, areas = cv2.connectedComponents(cv2.dilate(mask.view(np.uint8), BRIDGE))
    areas *= mask
    for number, (rows, columns) in enumerate(find_objects(areas), 1):
        area = areas == number
        if label & Affordance.PORTAL or not _is_tiled(area[rows, columns].copy()):
            yield rows.start, columns.start, area[rows, columns]
            continue
        for top, bottom in zip(_cuts(rows), _cuts(rows)[1:], strict=False):
            for left, right in zip(_cuts(columns), _cuts(columns)[1:], strict=False):
                yield top, left, area[top:bottom, left:right]


def find_boxes(probabilities: Floats) -> list[Detection]:
    """From one frame's (H, W, 9) probabilities, the surest first. Ground, walls and the interface get none."""
    labels, found = likeliest_labels(probabilities), []
    for label in np.flatnonzero(np.bincount(labels.ravel())).tolist():
        if not label & THING or label & Affordance.UI:
            continue
        for top, left, pixels in _things(labels == label, label):
            rows, columns = np.nonzero(pixels)
            if len(rows) < SMALLEST_AREA:
                continue
            rows, columns = rows + top, columns + left
            chances = probabilities[rows, columns]
            sureness = np.where(CHANNELS[label], chances, 1 - chances).prod(axis=1).mean()
            box = Box(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
            found.append(Detection(box, label, float(sureness) * min(len(rows) / SURE_AREA, 1)))
    return sorted(found, key=lambda detection: -detection.score)
