"""A frame's objects as an array of fixed size, nearest to the avatar first."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from affordmap.environment.grid import CHANNELS, to_channels
from affordmap.labeler.objects import Objects

FLAGS = ("present", "avatar", "sprite", "visible")
LENGTHS = ("x", "y", "dx", "dy", "width", "height", "vx", "vy")
OBJECT_COLUMNS = (*FLAGS, *LENGTHS, *CHANNELS)
LONGEST = 512

Rows = NDArray[np.float32]


def object_space(count: int) -> spaces.Box:
    is_length = np.tile(np.isin(OBJECT_COLUMNS, LENGTHS), (count, 1))
    low, high = np.where(is_length, -LONGEST, 0), np.where(is_length, LONGEST, 1)
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))


def object_rows(objects: Objects, origin: tuple[float, float], count: int) -> Rows:
    """Only what can be seen. `dx` and `dy` are from `origin`, and rows to spare are all 0."""
    table, motions = objects.table, objects.motions
    left, top, right, bottom = (table["box"][side] for side in ("left", "top", "right", "bottom"))
    x, y = (left + right) / 2, (top + bottom) / 2
    dx, dy = x - origin[0], y - origin[1]
    flags = np.ones(len(table)), table["avatar"], table["sprite"], table["visible"] / table["area"]
    lengths = x, y, dx, dy, right - left, bottom - top, motions["vx"], motions["vy"]
    values = np.column_stack([*flags, *lengths, to_channels(table["label"].copy())])
    order = np.lexsort((np.hypot(dx, dy), ~table["avatar"]))
    order = order[table["visible"][order] > 0][:count]
    rows = np.zeros((count, len(OBJECT_COLUMNS)), np.float32)
    # A velocity is NaN on an object's first frame.
    rows[: len(order)] = np.where(np.isnan(values), 0, values)[order].clip(-LONGEST, LONGEST)
    return rows
