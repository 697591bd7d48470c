"""Joins the maps of separate visits to one place."""

from collections import Counter, defaultdict

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from affordmap.labeler.levels.level import CELL, MOST_CELLS, Level, trimmed
from affordmap.labeler.objects.blocks import THING
from affordmap.labeler.schema import UNKNOWN

WINDOW = 4
WINDOW_WEIGHTS = np.random.default_rng(0).integers(
    1 << 63, size=(WINDOW, WINDOW), dtype=np.uint64
) | np.uint64(1)
CANDIDATES = 8
AGREEMENT = 0.93
"""Of the cells that both maps have, leaving out matches of the commonest graphic."""
LEAST_TELLING_CELLS, LEAST_OVERLAP = 24, 240


def _landmarks(level: Level) -> dict[int, tuple[int, int]]:
    """Where each square of WINDOW cells is, if the map has it only once."""
    if min(level.cells.shape) < WINDOW:
        return {}
    windows = sliding_window_view(level.cells["tile"]["pattern"], (WINDOW, WINDOW))
    hashes = np.einsum("yxij,ij->yx", windows, WINDOW_WEIGHTS)
    values, places, counts = np.unique(hashes, return_index=True, return_counts=True)
    once = counts == 1
    return {
        value: divmod(place, hashes.shape[1])
        for value, place in zip(values[once].tolist(), places[once].tolist(), strict=True)
    }


def _agree(first: NDArray[np.void], second: NDArray[np.void], whole: int) -> bool:
    """Whether the same cells of two maps show one place. `whole` is the number in the smaller map."""
    both = (first["trust"] > 0) & (second["trust"] > 0)
    if both.sum() < min(LEAST_OVERLAP, whole):
        return False
    first, second = first[both], second[both]
    patterns, labels = first["tile"]["pattern"], first["label"]
    animated = (labels == second["label"]) & (labels != UNKNOWN) & (labels & THING != 0)
    same = (patterns == second["tile"]["pattern"]) | animated
    if len(same) == whole and same.all():
        return True
    values, counts = np.unique(patterns, return_counts=True)
    telling = ~same | (patterns != values[counts.argmax()])
    return bool(telling.sum() >= LEAST_TELLING_CELLS and same[telling].mean() >= AGREEMENT)


def _absorb(level: Level, visit: Level, row: int, column: int) -> bool:
    """Adds a visit whose corner is at this cell of the level, if they agree. The earlier sight of a cell stays."""
    (height, width), (rows, columns) = level.cells.shape, visit.cells.shape
    own = level.cells[max(row, 0) : row + rows, max(column, 0) : column + columns]
    other = visit.cells[max(-row, 0) :, max(-column, 0) :][: own.shape[0], : own.shape[1]]
    top, left = min(row, 0), min(column, 0)
    shape = max(height, row + rows) - top, max(width, column + columns) - left
    if shape[0] * shape[1] > MOST_CELLS or not _agree(own, other, min(level.seen.sum(), visit.seen.sum())):
        return False
    cells = np.zeros(shape, CELL)
    cells[-top : height - top, -left : width - left] = level.cells
    target = cells[row - top :, column - left :][:rows, :columns]
    # Of two sights of one tile, the longer is less likely to have been during a fade.
    longer = visit.cells["colour_lead"] > target["colour_lead"]
    longer &= (visit.cells["tile"]["pattern"] == target["tile"]["pattern"]) & (
        visit.cells["label"] == target["label"]
    )
    better = (visit.cells["trust"] > target["trust"]) | longer
    target[better] = visit.cells[better]
    level.cells = trimmed(cells)
    level.frames, level.visits = level.frames + visit.frames, level.visits + visit.visits
    return True


class Atlas:
    """Levels in the order of their first visits."""

    def __init__(self) -> None:
        self.levels: list[Level] = []
        self._places: defaultdict[int, dict[Level, tuple[int, int]]] = defaultdict(dict)

    def add(self, visit: Level) -> None:
        landmarks = _landmarks(visit)
        votes = Counter(
            (level, level_row - row, level_column - column)
            for value, (row, column) in landmarks.items()
            for level, (level_row, level_column) in self._places.get(value, {}).items()
        )
        for (level, row, column), _ in votes.most_common(CANDIDATES):
            earlier, later, sign = (
                (level, visit, 1) if level.first_frame < visit.first_frame else (visit, level, -1)
            )
            stale = _landmarks(level)
            if _absorb(earlier, later, sign * row, sign * column):
                for value in stale:
                    del self._places[value][level]
                self.levels.remove(level)
                self.add(earlier)  # it may now reach another level
                return
        for value, place in landmarks.items():
            self._places[value][visit] = place
        self.levels = sorted([*self.levels, visit], key=lambda level: level.first_frame)
