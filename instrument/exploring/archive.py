"""The places that are worth returning to, the most promising first."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field

from affordmap.instrument.exploring.novelty import Features, Novelty

CAPACITY = 4096


@dataclass(eq=False)
class Spot:
    """A moment of play. Saving is slow on the Game Boy, so it is an earlier state and the input since."""

    anchor: bytes = field(repr=False)
    """A deflated save state."""
    inputs: list[int] = field(repr=False)
    features: Features = field(repr=False)
    depth: int
    """Frames since power-on."""
    still: bool
    """Whether the picture had stopped answering, as in a menu."""
    visits: int = 0
    state: bytes | None = field(default=None, repr=False)
    """Its own deflated state, once it has been asked for."""


class Archive:
    def __init__(self, novelty: Novelty) -> None:
        self._novelty = novelty
        self._heap: list[tuple[float, int, Spot]] = []
        self._added = 0

    def __len__(self) -> int:
        return len(self._heap)

    def __iter__(self) -> Iterator[Spot]:
        """In the order in which they were found."""
        return (spot for _, _, spot in sorted(self._heap, key=lambda entry: entry[1]))

    def _cost(self, spot: Spot) -> float:
        return -self._novelty.rarity(spot.features) / (1 + spot.visits)

    def add(self, spot: Spot) -> None:
        self._added += 1
        heapq.heappush(self._heap, (self._cost(spot), self._added, spot))
        if len(self._heap) > CAPACITY:
            ranked = sorted((self._cost(kept), number, kept) for _, number, kept in self._heap)
            self._heap = ranked[: CAPACITY // 2]

    def choose(self) -> Spot:
        # Promise only falls, so the top is the best once its own figure is up to date.
        while True:
            stored, number, spot = self._heap[0]
            if (cost := self._cost(spot)) == stored:
                spot.visits += 1
                return spot
            heapq.heapreplace(self._heap, (cost, number, spot))
