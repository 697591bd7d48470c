"""The places that the avatar has reached, and which of them to go back to.

This is Go-Explore with a cell for each block of each room, which only the avatar's position makes possible.
"""

from collections import Counter
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from affordmap.instrument.patterns import BLOCK_SIZE
from affordmap.labeler.suggestions.boxes import Box
from affordmap.labeler.suggestions.journal import MOST_LOOKS, Moment
from affordmap.labeler.suggestions.session import Bookmark, Session

REACH = 40
"""How near a thing must be for a place to be good for trying it."""
CANDIDATES = 24

Cell = tuple[int, int, int]


def cell_of(moment: Moment, box: Box) -> Cell:
    return moment.room, (box.x + moment.camera[0]) // BLOCK_SIZE, (box.y + moment.camera[1]) // BLOCK_SIZE


def looks_near(moment: Moment, box: Box, reach: int) -> NDArray[np.int64]:
    area = Box(box.left - reach, box.top - reach, box.right + reach, box.bottom + reach)
    sprites = [look for figure in moment.figures if figure.box.gap(area) < 0 for look in figure.looks]
    return np.concatenate((moment.view.under(area).ravel(), sprites), dtype=np.int64, casting="unsafe")


@dataclass
class Place:
    mark: Bookmark
    merit: int
    """What the way here has gained, less the harm that it has taken."""
    nearby: NDArray[np.int64]
    tries: float = 0


class Places:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._places: dict[Cell, Place] = {}
        self._passes: Counter[Cell] = Counter()
        self._room_tries: Counter[int] = Counter()
        self.attention = np.zeros(MOST_LOOKS)
        """For each look, how much it has been touched or aimed at."""

    def __len__(self) -> int:
        return len(self._places)

    def reach(self, session: Session, box: Box, merit: int) -> bool:
        """Notes that the avatar is here, and returns whether that is new."""
        cell = cell_of(session.now, box)
        self._passes[cell] += 1
        old = self._places.get(cell)
        if old is None or merit > old.merit:
            nearby = np.unique(looks_near(session.now, box, REACH))
            self._places[cell] = Place(session.bookmark(), merit, nearby, old.tries * 0.8 if old else 0)
        return old is None

    def passes(self, cell: Cell) -> int:
        return self._passes[cell]

    def choose(self) -> Place:
        """The frontier comes first, and then places beside what has hardly been touched."""
        cells = list(self._places)
        weights = [
            1 / ((1 + place.tries) ** 2 * self._passes[cell] * (4 + self._room_tries[cell[0]]) ** 0.5)
            for cell, place in self._places.items()
        ]
        drawn = self._random.choices(cells, weights, k=CANDIDATES // 6) + self._random.choices(
            cells, k=CANDIDATES
        )
        cell = drawn[0] if self._random.random() < 0.6 else max(drawn, key=self._curiosity)
        self._places[cell].tries += 1
        self._room_tries[cell[0]] += 1
        return self._places[cell]

    def _curiosity(self, cell: Cell) -> float:
        place = self._places[cell]
        return float((1 / (1 + self.attention[place.nearby]) ** 2).sum()) / (1 + place.tries) ** 2
